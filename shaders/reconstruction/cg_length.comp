// The length of the step along the search direction. One workgroup does it.
#include "common/reduce.glsl"
#include "reconstruction/cg.glsl"

PARAMETERS {
    Vec4s partials;  // of the direction with its product
    CgStatePointer state;
    uint count;
};

void main() {
    vec4 total;
    if (!reduce_partials(partials, count, total)) return;
    if (state.it.iterations == 0) state.it.residual = state.it.first_residual = total.y;
    // Only rounding makes the curvature vanish, and then the solution is as good as it gets.
    bool curved = total.x > 0.0;
    state.it.alpha = curved ? state.it.residual / total.x : 0.0;
    if (curved) state.it.greatest_gain = max(state.it.greatest_gain, total.x / total.y);
}
