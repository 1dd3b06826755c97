// One step of the fill, in the shape for a GPU. An invocation owns one row of a brick, as four
// packed bytes. In each round it sweeps that row, and trades it with the brick's other rows.
#include "segmentation/fill.glsl"

// A brick that still changes after this many rounds waits for its next turn.
const int MOST_ROUNDS = 16;
const int ROWS = BRICK * DEPTH;
// The row that stays zero, which stands in for those of other bricks.
const uint NO_ROW = LIST_GROUP_SIZE;

shared uint rows[2][LIST_GROUP_SIZE + 1];
shared uint is_changing[MOST_ROUNDS];
shared uint woken[LIST_GROUP_SIZE / BRICK];

// A row's even bytes and its odd ones, with room to add several.
uvec2 widened(uint row) {
    return uvec2(row, row >> 8) & 0x00ff00ffu;
}

// What a row needs of its surroundings.
struct Neighbours {
    uvec4 lanes;   // that own the rows beside it along y and z
    uvec2 others;  // the sum of those beside it in other bricks, widened
    ivec2 ends;    // the bytes before and after it
};

Neighbours neighbours_of(ivec3 first) {
    Neighbours result = Neighbours(uvec4(NO_ROW), uvec2(0), ivec2(0));
    UNROLLED(face, 6) {
        ivec3 way = face_direction(face), next = first + (face < 2 ? BRICK : 1) * way;
        bool exists = within(next, lattice.size), is_inner = next >> 2 == first >> 2;
        uint row = 0;
        if (exists && !is_inner) row = field.at[row_of(lattice, next)];
        if (face < 2) {
            result.ends[face] = byte_in(row, face == 0 ? BRICK - 1 : 0);
        } else {
            uint lane = gl_LocalInvocationID.x;
            result.lanes[face - 2] = !exists    ? lane
                                     : is_inner ? lane + way.y + BRICK * way.z
                                                : NO_ROW;
            result.others += widened(row);
        }
    }
    return result;
}

// There and back along a row that starts at `start`. `beside` sums the four rows beside it.
uint swept(uint row, int start, ivec2 ends, uvec2 beside, uint speed_row, bool grows) {
    int v[BRICK + 2] = {ends.x, 0, 0, 0, 0, ends.y};
    UNROLLED(x, BRICK) v[x + 1] = byte_in(row, x);
    UNROLLED(i, 2 * BRICK - 1) {
        int x = i < BRICK ? i : 2 * BRICK - 2 - i, own = v[x + 1];
        int sum = int(beside[x & 1] >> 16 * (x >> 1) & 0xffff);
        sum += (start + x > 0 ? v[x] : own) + (start + x + 1 < lattice.size.x ? v[x + 2] : own);
        v[x + 1] = relaxed(own, sum, speed_in(speed_row, x), grows);
    }
    return uint(v[1] | v[2] << 8 | v[3] << 16) | uint(v[4]) << 24;
}

void main() {
    begin_step();
    uint lane = gl_LocalInvocationID.x, row = lane % ROWS, slot = lane / ROWS;
    uint entry = linear_index() / ROWS, before = 0, speed_row = 0;
    bool is_listed = entry < state.it.step.count, grows = state.it.phase == GROWING;
    ivec3 brick = ivec3(0);
    if (is_listed) brick = listed_brick(entry);
    ivec3 first = brick + row_offset(row);
    bool relaxes = is_listed && has_turn(brick);
    Neighbours neighbours = Neighbours(uvec4(NO_ROW), uvec2(0), ivec2(0));
    if (relaxes) {
        before = field.at[row_of(lattice, first)];
        speed_row = speeds.at[row_of(lattice, first)];
        neighbours = neighbours_of(first);
    }
    rows[0][lane] = before;
    if (lane < 2) rows[lane][NO_ROW] = 0;
    if (lane < MOST_ROUNDS) is_changing[lane] = 0;
    if (row == 0) woken[slot] = relaxes ? 0 : ITSELF;
    barrier();

    uint own = before;
    bool changed = false;
    [[dont_unroll]] for (int pass = 0; pass < MOST_ROUNDS; ++pass) {
        uvec2 beside = neighbours.others;
        UNROLLED(i, 4) beside += widened(rows[pass & 1][neighbours.lanes[i]]);
        uint next = relaxes ? swept(own, first.x, neighbours.ends, beside, speed_row, grows) : own;
        changed = next != own;
        rows[1 - (pass & 1)][lane] = own = next;
        if (changed) is_changing[pass] = 1;
        barrier();
        // The whole workgroup reads the same answer.
        if (is_changing[pass] == 0) break;
    }

    if (own != before) {
        field.at[row_of(lattice, first)] = own;
        uint y = row & 3, z = row >> 2;
        uint faces = faces_along_x(own ^ before) | uint(y == 0) << 2 | uint(y == BRICK - 1) << 3;
        faces |= uint(z == 0) << 4 | uint(z == DEPTH - 1) << 5;
        atomicOr(woken[slot], changed ? faces | ITSELF : faces);
    }
    barrier();
    if (!is_listed) return;
    if (row == 0) unlist(brick);
    for (int face = int(row); face < 7; face += ROWS)
        if ((woken[slot] >> face & 1) != 0) wake(brick, face);
}
