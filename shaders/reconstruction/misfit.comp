// What a least-squares fit says about the noise. A workgroup owns one partial result.
//
// Each sample counts with its squared weight, and if OF_RESIDUAL by its redundancy. Sums those
// counts (x), and the counted logarithm of the variance that the residual or else the sample
// implies (y). Logarithms keep a few large errors of the model, as at the centre of k-space, from
// passing for noise. z is the squared residual, or else the count that a fit can absorb.
#include "common/reduce.glsl"
layout(constant_id = 0) const bool OF_RESIDUAL = true;

PARAMETERS {
    Vec2s fitted;
    Vec2s data;
    Floats weights;
    Floats areas;
    Vec4s partials;
    uint samples;
    uint coils;
};

void main() {
    vec4 total = NOTHING;
    FOR_EACH(i, samples * coils) {
        vec2 residual = fitted.at[i] - data.at[i], value = OF_RESIDUAL ? residual : data.at[i];
        // Each cell of k-space has one unknown, which its samples in all coils share.
        float leverage = min(areas.at[i % samples] / float(coils), 1.0);
        float redundancy = OF_RESIDUAL ? 1.0 - leverage : 1.0;
        float weight = weights.at[i % samples], count = weight * weight * redundancy;
        total.z += OF_RESIDUAL ? dot(residual, residual) : count * leverage;
        // A sample of exactly zero was padded, not measured.
        if (count <= 0.0 || data.at[i] == vec2(0.0)) continue;
        // Redundancy is known well only where it is high.
        float trust = count * pow(redundancy, 3.0);
        total.xy += trust * vec2(1.0, log(max(dot(value, value) / count, 1e-30)));
    }
    store_partial(partials, total);
}
