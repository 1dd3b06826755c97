// Flags the seeds in whose sphere anything is still inside. An invocation owns one row of a brick.
#include "segmentation/field.glsl"
#include "segmentation/seeds.glsl"
layout(local_size_x = LIST_GROUP_SIZE) in;

PARAMETERS {
    SeedBoxes seeds;
    Uints field;
    Uints survived;
    Lattice lattice;
};

void main() {
    SeedBox seed = seeds.at[gl_WorkGroupID.y];
    uvec2 own = brick_and_row(lattice, seed_item());
    if (own.x >= seed.brick_count) return;
    ivec3 first = brick_in_box(seed, own.x) + row_offset(own.y);
    bool found = false;
    [[dont_unroll]] for (int x = 0; x < BRICK && !found; ++x) {
        ivec3 point = first + ivec3(x, 0, 0);
        found = within(point, lattice.size) && in_sphere(lattice, seed, point) &&
                field_at(field, lattice, point) > 0.0;
    }
    if (found) atomicOr(survived.at[gl_WorkGroupID.y], 1);
}
