// Sets up the Gauss-Newton system (H + R)·v = H·u − g for the next field v. Replaces each node's
// gradient with the right-hand side, and its Hessian with the inverse of the system's diagonal
// block. An invocation owns one node.
#include "registration/cells.glsl"
#include "registration/symmetric.glsl"
#include "registration/stiffness.glsl"
TILE_GROUP;

PARAMETERS {
    Vec4s field;
    Vec4s gradients;
    Vec4s hessians;
    ivec3 nodes;
    float data_weight;
    Stiffness stiffness;
    float damping;
};

void main() {
    ivec3 own = ivec3(gl_GlobalInvocationID);
    if (!within(own, nodes)) return;
    int index = flatten(own, nodes), count = nodes.x * nodes.y * nodes.z;
    Symmetric data = scaled(data_weight, load_symmetric(hessians, index, count));
    // The share of the trace keeps the block positive through rounding.
    data.diagonal += damping + 1e-3 * dot(abs(data.diagonal), vec3(1.0));
    vec3 gradient = data_weight * gradients.at[index].xyz;
    gradients.at[index].xyz = full(data) * field.at[index].xyz - gradient;

    UNROLLED(axis, DIMENSIONS) {
        float entries[5];
        stencil(stiffness, axis, own[axis], nodes[axis], entries);
        data.diagonal += entries[2];
    }
    float size = data.diagonal.x + data.diagonal.y + data.diagonal.z;
    mat3 block = inverse(full(data) / size) / size;
    hessians.at[index].xyz = vec3(block[0][0], block[1][1], block[2][2]);
    hessians.at[count + index].xyz = vec3(block[1][2], block[2][0], block[0][1]);
}
