// Counts the values that are not finite (x), and finds the greatest magnitude (w). A workgroup
// owns one partial result.
#include "common/reduce.glsl"

PARAMETERS {
    Floats values;
    Vec4s partials;
    uint count;
};

void main() {
    vec4 total = NOTHING;
    FOR_EACH(i, count) {
        float value = values.at[i];
        total = combine(total, vec4(!is_finite(value), 0.0, 0.0, abs(value)));
    }
    store_partial(partials, total);
}
