// Composes the field with a small step v: u(x) becomes v(x) + u(x + v(x)). An invocation owns one
// node.
#include "registration/cells.glsl"
TILE_GROUP;

PARAMETERS {
    Quads field;
    Quads velocities;  // in the cells
    Quads proposal;
    ivec3 nodes;
    Affine to_nodes;
};

void main() {
    ivec3 own = ivec3(gl_GlobalInvocationID), cells = cells_of(nodes);
    if (!within(own, nodes)) return;
    vec3 step = vec3(0.0);
    UNROLLED(i, CORNERS) step += load(velocities, cell_beside(own, i, cells)).xyz / float(CORNERS);
    vec3 there = sample_field(field, nodes, vec3(own) + map_vector(to_nodes, step));
    store(proposal, flatten(own, nodes), step + there);
}
