// The active set that both methods keep on the device: lists of keys with their own dispatch sizes.
#include "segmentation/lattice.glsl"

// The length of a list, with the workgroups for an indirect dispatch over it.
struct ListHead {
    uvec3 groups;
    uint count;
};

const uint LIST_GROUP_SIZE = 64;
const uint MOST_LIST_GROUPS = 65535;
// One workgroup runs even for an empty list, as it may have a head to reset.
const ListHead EMPTY_LIST = ListHead(uvec3(1), 0);
const int RECENT_STEPS = 128;

// A kernel resets only a head that it neither reads nor was dispatched from.
struct FrontState {
    // The fill's bricks for even and for odd steps. See level_set.glsl for the level set's.
    ListHead lists[4];
    // The bricks that hold anything, which is all that a reset must clear.
    ListHead touched;
    ivec3 touched_first;
    uint steps;
    ivec3 touched_last;
    uint unused;
    uint recent_counts[RECENT_STEPS];
};
POINTER(FrontStatePointer, FrontState);

// Makes room for `n` entries at the end of a list, and sets `first` to the first of them.
#define RESERVE(head, n, first)                                         \
    {                                                                   \
        first = atomicAdd(head.count, n);                               \
        uint groups = (first + n - 1) / LIST_GROUP_SIZE + 1;            \
        if (groups > (first + LIST_GROUP_SIZE - 1) / LIST_GROUP_SIZE) { \
            atomicMax(head.groups.x, min(groups, MOST_LIST_GROUPS));    \
        }                                                               \
    }

// One invocation calls this for each step, with the size of the active set.
void count_step(FrontStatePointer state, uint count) {
    if (count == 0) return;
    state.it.recent_counts[state.it.steps % RECENT_STEPS] = count;
    state.it.steps += 1;
}

// A brick's flags.
const uint TOUCHED = 1, HAS_SPEED = 2, LISTED_FOR_EVEN_STEP = 4;

// Sets flags of the brick at `point`, and lists it as touched. Returns the flags that it had.
uint touch(FrontStatePointer state, Uints brick_flags, Uints touched, Lattice lattice, ivec3 point,
           uint flags) {
    uint before = atomicOr(brick_flags.at[brick_of(lattice, point)], flags | TOUCHED), place;
    if ((before & TOUCHED) != 0) return before;
    RESERVE(state.it.touched, 1, place);
    touched.at[place] = key_of(lattice, point & ~3);
    UNROLLED(axis, 3) {
        atomicMin(state.it.touched_first[axis], point[axis] & ~3);
        atomicMax(state.it.touched_last[axis], point[axis] | 3);
    }
    return before;
}

// Lists the brick at `point` for the fill's next step of this parity, unless it is listed already.
void wake_brick(FrontStatePointer state, Uints brick_flags, Uints list, uint parity,
                Lattice lattice, ivec3 point) {
    uint flag = LISTED_FOR_EVEN_STEP << parity, place;
    if ((atomicOr(brick_flags.at[brick_of(lattice, point)], flag) & flag) != 0) return;
    RESERVE(state.it.lists[parity], 1, place);
    list.at[place] = key_of(lattice, point & ~3);
}

// Towards each of a point's six face neighbours.
ivec3 face_direction(int face) {
    return ivec3(equal(ivec3(0, 1, 2), ivec3(face / 2))) * (2 * (face & 1) - 1);
}
