// What the device knows of a deformable level.
struct FieldState {
    uint running;
    uint evaluations;
    uint least_evaluations;  // before which no tolerance ends the level
    uint most_evaluations;
    uint converged;
    float cost;
    uint accepted;   // gradient flow: whether its step met Armijo's rule,
    float step;      // the length of that step,
    float slope;     // and the cost's slope along the direction
    uint unchecked;  // after the last iteration: whether the field's Jacobian is still unknown,
    float least_jacobian;
    uint tangled;      // whether that is too small,
    uint corrections;  // and how often the field has been smoothed for that
};
POINTER(FieldStatePointer, FieldState);

void end_iteration(FieldStatePointer state, bool converged) {
    bool ends = converged || state.it.evaluations >= state.it.most_evaluations;
    state.it.converged = uint(converged);
    state.it.running = uint(!ends);
    state.it.unchecked = uint(ends);
}
