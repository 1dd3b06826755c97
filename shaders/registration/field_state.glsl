// What the device knows of a deformable level.
struct FieldState {
    uint running;
    uint evaluations;
    uint tangled;   // whether the proposal folds
    uint untangling;
    uint accepted;  // whether the proposal replaces the field
    float cost;
    float step;
    float slope;
};
POINTER(FieldStatePointer, FieldState);
