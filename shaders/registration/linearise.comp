// Sets up the Gauss-Newton system (H + R)·d = −g − R·u for the move d of the field u, and takes the
// first step of its solution. An invocation owns one node.
#include "registration/cells.glsl"
#include "registration/symmetric.glsl"
#include "registration/stiffness.glsl"
#include "registration/moves.glsl"
TILE_GROUP;

PARAMETERS {
    Quads field;
    Quads gradients;
    Quads hessians;
    // Four planes: the inverse of the system's diagonal block, and then that times the right side.
    Pairs system;
    Pairs moves;
    ivec3 nodes;
    float data_weight;
    Stiffness stiffness;
    float damping;
    float gain;
    float longest;  // move of a node
};

void main() {
    ivec3 own = ivec3(gl_GlobalInvocationID);
    if (!within(own, nodes)) return;
    int index = flatten(own, nodes), count = nodes.x * nodes.y * nodes.z;
    Symmetric data = scaled(data_weight, load_symmetric(hessians, index, count));
    // The share of the trace keeps the block positive through rounding.
    data.diagonal += damping + 1e-3 * dot(abs(data.diagonal), vec3(1.0));
    vec3 side = -data_weight * load(gradients, index).xyz, vector = load(field, index).xyz;
    UNROLLED(i, 4 * DIMENSIONS) {
        Neighbour other = neighbour(stiffness, own, nodes, i);
        data.diagonal -= other.entry;
        side -= other.entry * (load(field, index + other.offset).xyz - vector);
    }
    float size = data.diagonal.x + data.diagonal.y + data.diagonal.z;
    mat3 block = inverse(full(data) / size) / size;
    vec3 jacobi = block * side * (LONGEST_MOVE / longest);
    UNROLLED(i, 3) {
        system.at[i * count + index] = to_pair(vec2(block[i][i], block[(i + 1) % 3][(i + 2) % 3]));
    }
    system.at[3 * count + index] = packed_move(jacobi);
    moves.at[index] = packed_move(gain * jacobi);
}
