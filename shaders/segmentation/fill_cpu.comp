// One step of the fill, in the shape for a CPU. An invocation owns one brick, and sweeps it in
// registers.
#include "segmentation/fill.glsl"

// A brick that still changes after this many sweeps there and back waits for its next turn.
const int MOST_SWEEPS = 2;

// The bytes u + 127 of a brick and of the faces around it, as [z][y][x].
int v[DEPTH + 2][BRICK + 2][BRICK + 2];

// A slice of the brick one step away, or of this one at the lattice's edge, where it is not used.
uvec4 slice_of(ivec3 first, ivec3 direction, int z) {
    ivec3 point = first + BRICK * direction;
    return Uvec4s(field)
        .at[brick_of(lattice, within(point, lattice.size) ? point : first) * DEPTH + z];
}

void load(ivec3 first, out uvec4 own[DEPTH]) {
    UNROLLED(z, DEPTH) {
        own[z] = slice_of(first, ivec3(0), z);
        uvec4 left = slice_of(first, face_direction(0), z),
              right = slice_of(first, face_direction(1), z);
        uint behind = slice_of(first, face_direction(2), z).w,
             ahead = slice_of(first, face_direction(3), z).x;
        UNROLLED(i, BRICK) {
            UNROLLED(x, BRICK) v[z + 1][i + 1][x + 1] = byte_in(own[z][i], x);
            v[z + 1][i + 1][0] = byte_in(left[i], 3);
            v[z + 1][i + 1][BRICK + 1] = byte_in(right[i], 0);
            v[z + 1][0][i + 1] = byte_in(behind, i);
            v[z + 1][BRICK + 1][i + 1] = byte_in(ahead, i);
        }
    }
    if (DEPTH == 1) return;
    uvec4 below = slice_of(first, face_direction(4), DEPTH - 1),
          above = slice_of(first, face_direction(5), 0);
    UNROLLED(y, BRICK)
        UNROLLED(x, BRICK) {
            v[0][y + 1][x + 1] = byte_in(below[y], x);
            v[DEPTH + 1][y + 1][x + 1] = byte_in(above[y], x);
        }
}

// Returns whether the point changed.
bool update(ivec3 first, ivec3 at, int speed, bool grows) {
    int own = v[at.z + 1][at.y + 1][at.x + 1], sum = 0;
    UNROLLED(face, 6) {
        ivec3 next = at + face_direction(face);
        int axis = face / 2;
        bool exists = (face & 1) == 0 ? at[axis] > 0 || first[axis] > 0
                                      : first[axis] + next[axis] < lattice.size[axis];
        sum += exists && (axis < 2 || DEPTH > 1) ? v[next.z + 1][next.y + 1][next.x + 1] : own;
    }
    int result = relaxed(own, sum, speed, grows);
    v[at.z + 1][at.y + 1][at.x + 1] = result;
    return result != own;
}

// Returns the bricks to wake.
uint relax(ivec3 first) {
    int brick = brick_of(lattice, first);
    uvec4 before[DEPTH], speed_rows[DEPTH];
    load(first, before);
    UNROLLED(z, DEPTH) speed_rows[z] = Uvec4s(speeds).at[brick * DEPTH + z];

    bool changed = true, grows = state.it.phase == GROWING;
    [[dont_unroll]] for (int sweep = 0; sweep < MOST_SWEEPS && changed; ++sweep)
        UNROLLED(back, 2) {
            changed = false;
            UNROLLED(z, DEPTH)
                UNROLLED(y, BRICK)
                    UNROLLED(x, BRICK) {
                        ivec3 at = back == 0 ? ivec3(x, y, z)
                                             : ivec3(BRICK - 1 - x, BRICK - 1 - y, DEPTH - 1 - z);
                        changed =
                            update(first, at, speed_in(speed_rows[at.z][at.y], at.x), grows) ||
                            changed;
                    }
        }

    uvec4 in_rows = uvec4(0);
    uint faces = changed ? ITSELF : 0;
    UNROLLED(z, DEPTH) {
        uvec4 after = uvec4(0);
        UNROLLED(y, BRICK)
            UNROLLED(x, BRICK) after[y] |= uint(v[z + 1][y + 1][x + 1]) << 8 * x;
        in_rows |= after ^ before[z];
        if (after == before[z]) continue;
        Uvec4s(field).at[brick * DEPTH + z] = after;
        faces |= uint(z == 0) << 4 | uint(z == DEPTH - 1) << 5;
    }
    faces |= faces_along_x(in_rows.x | in_rows.y | in_rows.z | in_rows.w);
    return faces | uint(in_rows.x != 0) << 2 | uint(in_rows.w != 0) << 3;
}

void main() {
    begin_step();
    if (linear_index() >= state.it.step.count) return;
    ivec3 first = listed_brick(linear_index());
    unlist(first);
    uint woken = ITSELF;
    if (has_turn(first)) woken = relax(first);
    for (; woken != 0; woken &= woken - 1) wake(first, findLSB(woken));
}
