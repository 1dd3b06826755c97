// What every metric gives: from the voxel pairs in a small window, a cost and the weights that turn
// the sums over any part of that window into the part's gradient and Gauss-Newton Hessian.
//
// To add a metric, write its `observe` in metrics/, and its `fit` unless it is a plain mean over
// pairs. Then name them at the end of this file.
#include "common/missing.glsl"
#include "registration/symmetric.glsl"
layout(constant_id = 1) const uint METRIC = 0;
const uint LNCC = 0, SSD = 1, MI = 2;  // Rust's Metric

// Sums over a window's pairs. Those of two windows add. f and m are the fixed and the moving
// intensity, and g is the moving image's gradient. A metric may leave some at zero, or use them for
// sums of its own.
struct Moments {
    float n, f, m, ff, mm, fm;
    vec3 g, fg, mg;
    Symmetric gg;
};
const Moments NO_MOMENTS =
    Moments(0.0, 0.0, 0.0, 0.0, 0.0, 0.0, vec3(0.0), vec3(0.0), vec3(0.0), ZERO_SYMMETRIC);

struct Fit {
    float cost;    // of one pair, on average
    vec4 weights;  // of fg, mg and g in the gradient, and of gg in the Hessian
};

// The gradient of the pairs' cost under a translation of them all.
vec3 gradient_of(Moments sums, vec4 weights) {
    return weights.x * sums.fg + weights.y * sums.mg + weights.z * sums.g;
}

// For a plain mean over pairs, which keeps its cost in `mm`, gradient in `mg` and Hessian in `gg`.
void add_pair(inout Moments sums, float cost, float slope, float curvature, vec3 g) {
    sums.mm += cost;
    sums.mg += slope * g;
    add_outer(sums.gg, curvature, g);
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

// The window must hold some pairs. Only the sums of intensities are read.
Fit fit(Moments sums) {
    if (METRIC == LNCC) return fit_lncc(sums);
    return Fit(sums.mm / sums.n, vec4(0.0, 1.0, 0.0, 1.0));
}

// The part of `gg` that the metric feels when the whole window moves.
Symmetric felt_gradients(Moments sums) {
    if (METRIC == LNCC) return felt_by_lncc(sums);
    return sums.gg;
}
