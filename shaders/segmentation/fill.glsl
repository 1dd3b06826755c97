// One step of the monotone fill. With u from −127 to 127 and g twice the speed,
//     u' = clamp((sum of the 6 neighbours + g + 2) >> 2, −127, 127),
// and u becomes max(u, u') while the region grows, and then min(u, u'). Where that ends does not
// depend on the order of the updates. Past the lattice's edge, a point is its own neighbour.
//
// Bricks take turns like the squares of a chessboard, so that none reads a neighbour that is being
// written.
#include "segmentation/active.glsl"
layout(local_size_x = LIST_GROUP_SIZE) in;
layout(constant_id = 0) const int DEPTH = BRICK;

PARAMETERS {
    Uints field;
    Uints speeds;
    Uints brick_flags;
    Uints touched;
    Uints list;
    Uints next_list;
    FrontStatePointer state;
    Lattice lattice;
    uint parity;
};

// A set of bricks to wake has a bit for each face, and this one for the brick that is not done.
const uint ITSELF = 1u << 6;

// A point's next byte, from its own and the sum of its neighbours'. SwiftShader takes half a minute
// to compile this if it has branches.
int relaxed(int own, int sum, int speed, bool grows) {
    int target = mix(clamp((sum + 2 * speed + 2 - FILLED) >> 2, 0, FILLED), 0, speed == BLOCKED);
    return mix(min(own, target), max(own, target), grows);
}

// Empties this step's list for the step after the next. Its length is kept in `state.it.step`.
void begin_step() {
    if (linear_index() == 0) state.it.lists[parity] = EMPTY_LIST;
}

// The first point of a brick in the active set.
ivec3 listed_brick(uint entry) {
    return point_of(lattice, state.it.phase == REVERSING ? touched.at[entry] : list.at[entry]);
}

void unlist(ivec3 brick) {
    atomicAnd(brick_flags.at[brick_of(lattice, brick)], ~(LISTED_FOR_EVEN_STEP << parity));
}

bool has_turn(ivec3 brick) {
    return ((brick.x ^ brick.y ^ brick.z) >> 2 & 1) == parity;
}

// Which of the first two faces a row's changed bytes lie on.
uint faces_along_x(uint changes) {
    return uint((changes & 255) != 0) | uint(changes >> 24 != 0) << 1;
}

// Lists the brick at a face, or the brick itself, for the next step.
void wake(ivec3 brick, int face) {
    ivec3 point = brick + BRICK * face_direction(face);
    if (within(point, lattice.size))
        wake_brick(state, brick_flags, next_list, 1 - parity, lattice, point);
}
