// The level set's field. φ is a signed distance in points, positive inside and clamped to ±1. The
// front is the points with a face neighbour on the other side.
#include "segmentation/active.glsl"

// The lists. The third has the points new to the front.
const int ACTIVE_POINTS = 0, WOKEN_WORDS = 1, NEW_POINTS = 2;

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

// Marks a point and the 18 that share a face or an edge with it, whose curvature reads it. Lists
// the words that had no mark yet.
void wake_around(FrontStatePointer state, Uints woken, Uints list, Lattice lattice, ivec3 point) {
    uint bit = 1u << (point.x & 31), fresh = 0;
    int beside = point.x + (bit == 1 ? -1 : 1);
    bool spills = (bit & 0x80000001u) != 0 && uint(beside) < uint(lattice.size.x);
    // The first turn is for the point's own word, and the second for the next one along x.
    for (int turn = 0; turn <= int(spills); ++turn)
        UNROLLED(z, 3)
            UNROLLED(y, 3) {
                ivec3 row = ivec3(turn == 0 ? point.x : beside, point.y + y - 1, point.z + z - 1);
                bool wide = y == 1 || z == 1;
                uint bits = turn == 0 ? (wide ? bit << 1 | bit | bit >> 1 : bit)
                                      : uint(wide) << (beside & 31);
                if (!within(row, lattice.size) || bits == 0) continue;
                fresh |= uint(atomicOr(woken.at[word_of(lattice, row)], bits) == 0)
                         << (16 * turn + 4 * z + y);
            }
    if (fresh == 0) return;
    uint place, count = bitCount(fresh);
    RESERVE(state.it.lists[WOKEN_WORDS], count, place);
    for (; fresh != 0; fresh &= fresh - 1) {
        int which = findLSB(fresh), x = which < 16 ? point.x : beside;
        list.at[place++] =
            key_of(lattice, ivec3(x & ~31, point.yz + ivec2(which & 3, which >> 2 & 3) - 1));
    }
}
