// Sets the seeds' points inside, and wakes their surroundings. An invocation owns one row of a
// seed's bricks.
#include "segmentation/field.glsl"
#include "segmentation/overlay.glsl"
#include "segmentation/seeds.glsl"
layout(local_size_x = LIST_GROUP_SIZE) in;

PARAMETERS {
    SeedBoxes seeds;
    Uints mask;
    Uints barrier;
    Uints region;
    Uints speeds;
    Uints field;
    Uints inside;
    Uints woken;
    Uints list;  // of bricks for an even step, or of woken words
    Uints brick_flags;
    Uints touched;
    FrontStatePointer state;
    Lattice lattice;
    Overlay fences[2];
    Overlay mask_overlay;
};

// A sphere stops at a fence. A click also stops where the front could not pass.
bool stops(SeedBox seed, ivec3 point) {
    if (seed.kind != CLICK) return is_fenced(barrier, region, fences, voxel_of(lattice, point));
    int speed = speed_in(speeds.at[row_of(lattice, point)], point.x & 3);
    return speed == BLOCKED || (speed < 0 && point != seed.centre);
}

// Walks from a seed's centre to a point through faces, so that no seed reaches over a wall.
bool reaches(SeedBox seed, ivec3 point) {
    bool walks =
        seed.kind == CLICK || (seed.kind == SPHERE && fences[0].size.x + fences[1].size.x > 0);
    ivec3 from = walks ? seed.centre : point, way = abs(point - from), gone = ivec3(0);
    while (!stops(seed, from + sign(point - from) * gone)) {
        if (gone == way) return true;
        vec3 next = (vec3(gone) + 0.5) / max(vec3(way), 1e-3);
        gone += next.x <= min(next.y, next.z) ? ivec3(1, 0, 0)
                : next.y <= next.z            ? ivec3(0, 1, 0)
                                              : ivec3(0, 0, 1);
    }
    return false;
}

void main() {
    SeedBox seed = seeds.at[gl_WorkGroupID.y];
    uvec2 own = brick_and_row(lattice, seed_item());
    if (own.x >= seed.brick_count) return;
    ivec3 brick = brick_in_box(seed, own.x), first = brick + row_offset(own.y);
    uint row = 0;
    [[dont_unroll]] for (int x = 0; x < BRICK; ++x) {
        ivec3 point = first + ivec3(x, 0, 0);
        bool chosen = seed.kind == MASK
                          ? overlay_at(mask, mask_overlay, voxel_of(lattice, point), 0.0) != 0.0
                          : in_sphere(lattice, seed, point);
        if (!chosen || !within(point, lattice.size) || !reaches(seed, point)) continue;
        row |= uint(FILLED) << 8 * x;
        if (!LEVEL_SET) continue;
        atomicOr(field.at[flatten(point, lattice.size)], state_of(1.0, 0));
        atomicOr(inside.at[word_of(lattice, point)], 1u << (point.x & 31));
        wake_around(state, woken, list, lattice, point);
    }
    if (row == 0) return;
    uint flags = touch(state, brick_flags, touched, lattice, brick, PLANTED);
    if (LEVEL_SET) return;
    atomicOr(field.at[row_of(lattice, first)], row);
    // The first row to be planted wakes the brick, and those at its six faces.
    for (int face = (flags & PLANTED) == 0 ? 6 : -1; face >= 0; --face) {
        ivec3 point = brick + BRICK * face_direction(face);
        if (within(point, lattice.size)) wake_brick(state, brick_flags, list, 0, lattice, point);
    }
}
