// Steps of Chebyshev's iteration on the Gauss-Newton system, with block Jacobi as its
// preconditioner. The last limits the move, and adds it to the field. An invocation owns one node
// for one sweep. If ALONE, one workgroup takes many sweeps of a small grid, which spares a CPU
// their dispatches. A GPU would need coherent buffers for that.
#include "registration/cells.glsl"
#include "registration/symmetric.glsl"
#include "registration/stiffness.glsl"
#include "registration/moves.glsl"
TILE_GROUP;
layout(constant_id = 1) const bool LAST = false;
layout(constant_id = 2) const bool ALONE = false;

const int SWEEPS = 32;

PARAMETERS {
    Pairs system;  // see linearise.comp
    Pairs moves;   // two planes, which take turns
    Quads field;
    Quads proposal;
    ivec3 nodes;
    int first_sweep;
    Stiffness stiffness;
    vec2 factors[SWEEPS];  // each sweep's gain and momentum
    float longest;         // move of a node
};

void relax(ivec3 own, int sweep) {
    if (!within(own, nodes)) return;
    int index = flatten(own, nodes), count = nodes.x * nodes.y * nodes.z;
    int current = index + sweep % 2 * count, other = index + (sweep + 1) % 2 * count;
    vec3 pull = vec3(0.0);
    UNROLLED(i, 4 * DIMENSIONS) {
        Neighbour next = neighbour(stiffness, own, nodes, i);
        pull += next.entry * move_in(moves.at[current + next.offset]);
    }
    Symmetric inverse_block;
    UNROLLED(i, 3) {
        vec2 entries = floats_of(system.at[i * count + index]);
        inverse_block.diagonal[i] = entries.x;
        inverse_block.rest[i] = entries.y;
    }
    vec3 jacobi = move_in(system.at[3 * count + index]) - full(inverse_block) * pull;
    // The moves before the first were zero.
    vec3 move = move_in(moves.at[current]), before = float(sweep > 1) * move_in(moves.at[other]);
    move += factors[sweep].x * (jacobi - move) + factors[sweep].y * (move - before);
    if (LAST) {
        move /= LONGEST_MOVE;
        move *= longest * inversesqrt(1.0 + dot(move, move));
        store(proposal, index, load(field, index).xyz + move);
    } else {
        moves.at[other] = packed_move(move);
    }
}

void main() {
    if (!ALONE) {
        relax(ivec3(gl_GlobalInvocationID), first_sweep);
        return;
    }
    for (int sweep = first_sweep; sweep < SWEEPS - 1; ++sweep) {
        for (int z = 0; z < nodes.z; ++z)
            for (uint y = gl_LocalInvocationID.y; y < nodes.y; y += gl_WorkGroupSize.y)
                for (uint x = gl_LocalInvocationID.x; x < nodes.x; x += gl_WorkGroupSize.x)
                    relax(ivec3(x, y, z), sweep);
        memoryBarrierBuffer();
        barrier();
    }
}
