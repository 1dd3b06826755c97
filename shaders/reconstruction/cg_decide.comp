// Decides whether conjugate gradients go on. One workgroup does it.
#include "common/reduce.glsl"
#include "reconstruction/cg.glsl"

PARAMETERS {
    Vec4s partials;
    CgStatePointer state;
    uint count;
    float tolerance;
};

void main() {
    vec4 total;
    if (!reduce_partials(partials, count, total)) return;
    bool running = state.it.alpha > 0.0 && total.x > tolerance * tolerance * state.it.first_residual;
    state.it.beta = running ? total.x / state.it.residual : 0.0;
    state.it.residual = total.x;
    state.it.running = uint(running);
    state.it.iterations += 1;
}
