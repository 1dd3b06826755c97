// What the device knows of a deformable level.
struct FieldState {
    uint running;
    uint evaluations;
    uint least_evaluations;  // before which no tolerance ends the level
    float cost;
    uint accepted;  // gradient flow: whether its step met Armijo's rule,
    float step;     // the length of that step,
    float slope;    // and the cost's slope along the direction
    uint unused;
};
POINTER(FieldStatePointer, FieldState);
