// z = v + Ax − y. Sums |z|² (x), |A·Δx|² (y) and |Ax − y|² (z), and leaves −v in `extrapolated`.
// A workgroup owns one partial result.
#include "common/reduce.glsl"
#include "reconstruction/tv.glsl"

PARAMETERS {
    Vec2s fitted;
    Vec2s data;
    Vec2s z;
    Vec2s extrapolated;  // 2v − v_prev
    Vec4s partials;
    TvStatePointer state;
    uint count;
};

void main() {
    float shrink = state.it.shrink;
    vec4 total = NOTHING;
    FOR_EACH(i, count) {
        vec2 old_z = z.at[i], v = shrink * old_z, residual = fitted.at[i] - data.at[i];
        vec2 old_residual = old_z - (2.0 * v - extrapolated.at[i]),
             change = residual - old_residual;
        z.at[i] = v + residual;
        extrapolated.at[i] = -v;
        total.xyz +=
            vec3(dot(v + residual, v + residual), dot(change, change), dot(residual, residual));
    }
    store_partial(partials, total);
}
