// Brings a displacement halfway to the inverse of the one that was found the other way round. An
// invocation owns one cell.
#include "registration/cells.glsl"
TILE_GROUP;

PARAMETERS {
    Quads forth;
    Quads back;
    Quads result;
    ivec3 cells;
    Affine to_nodes;
};

void main() {
    ivec3 own = ivec3(gl_GlobalInvocationID);
    if (!within(own, cells)) return;
    int index = flatten(own, cells);
    vec3 vector = load(forth, index).xyz;
    vec3 returning = sample_field(back, cells, vec3(own) + map_vector(to_nodes, vector));
    store(result, index, 0.5 * (vector - returning));
}
