// The deformable stages' grid. A cell is a small box of fixed voxels, and the field's nodes are the
// cells' corners. Vectors are along the frame's axes, in world units.
#include "common/pairs.glsl"
#include "common/affine.glsl"
#include "common/interpolate.glsl"
#include "common/field.glsl"
#include "common/random.glsl"
layout(constant_id = 0) const int DIMENSIONS = 3;

const int CORNERS = 1 << DIMENSIONS;

ivec3 cells_of(ivec3 nodes) {
    return max(nodes - 1, 1);
}

ivec3 corner_offset(int which) {
    return ivec3(which & 1, which >> 1 & 1, which >> 2);
}

// The vectors at a cell's corners. In 2D the upper four repeat the lower.
void load_cell(Quads field, ivec3 nodes, ivec3 cell, out vec3 corners[8]) {
    UNROLLED(i, CORNERS) corners[i] = load(field, flatten(cell + corner_offset(i), nodes)).xyz;
    UNROLLED(i, 8 - CORNERS) corners[4 + i] = corners[i];
}

// The mean of the vectors at a cell's corners.
vec3 mean_in_cell(Quads field, ivec3 nodes, ivec3 cell) {
    vec3 sum = vec3(0.0);
    UNROLLED(i, CORNERS) sum += load(field, flatten(cell + corner_offset(i), nodes)).xyz;
    return sum / float(CORNERS);
}

// One of the cells around a node. Past the edge, the last cell repeats.
int cell_beside(ivec3 node, int which, ivec3 cells) {
    return flatten(clamp(node - corner_offset(which), ivec3(0), cells - 1), cells);
}

// Where a voxel is sampled, relative to its centre. On the voxels themselves, interpolation would
// smooth the moving image's noise least at whole displacements, and so favour half ones.
vec3 jitter(int index) {
    vec3 offset = random3(uint(index)) - 0.5;
    return vec3(offset.xy, DIMENSIONS == 3 ? offset.z : 0.0);
}
