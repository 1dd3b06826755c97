// Packs a field's vectors as three floats along the world's axes. An invocation owns one node.
#include "common/pairs.glsl"
#include "common/affine.glsl"
LINE_GROUP;

PARAMETERS {
    Quads field;
    Floats packed;
    Affine basis;
    uint count;
};

void main() {
    uint node = linear_index();
    if (node >= count) return;
    vec3 vector = map_vector(basis, load(field, node).xyz);
    UNROLLED(axis, 3) packed.at[3 * node + axis] = vector[axis];
}
