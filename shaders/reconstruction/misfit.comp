// Sums a least-squares fit's squared residual (x), and what noise of variance 1 would put in that
// residual (y) and in the data (z). A workgroup owns one partial result.
#include "common/reduce.glsl"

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
        vec2 residual = fitted.at[i] - data.at[i];
        float weight = weights.at[i % samples];
        // Each cell of k-space has one unknown, which its samples in all coils share.
        float leverage = min(areas.at[i % samples] / float(coils), 1.0);
        total.xyz += vec3(dot(residual, residual), weight * weight * vec2(1.0 - leverage, 1.0));
    }
    store_partial(partials, total);
}
