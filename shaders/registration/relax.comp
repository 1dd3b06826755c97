// One step of Chebyshev's iteration on the Gauss-Newton system, with block Jacobi as its
// preconditioner. The last also limits how far a node moves. An invocation owns one node.
#include "registration/cells.glsl"
#include "registration/symmetric.glsl"
#include "registration/stiffness.glsl"
TILE_GROUP;
layout(constant_id = 1) const bool LAST = false;

PARAMETERS {
    Vec4s current;
    Vec4s previous;
    Vec4s next;
    Vec4s field;
    Vec4s right_sides;
    Vec4s inverse_blocks;
    ivec3 nodes;
    float gain;
    Stiffness stiffness;
    float momentum;
    float longest;  // move of a node
};

void main() {
    ivec3 own = ivec3(gl_GlobalInvocationID), strides = ivec3(1, nodes.x, nodes.x * nodes.y);
    if (!within(own, nodes)) return;
    int index = flatten(own, nodes), count = strides.z * nodes.z;
    vec3 side = right_sides.at[index].xyz;
    UNROLLED(axis, DIMENSIONS) {
        float entries[5];
        stencil(stiffness, axis, own[axis], nodes[axis], entries);
        UNROLLED(i, 5)
            if (i != 2) {
                int offset = clamp(own[axis] + i - 2, 0, nodes[axis] - 1) - own[axis];
                side -= entries[i] * current.at[index + offset * strides[axis]].xyz;
            }
    }
    vec3 jacobi = full(load_symmetric(inverse_blocks, index, count)) * side;
    vec3 vector = current.at[index].xyz;
    vector += gain * (jacobi - vector) + momentum * (vector - previous.at[index].xyz);
    if (LAST) {
        vec3 start = field.at[index].xyz, move = vector - start;
        vector = start + move * inversesqrt(1.0 + dot(move, move) / (longest * longest));
    }
    next.at[index].xyz = vector;
}
