// Decides whether a finished level's field must be smoothed some more. One workgroup does it.
#include "common/reduce.glsl"
#include "registration/field_state.glsl"

PARAMETERS {
    Vec4s partials;  // from least_jacobian.comp
    FieldStatePointer state;
    uint count;
};

// A finished level shrinks no corner of a cell to less than this share of its volume.
const float LEAST_JACOBIAN = 0.05;
// Real pairs need a few.
const uint MOST_CORRECTIONS = 200;

void main() {
    vec4 total;
    if (!reduce_partials(partials, count, total)) return;
    state.it.least_jacobian = -total.w;
    state.it.unchecked = 0;
    state.it.corrections += state.it.tangled;
    state.it.tangled = uint(-total.w < LEAST_JACOBIAN && state.it.corrections < MOST_CORRECTIONS);
}
