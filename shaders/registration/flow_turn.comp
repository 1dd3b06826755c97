// Takes −B·E′ as the new direction. Sums the slope along it (x), the slope along the old one (y),
// and finds its longest vector (w). A workgroup owns one partial result.
#include "common/pairs.glsl"
#include "common/reduce.glsl"

PARAMETERS {
    Quads gradients;
    Quads smoothed;
    Quads direction;
    Vec4s partials;
    uint count;
};

void main() {
    vec4 total = NOTHING;
    FOR_EACH(i, count) {
        vec3 gradient = load(gradients, i).xyz, old = load(direction, i).xyz,
             next = -load(smoothed, i).xyz;
        store(direction, i, next);
        total = combine(total, vec4(dot(gradient, next), dot(gradient, old), 0.0, length(next)));
    }
    store_partial(partials, total);
}
