// The level set's field. φ is a signed distance in points, positive inside and clamped to ±1. The
// front is the points with a face neighbour on the other side.
#include "segmentation/active.glsl"

const int ACTIVE_POINTS = 0, WOKEN_WORDS = 1, EVOLVED_POINTS = 2; // the lists

// A point's state is φ + 1 in fixed point, so that cleared memory is outside. Its low 8 bits count
// how often it has turned between rising and falling, and are even while it rises.
const int TURN_BITS = 8;
const float PHI_ONE = 2097152.0;

float phi_of(uint state) {
    return float(int(state >> TURN_BITS)) / PHI_ONE - 1.0;
}

uint state_of(float phi, uint turns) {
    return uint(int(round((phi + 1.0) * PHI_ONE))) << TURN_BITS | turns;
}

bool is_inside(uint state) {
    return state >> TURN_BITS > uint(PHI_ONE);
}

// Marks points of one word, and lists the word if it had no mark yet.
void wake_word(FrontStatePointer state, Uints woken, Uints list, Lattice lattice, ivec3 point, uint bits) {
    if (atomicOr(woken.at[word_of(lattice, point)], bits) != 0) return;
    uint place;
    RESERVE(state.it.lists[WOKEN_WORDS], 1, place);
    list.at[place] = key_of(lattice, ivec3(point.x & ~31, point.yz));
}

// Marks a point and the 18 that share a face or an edge with it, whose curvature reads it.
void wake_around(FrontStatePointer state, Uints woken, Uints list, Lattice lattice, ivec3 point) {
    uint bit = 1u << (point.x & 31);
    int beside = point.x + (bit == 1 ? -1 : 1);
    bool spills = (bit & 0x80000001u) != 0 && uint(beside) < uint(lattice.size.x);
    // The first round is the point's own word, and the second the next one along x.
    for (int turn = 0; turn <= int(spills); ++turn) UNROLLED(z, 3) UNROLLED(y, 3) {
        ivec3 row = ivec3(turn == 0 ? point.x : beside, point.y + y - 1, point.z + z - 1);
        bool wide = y == 1 || z == 1;
        uint bits = turn == 0 ? (wide ? bit << 1 | bit | bit >> 1 : bit) : uint(wide) << (beside & 31);
        if (within(row, lattice.size) && bits != 0) wake_word(state, woken, list, lattice, row, bits);
    }
}
