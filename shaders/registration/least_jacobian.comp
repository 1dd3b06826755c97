// The least of what `measure_cells` stored, negated (w). A workgroup owns one partial result.
#include "common/reduce.glsl"

PARAMETERS {
    Vec4s means;
    Vec4s partials;
    uint count;
};

void main() {
    vec4 total = NOTHING;
    FOR_EACH(i, count) total.w = max(total.w, -means.at[i].w);
    store_partial(partials, total);
}
