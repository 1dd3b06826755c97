// Nesterov's momentum: carries the field on along its last change. The Hessian is too large for
// motion along an edge, which would otherwise creep. An invocation owns one node.
#include "registration/field_state.glsl"
LINE_GROUP;

PARAMETERS {
    Vec4s field;
    Vec4s earlier;  // the field one iteration ago
    FieldStatePointer state;
    uint count;
};

// Any more would swing for longer than a level lasts.
const float GREATEST_MOMENTUM = 0.9;

void main() {
    uint i = linear_index(), done = state.it.evaluations;
    if (i >= count) return;
    vec3 now = field.at[i].xyz;
    float momentum = min(float(done) / float(done + 2), GREATEST_MOMENTUM);
    if (done > 0) field.at[i].xyz = now + momentum * (now - earlier.at[i].xyz);
    earlier.at[i].xyz = now;
}
