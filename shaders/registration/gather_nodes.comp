// Shares each cell's gradient and Hessian equally among its corners. An invocation owns one node.
#include "registration/cells.glsl"
#include "registration/metric.glsl"
#include "registration/moments.glsl"
TILE_GROUP;

PARAMETERS {
    Vec4s moments;
    Vec4s gradients;
    Vec4s hessians;  // the diagonals, then the rest
    ivec3 nodes;
    float window_voxels;
};

vec3 gather(int plane, ivec3 node) {
    ivec3 cells = cells_of(nodes);
    vec3 sum = vec3(0.0);
    UNROLLED(i, CORNERS) {
        int index = plane * cells.x * cells.y * cells.z + cell_beside(node, i, cells);
        sum += float(within(node - corner_offset(i), cells)) * moments.at[index].xyz;
    }
    return sum / window_voxels;
}

void main() {
    ivec3 own = ivec3(gl_GlobalInvocationID);
    if (!within(own, nodes)) return;
    int index = flatten(own, nodes);
    gradients.at[index].xyz = gather(GRADIENT, own);
    if (!HAS_HESSIAN) return;
    hessians.at[index].xyz = gather(DIAGONAL, own);
    hessians.at[nodes.x * nodes.y * nodes.z + index].xyz = gather(REST, own);
}
