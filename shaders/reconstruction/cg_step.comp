// Steps along the search direction, and sums the new residual (x). A workgroup owns one partial
// result.
#include "common/reduce.glsl"
#include "reconstruction/cg.glsl"

PARAMETERS {
    Vec2s image;
    Vec2s residual;
    Vec2s direction;
    Vec2s product;
    Vec4s partials;
    CgStatePointer state;
    uint count;
};

void main() {
    float alpha = state.it.alpha;
    vec4 total = NOTHING;
    FOR_EACH(i, count) {
        image.at[i] += alpha * direction.at[i];
        vec2 left = residual.at[i] - alpha * product.at[i];
        residual.at[i] = left;
        total.x += dot(left, left);
    }
    store_partial(partials, total);
}
