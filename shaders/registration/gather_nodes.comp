// Shares each cell's gradient and Hessian equally among its corners. An invocation owns one node.
#include "registration/cells.glsl"
#include "registration/metric.glsl"
#include "registration/moments.glsl"
TILE_GROUP;

PARAMETERS {
    Quads moments;
    Quads gradients;
    Quads hessians;  // the diagonals, then the rest
    ivec3 nodes;
    float window_voxels;
};

vec3 gather(int plane, ivec3 node) {
    ivec3 cells = cells_of(nodes);
    vec3 sum = vec3(0.0);
    UNROLLED(i, CORNERS) {
        int index = plane * cells.x * cells.y * cells.z + cell_beside(node, i, cells);
        sum += float(within(node - corner_offset(i), cells)) * load(moments, index).xyz;
    }
    return sum / window_voxels;
}

void main() {
    ivec3 own = ivec3(gl_GlobalInvocationID);
    if (!within(own, nodes)) return;
    int index = flatten(own, nodes);
    store(gradients, index, gather(GRADIENT, own));
    if (!HAS_HESSIAN) return;
    store(hessians, index, gather(DIAGONAL, own));
    store(hessians, nodes.x * nodes.y * nodes.z + index, gather(REST, own));
}
