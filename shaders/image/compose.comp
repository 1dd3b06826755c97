// The displacement of x + u(x) followed by x + v(x), at the nodes of a new field. An invocation
// owns one node.
#include "image/mapping.glsl"
TILE_GROUP;

PARAMETERS {
    Quads first_field;
    Quads second_field;
    Quads composed_field;
    ivec3 size;
    Affine to_world;  // from the new field's indices
    Mapping first;    // x + u(x), in those indices
    Mapping second;   // x + v(x), likewise
};

void main() {
    ivec3 own = ivec3(gl_GlobalInvocationID);
    if (!within(own, size)) return;
    vec3 moved = displacement(first, first_field, vec3(own));
    moved += displacement(second, second_field, vec3(own) + moved);
    store(composed_field, flatten(own, size), map_vector(to_world, moved));
}
