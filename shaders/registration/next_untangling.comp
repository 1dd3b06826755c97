// Opens another round of untangling if the last check found a fold. One invocation does it.
#include "registration/field_state.glsl"
layout(local_size_x = 1) in;

PARAMETERS {
    FieldStatePointer state;
    uint first;
};

void main() {
    state.it.untangling = first | state.it.tangled;
    state.it.tangled = 0;
}
