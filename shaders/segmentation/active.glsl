// The active set that both methods keep on the device: lists of keys with their own dispatch sizes.
#include "segmentation/lattice.glsl"

// The length of a list, with the workgroups for an indirect dispatch over it. Metal has no atomics
// on a vector's component, so what they change is an array.
struct ListHead {
    uint groups[3];
    uint count;
};

// The entries for each workgroup.
const uint LIST_GROUP_SIZE = 64;
// One workgroup runs even for an empty list, as it may have a head to reset or a step to plan.
const ListHead EMPTY_LIST = ListHead(uint[3](1, 1, 1), 0);
const int RECENT_STEPS = 256;
// The fill's phases. Its first step of shrinking goes over every touched brick.
const uint GROWING = 0, REVERSING = 1, SHRINKING = 2;

// A kernel resets only a head that it neither reads nor was dispatched from.
struct FrontState {
    // The fill's bricks for even and for odd steps. See level_set.glsl for the level set's.
    ListHead lists[3];
    // The bricks that hold anything, which is all that a reset must clear.
    ListHead touched;
    // The active set of the next step, and the same or, during a pause, nothing. See schedule.glsl.
    ListHead planned;
    ListHead step;
    int touched_first[3];
    int touched_last[3];
    uint steps;
    uint phase;
    uint paused;
    uint finished;
    // The entries of the steps since the last pause.
    uint updates;
    uint recent_counts[RECENT_STEPS];
};
POINTER(FrontStatePointer, FrontState);

// Workgroups along x and y, for this many values of `group_index()`.
uvec2 folded(uint groups) {
    return uvec2(min(groups, GROUPS_IN_ROW), (groups + GROUPS_IN_ROW - 1) / GROUPS_IN_ROW);
}

// Makes room for `n` entries at the end of a list, and sets `first` to the first of them.
#define RESERVE(head, n, first)                                         \
    {                                                                   \
        first = atomicAdd(head.count, n);                               \
        uint groups = (first + n - 1) / LIST_GROUP_SIZE + 1;            \
        if (groups > (first + LIST_GROUP_SIZE - 1) / LIST_GROUP_SIZE) { \
            atomicMax(head.groups[0], folded(groups).x);                \
            atomicMax(head.groups[1], folded(groups).y);                \
        }                                                               \
    }

// A brick's flags.
const uint TOUCHED = 1, HAS_SPEED = 2, PLANTED = 4, LISTED_FOR_EVEN_STEP = 8;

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

// Towards each of a point's six face neighbours. The seventh direction is no move.
ivec3 face_direction(int face) {
    return ivec3(equal(ivec3(0, 1, 2), ivec3(face / 2))) * (2 * (face & 1) - 1);
}
