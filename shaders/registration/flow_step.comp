// The explicit Euler step. An invocation owns one node.
#include "registration/field_state.glsl"
LINE_GROUP;

PARAMETERS {
    Vec4s field;
    Vec4s direction;
    Vec4s proposal;
    FieldStatePointer state;
    uint count;
};

void main() {
    uint i = linear_index();
    if (i < count) proposal.at[i].xyz = field.at[i].xyz + state.it.step * direction.at[i].xyz;
}
