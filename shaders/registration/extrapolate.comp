// Nesterov's momentum: carries the field on along its last change. The Hessian is too large for
// motion along an edge, which would otherwise creep. An invocation owns one node.
#include "common/pairs.glsl"
#include "registration/field_state.glsl"
LINE_GROUP;

PARAMETERS {
    Quads field;
    Quads earlier;  // the field one iteration ago
    FieldStatePointer state;
    uint count;
};

// Any more would swing for longer than a level lasts.
const float GREATEST_MOMENTUM = 0.9;

void main() {
    uint i = linear_index(), done = state.it.evaluations;
    if (i >= count) return;
    vec3 now = load(field, i).xyz;
    float momentum = min(float(done) / float(done + 2), GREATEST_MOMENTUM);
    if (done > 0) store(field, i, now + momentum * (now - load(earlier, i).xyz));
    store(earlier, i, now);
}
