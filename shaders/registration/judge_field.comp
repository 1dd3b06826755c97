// Accepts a Gauss-Newton proposal that does not fold, and ends the level once the cost stops
// falling. One workgroup does it.
#include "common/reduce.glsl"
#include "registration/field_state.glsl"

PARAMETERS {
    Vec4s partials; // of the field that the proposal came from
    FieldStatePointer state;
    uint count;
    float tolerance;
};

void main() {
    vec4 total;
    if (!reduce_partials(partials, count, total)) return;
    float cost = total.x / max(total.y, 1e-6);
    bool moved = state.it.evaluations > 0 && state.it.accepted != 0;
    state.it.running = uint(!moved || state.it.cost - cost > tolerance * abs(cost));
    state.it.accepted = uint(state.it.tangled == 0);
    if (state.it.accepted == 0) state.it.step *= 0.5;
    state.it.cost = cost;
    state.it.evaluations += 1;
}
