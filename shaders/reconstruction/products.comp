// Sums Re⟨a, b⟩ (x), |a|² (y) and |a| (z). A workgroup owns one partial result.
#include "common/reduce.glsl"

PARAMETERS {
    Vec2s a;
    Vec2s b;
    Vec4s partials;
    uint count;
};

void main() {
    vec4 total = NOTHING;
    FOR_EACH(i, count) {
        vec2 value = a.at[i];
        total.xyz += vec3(dot(value, b.at[i]), dot(value, value), length(value));
    }
    store_partial(partials, total);
}
