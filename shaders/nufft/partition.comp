// Splits crowded bricks into parts. An invocation owns one brick. Which slots a brick gets varies
// from run to run, but the sums in them do not.
layout(constant_id = 3) const int BRICK = 4;
#include "nufft/bricks.glsl"
layout(local_size_x = 64) in;

PARAMETERS {
    Uints bin_starts;
    Uints parts_of_brick;
    Uvec2s slot_owners;  // (brick, part)
    CrowdedBricks crowded;
    CrowdingPointer crowding;
    ivec3 grid_size;
    uint visits_in_part;
    uint most_parts;
};

void main() {
    ivec3 bricks = bricks_of(grid_size), brick = unflatten(linear_index(), bricks);
    if (brick.z >= bricks.z) return;
    uint visits = 0;
    for (int run = 0; run < runs_of(brick); ++run) {
        uvec2 range = samples_in_run(bin_starts, grid_size, brick, run % ROWS, run >= ROWS);
        visits += range.y - range.x;
    }
    uint parts = clamp((visits + visits_in_part - 1) / visits_in_part, 1, most_parts);
    parts_of_brick.at[linear_index()] = parts;
    if (parts == 1) return;
    uint slot = atomicAdd(crowding.it.slots, parts - 1);
    crowded.at[atomicAdd(crowding.it.bricks, 1)] = CrowdedBrick(linear_index(), slot);
    for (uint part = 1; part < parts; ++part) slot_owners.at[slot++] = uvec2(linear_index(), part);
}
