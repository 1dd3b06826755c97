// Local correlation ρ, as ½·log(1 − κρ²). Squaring lets tissues swap their contrast between the
// images. The logarithm is the window's likelihood with its own noise level, so windows that match
// well count for more.

// κ. It limits a perfect window's weight to 1/(1 − κ) times a poor one's.
const float GREATEST_CORRELATION = 0.8;
// Fixed windows whose deviation is below this share of the range fade out, as they hold
// mostly noise.
const float FAINT_DEVIATION = 0.025;
// The variance that f32 loses to cancellation. A larger floor on the moving side would reward
// contrast, and pull even identical images apart.
const float ROUNDING_VARIANCE = 2e-6;

void observe_lncc(inout Moments sums, float f, float m, vec3 g) {
    sums.f += f;
    sums.m += m;
    sums.ff += f * f;
    sums.mm += m * m;
    sums.fm += f * m;
    sums.g += g;
    sums.fg += f * g;
    sums.mg += m * g;
    add_outer(sums.gg, 1.0, g);
}

// The moving intensities' squared deviations from their mean, summed.
float moving_scatter(Moments s) {
    return max(s.mm - s.m / s.n * s.m, 0.0) + ROUNDING_VARIANCE * (s.mm + 1e-3 * s.n);
}

Fit fit_lncc(Moments s) {
    float mean_f = s.f / s.n, mean_m = s.m / s.n;
    float ff = max(s.ff - mean_f * s.f, 0.0) + s.n * FAINT_DEVIATION * FAINT_DEVIATION;
    float mm = moving_scatter(s), fm = s.fm - mean_f * s.m;
    float square = min(fm * fm / (ff * mm), 1.0), unexplained = 1.0 - GREATEST_CORRELATION * square;
    float trust = s.n * GREATEST_CORRELATION / (unexplained * mm);
    // The cost's slope in one pair's m is linear in that pair's f and m.
    vec2 slopes = trust * vec2(-fm / ff, square);
    float offset = -dot(slopes, vec2(mean_f, mean_m));
    return Fit(0.5 * log(unexplained), vec4(slopes, offset, trust * square));
}

// Leaves out what a change of offset or gain would explain.
Symmetric felt_by_lncc(Moments s) {
    add_outer(s.gg, -1.0 / s.n, s.g);
    add_outer(s.gg, -1.0 / moving_scatter(s), s.mg - s.m / s.n * s.g);
    return s.gg;
}
