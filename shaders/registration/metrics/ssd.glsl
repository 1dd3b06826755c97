// Half the squared difference.
void observe_ssd(inout Moments sums, float f, float m, vec3 g) {
    add_pair(sums, 0.5 * (m - f) * (m - f), m - f, 1.0, g);
}
