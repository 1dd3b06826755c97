// Local correlation ρ, as ½·log(1 − κρ²). Squaring lets tissues swap their contrast between the
// images. The logarithm is the window's likelihood with its own noise level, so windows that match
// well count for more.

// κ. It limits a perfect window's weight to 1/(1 − κ) times a poor one's.
const float GREATEST_CORRELATION = 0.98;
// Fixed windows whose deviation is below this share of the range fade out.
const float FAINT_DEVIATION = 0.01;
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

Fit fit_lncc(Moments s) {
    float mean_f = s.f / s.n, mean_m = s.m / s.n;
    float ff = max(s.ff - mean_f * s.f, 0.0) + s.n * FAINT_DEVIATION * FAINT_DEVIATION;
    float mm = max(s.mm - mean_m * s.m, 0.0) + ROUNDING_VARIANCE * (s.mm + 1e-3 * s.n);
    float fm = s.fm - mean_f * s.m;
    vec3 fg = s.fg - mean_f * s.g, mg = s.mg - mean_m * s.g;
    float square = min(fm * fm / (ff * mm), 1.0), unexplained = 1.0 - GREATEST_CORRELATION * square;
    float weight = GREATEST_CORRELATION / unexplained;

    // What a change of offset or gain would explain does not count towards the Hessian.
    add_outer(s.gg, -1.0 / s.n, s.g);
    add_outer(s.gg, -1.0 / mm, mg);
    vec3 gradient = weight * fm / (ff * mm) * (fm / mm * mg - fg);
    return Fit(0.5 * log(unexplained), gradient, scaled(weight * sqrt(square) / mm, s.gg));
}
