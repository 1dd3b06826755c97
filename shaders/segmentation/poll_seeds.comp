// Picks finite voxels in and around the seeds, for a window to be estimated from. Each falls in a
// slot by its hash, and the least scrambled index wins, so the order cannot matter. The second pass
// replaces the indices with intensities. An invocation owns one row of a brick, or one slot.
#include "common/random.glsl"
#include "segmentation/overlay.glsl"
#include "segmentation/seeds.glsl"
layout(local_size_x = 64) in;

PARAMETERS {
    SeedBoxes seeds;
    Uints image;
    Uints mask;
    Uints slots;  // all ones while empty, which is a NaN
    Lattice lattice;
    Overlay mask_overlay;
    uint voxel_type;
    uint slot_count;
    uint reads;
    uint stride;  // one in this many of each seed's bricks is looked at
};

// Their product is 1, modulo 2³².
const uint SCRAMBLE = 0x9e3779b1u, UNSCRAMBLE = 0x0e8b2f51u;

void main() {
    if (reads != 0) {
        uint i = linear_index();
        if (i < slot_count && slots.at[i] != ~0u)
            slots.at[i] = floatBitsToUint(voxel(image, voxel_type, int(slots.at[i] * UNSCRAMBLE)));
        return;
    }
    SeedBox seed = seeds.at[gl_WorkGroupID.y];
    uvec2 own = brick_and_row(lattice, seed_item());
    // A fixed choice in each stride would fall on the same few planes of the box.
    float draw = random3(own.x + flatten(seed.centre, lattice.size)).x;
    uint brick = own.x * stride + uint(draw * float(stride));
    if (brick >= seed.brick_count) return;
    ivec3 first = brick_in_box(seed, brick) + row_offset(own.y);
    [[dont_unroll]] for (int x = 0; x < BRICK; ++x) {
        ivec3 point = first + ivec3(x, 0, 0), index = voxel_of(lattice, point);
        bool chosen = seed.kind == MASK ? overlay_at(mask, mask_overlay, index, 0.0) != 0.0
                                        : in_sphere(lattice, seed, point);
        if (!chosen || !within(point, lattice.size)) continue;
        uint flat_index = flatten(index, lattice.image_size), scrambled = flat_index * SCRAMBLE;
        uint slot = uint(random3(flat_index).x * float(slot_count));
        // Most lose, and need no atomic to learn it.
        if (scrambled < slots.at[slot] && is_finite(voxel(image, voxel_type, int(flat_index))))
            atomicMin(slots.at[slot], scrambled);
    }
}
