// Decides whether conjugate gradients go on. One workgroup does it.
#include "common/reduce.glsl"
#include "reconstruction/cg.glsl"

PARAMETERS {
    Vec4s partials;
    CgStatePointer state;
    uint count;
    float tolerance;
    float least_gain;
};

void main() {
    vec4 total;
    if (!reduce_partials(partials, count, total)) return;
    float gain = state.it.alpha * state.it.residual;
    state.it.misfit -= gain;
    bool running = gain > max(least_gain * state.it.misfit, 0.0) &&
                   total.x > tolerance * tolerance * state.it.first_residual;
    state.it.beta = running ? total.x / state.it.residual : 0.0;
    state.it.residual = total.x;
    state.it.running = uint(running);
    state.it.iterations += 1;
}
