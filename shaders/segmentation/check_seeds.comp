// Flags the seeds in whose sphere anything is still inside. An invocation owns one brick of one.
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
    if (own_brick() >= seed.brick_count) return;
    ivec3 first = brick_in_box(seed, own_brick());
    bool found = false;
    for (int cell = 0; cell < BRICK * BRICK * lattice.brick_depth && !found; ++cell) {
        ivec3 point = first + ivec3(cell & 3, cell >> 2 & 3, cell >> 4);
        found = within(point, lattice.size) && in_sphere(lattice, seed, point) &&
                field_at(field, lattice, point) > 0.0;
    }
    if (found) atomicOr(survived.at[gl_WorkGroupID.y], 1);
}
