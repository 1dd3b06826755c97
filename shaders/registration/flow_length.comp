// The length of the next Euler step: half of a rejected one, or Barzilai and Borwein's guess. One
// workgroup does it.
#include "common/reduce.glsl"
#include "registration/field_state.glsl"

PARAMETERS {
    Vec4s partials;  // of the direction
    FieldStatePointer state;
    uint count;
    float longest;  // move of any node, like the next
    float tolerance;
};

void main() {
    vec4 total;
    if (!reduce_partials(partials, count, total)) return;
    float reach = max(total.w, 1e-30), step = 0.5 * state.it.step;
    if (state.it.accepted != 0) {
        float old = state.it.slope, secant = state.it.step * old / min(old - total.y, 0.1 * old);
        step = state.it.evaluations == 1 ? longest / reach : min(secant, longest / reach);
        state.it.slope = total.x;
    }
    state.it.step = step;
    bool moving = step * reach > tolerance || state.it.evaluations < state.it.least_evaluations;
    end_iteration(state, !(state.it.slope < 0.0 && moving));
}
