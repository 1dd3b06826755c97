// The gain that gives the fixed image the moving one's shading. Its logarithm is linear in the
// fixed frame: the slope in xyz, and the value at the origin in w.

// The plane goes on past the object, where it says nothing. This is a gain of 55.
const float GREATEST_LOG_GAIN = 4.0;

float gain_at(Vec4s shading, vec3 point) {
    return exp(clamp(dot(shading.at[0], vec4(point, 1.0)), -GREATEST_LOG_GAIN, GREATEST_LOG_GAIN));
}
