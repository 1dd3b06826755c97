// The explicit Euler step. An invocation owns one node.
#include "common/pairs.glsl"
#include "registration/field_state.glsl"
LINE_GROUP;

PARAMETERS {
    Quads field;
    Quads direction;
    Quads proposal;
    FieldStatePointer state;
    uint count;
};

void main() {
    uint i = linear_index();
    if (i < count) store(proposal, i, load(field, i).xyz + state.it.step * load(direction, i).xyz);
}
