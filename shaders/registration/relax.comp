// One step of Chebyshev's iteration on the Gauss-Newton system, with block Jacobi as its
// preconditioner. The last limits the move, and adds it to the field. An invocation owns one node.
#include "registration/cells.glsl"
#include "registration/symmetric.glsl"
#include "registration/stiffness.glsl"
#include "registration/moves.glsl"
TILE_GROUP;
layout(constant_id = 1) const bool LAST = false;

PARAMETERS {
    Pairs system;  // see linearise.comp
    Pairs current;
    Pairs next;  // holds the moves of the step before
    Vec4s field;
    Vec4s proposal;
    ivec3 nodes;
    float gain;
    Stiffness stiffness;
    float momentum;
    float memory;   // 0 while `next` holds nothing
    float longest;  // move of a node
};

void main() {
    ivec3 own = ivec3(gl_GlobalInvocationID);
    if (!within(own, nodes)) return;
    int index = flatten(own, nodes), count = nodes.x * nodes.y * nodes.z;
    vec3 pull = vec3(0.0);
    UNROLLED(i, 4 * DIMENSIONS) {
        Neighbour other = neighbour(stiffness, own, nodes, i);
        pull += other.entry * move_in(current.at[index + other.offset]);
    }
    Symmetric inverse_block;
    UNROLLED(i, 3) {
        vec2 entries = floats_of(system.at[i * count + index]);
        inverse_block.diagonal[i] = entries.x;
        inverse_block.rest[i] = entries.y;
    }
    vec3 jacobi = move_in(system.at[3 * count + index]) - full(inverse_block) * pull;
    vec3 move = move_in(current.at[index]);
    move += gain * (jacobi - move) + momentum * (move - memory * move_in(next.at[index]));
    if (LAST) {
        move /= LONGEST_MOVE;
        move *= longest * inversesqrt(1.0 + dot(move, move));
        proposal.at[index].xyz = field.at[index].xyz + move;
    } else {
        next.at[index] = packed_move(move);
    }
}
