// Takes −B·E′ as the new direction. Sums the slope along it (x), the slope along the old one (y),
// and finds its longest vector (w). A workgroup owns one partial result.
#include "common/reduce.glsl"

PARAMETERS {
    Vec4s gradients;
    Vec4s smoothed;
    Vec4s direction;
    Vec4s partials;
    uint count;
};

void main() {
    vec4 total = NOTHING;
    FOR_EACH(i, count) {
        vec3 gradient = gradients.at[i].xyz, old = direction.at[i].xyz, new = -smoothed.at[i].xyz;
        direction.at[i].xyz = new;
        total = combine(total, vec4(dot(gradient, new), dot(gradient, old), 0.0, length(new)));
    }
    store_partial(partials, total);
}
