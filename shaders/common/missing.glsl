// A pyramid's voxels are near 0 to 1, or MISSING where the image is masked or not finite. Unlike
// NaN, that value is sure to survive a driver's arithmetic, and it swamps any interpolation.
const float MISSING = 1e18;

bool is_present(float value) {
    return abs(value) < 1e3;
}

// For a value in w with its gradient.
bool is_present(vec4 sampled) {
    return is_present(dot(abs(sampled), vec4(1.0)));
}
