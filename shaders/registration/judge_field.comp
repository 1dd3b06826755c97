// Counts an iteration, and ends the level once the cost has settled. One workgroup does it.
#include "common/reduce.glsl"
#include "registration/field_state.glsl"

PARAMETERS {
    Vec4s partials;
    FieldStatePointer state;
    uint count;
    float tolerance;
};

void main() {
    vec4 total;
    if (!reduce_partials(partials, count, total)) return;
    float cost = total.x / max(total.y, 1e-6);
    bool changing = abs(state.it.cost - cost) > tolerance * abs(cost);
    state.it.cost = cost;
    state.it.evaluations += 1;
    end_iteration(state, !changing && state.it.evaluations >= state.it.least_evaluations);
}
