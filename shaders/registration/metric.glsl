// What every metric gives: from the voxel pairs in a small window, a cost with its gradient and its
// Gauss-Newton Hessian under a translation of the window.
//
// To add a metric, write its `observe` and `fit` in metrics/, and name them at the end of this file.
#include "common/missing.glsl"
#include "registration/symmetric.glsl"
layout(constant_id = 1) const uint METRIC = 0;
const uint LNCC = 0, SSD = 1, MI = 2; // Rust's Metric

// Sums over a window's pairs. Those of two windows add. f and m are the fixed and the moving
// intensity, and g is the moving image's gradient. A metric may leave some at zero, or use them for
// sums of its own.
struct Moments {
    float n, f, m, ff, mm, fm;
    vec3 g, fg, mg;
    Symmetric gg;
};
const Moments NO_MOMENTS = Moments(0.0, 0.0, 0.0, 0.0, 0.0, 0.0, vec3(0.0), vec3(0.0), vec3(0.0), Symmetric(vec3(0.0), vec3(0.0)));

// For one pair of the window, on average.
struct Fit {
    float cost;
    vec3 gradient;
    Symmetric hessian;
};

// For a metric that is a plain mean over pairs: its cost in `mm`, gradient in `mg`, Hessian in `gg`.
void add_pair(inout Moments sums, float cost, float slope, float curvature, vec3 g) {
    sums.mm += cost;
    sums.mg += slope * g;
    add_outer(sums.gg, curvature, g);
}

Fit fit_mean(Moments sums) {
    return Fit(sums.mm / sums.n, sums.mg / sums.n, scaled(1.0 / sums.n, sums.gg));
}

#include "registration/metrics/lncc.glsl"
#include "registration/metrics/mi.glsl"
#include "registration/metrics/ssd.glsl"

// `moving` has the gradient in xyz and the intensity in w. `table` is the metric's own.
void observe(inout Moments sums, Vec4s table, float fixed_value, vec4 moving) {
    sums.n += 1.0;
    if (METRIC == LNCC) observe_lncc(sums, fixed_value, moving.w, moving.xyz);
    if (METRIC == SSD) observe_ssd(sums, fixed_value, moving.w, moving.xyz);
    if (METRIC == MI) observe_mi(sums, table, fixed_value, moving.w, moving.xyz);
}

// The window must hold some pairs.
Fit fit(Moments sums) {
    return METRIC == LNCC ? fit_lncc(sums) : fit_mean(sums);
}
