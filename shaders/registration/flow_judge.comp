// Judges a step of the gradient flow by Armijo's rule. One workgroup does it.
#include "common/reduce.glsl"
#include "registration/field_state.glsl"

PARAMETERS {
    Vec4s partials;  // of the proposal
    FieldStatePointer state;
    uint count;
};

// The share of the predicted decrease that a step must bring.
const float ARMIJO = 0.01;

void main() {
    vec4 total;
    if (!reduce_partials(partials, count, total)) return;
    float pairs = max(total.y, 1e-6), cost = total.x / pairs;
    bool lower = cost <= state.it.cost + ARMIJO * state.it.step * state.it.slope / pairs;
    bool accepted = state.it.evaluations == 0 || lower;
    state.it.accepted = uint(accepted);
    if (accepted) state.it.cost = cost;
    state.it.evaluations += 1;
}
