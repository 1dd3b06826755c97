// The least of what `measure_cells` stored, negated (w). A workgroup owns one partial result.
#include "common/pairs.glsl"
#include "common/reduce.glsl"

PARAMETERS {
    Quads means;
    Vec4s partials;
    uint count;
};

void main() {
    vec4 total = NOTHING;
    FOR_EACH(i, count) total.w = max(total.w, -load(means, i).w);
    store_partial(partials, total);
}
