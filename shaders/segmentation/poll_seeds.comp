// Picks voxels in and around the seeds, for a window to be estimated from. Each falls in a slot by
// its hash, and the least scrambled index wins, so the order cannot matter. The second pass
// replaces the indices with intensities. An invocation owns one brick of one seed, or one slot.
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
};

// Their product is 1, modulo 2³².
const uint SCRAMBLE = 0x9e3779b1u, UNSCRAMBLE = 0x0e8b2f51u;

void main() {
    if (reads != 0) {
        FOR_EACH(i, slot_count) {
            if (slots.at[i] != ~0u)
                slots.at[i] =
                    floatBitsToUint(voxel(image, voxel_type, int(slots.at[i] * UNSCRAMBLE)));
        }
        return;
    }
    SeedBox seed = seeds.at[gl_WorkGroupID.y];
    FOR_EACH(i, seed.brick_count) {
        ivec3 first = brick_in_box(seed, i);
        for (int cell = 0; cell < BRICK * BRICK * lattice.brick_depth; ++cell) {
            ivec3 point = first + ivec3(cell & 3, cell >> 2 & 3, cell >> 4),
                  index = voxel_of(lattice, point);
            bool chosen = seed.kind == MASK ? overlay_at(mask, mask_overlay, index, 0.0) != 0.0
                                            : in_sphere(lattice, seed, point);
            uint flat_index = flatten(index, lattice.image_size);
            vec3 draw = random3(flat_index);
            if (chosen && within(point, lattice.size))
                atomicMin(slots.at[uint(draw.x * float(slot_count))], flat_index * SCRAMBLE);
        }
    }
}
