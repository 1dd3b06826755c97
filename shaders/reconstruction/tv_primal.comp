// x − τ1·Aᴴ(2v − v_prev) − τ1·Dᴴw: the prediction before w is updated, and the new image after.
// Then it also sums |Δx|² (x) and |x|² (y). A workgroup owns one partial result.
#include "common/reduce.glsl"
#include "reconstruction/tv.glsl"
layout(constant_id = 0) const int DIMENSIONS = 3;
layout(constant_id = 1) const bool PREDICTS = true;

PARAMETERS {
    Vec2s image;
    Vec2s back_projection;
    Vec2s dual;
    Vec2s target;
    Vec4s partials;
    TvStatePointer state;
    ivec3 size;
};

void main() {
    float step = state.it.step;
    vec4 total = NOTHING;
    FOR_EACH(i, size.x * size.y * size.z) {
        vec2 change =
            step * back_projection.at[i] + adjoint_difference(dual, size, DIMENSIONS, int(i));
        vec2 value = image.at[i] - change;
        target.at[i] = value;
        total.xy += vec2(dot(change, change), dot(value, value));
    }
    if (!PREDICTS) store_partial(partials, total);
}
