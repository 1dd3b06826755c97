// Stores each cell's mean vector, and in w the least Jacobian determinant at its corners, relative
// to the linear part. An invocation owns one cell.
#include "registration/cells.glsl"
TILE_GROUP;

PARAMETERS {
    Quads field;
    Quads means;
    ivec3 nodes;
    Affine to_nodes;
};

void main() {
    ivec3 own = ivec3(gl_GlobalInvocationID), cells = cells_of(nodes);
    if (!within(own, cells)) return;
    vec3 corners[8], mean = vec3(0.0);
    load_cell(field, nodes, own, corners);
    UNROLLED(i, 8) {
        mean += corners[i] / 8.0;
        corners[i] = map_vector(to_nodes, corners[i]) + vec3(corner_offset(i));
    }
    float least = LARGEST_FLOAT;
    UNROLLED(i, CORNERS) {
        mat3 edges;
        UNROLLED(axis, 3) edges[axis] = corners[i | 1 << axis] - corners[i & ~(1 << axis)];
        least = min(least, determinant(edges));
    }
    if (!is_finite(mean.x + mean.y + mean.z)) least = 0.0;
    store(means, flatten(own, cells), vec4(mean, least));
}
