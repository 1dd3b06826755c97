// Adds the later parts of crowded bricks to the grids. An invocation owns one cell of one grid.
layout(constant_id = 3) const int BRICK = 4;
#include "nufft/bricks.glsl"
layout(local_size_x = 64) in;

PARAMETERS {
    CrowdedBricks crowded;
    Uints parts_of_brick;
    Vec2s slots;
    Vec2s grids;
    ivec3 grid_size;
    uint crowded_count;
    uint channels;
};

void main() {
    uint slot_size = channels * BRICK_CELLS, which = linear_index() / slot_size;
    if (which >= crowded_count) return;
    uint in_slot = linear_index() - which * slot_size;
    CrowdedBrick own = crowded.at[which];
    ivec3 cell = BRICK * unflatten(own.brick, bricks_of(grid_size));
    cell += unflatten(in_slot % BRICK_CELLS, ivec3(BRICK));
    if (!within(cell, grid_size)) return;
    cell.z += int(in_slot / BRICK_CELLS) * grid_size.z;

    // Kahan's sum, as the centre of k-space can have thousands of parts.
    precise vec2 sum = grids.at[flatten(cell, grid_size)], lost = vec2(0.0);
    uint end = own.first_slot + parts_of_brick.at[own.brick] - 1;
    for (uint slot = own.first_slot; slot < end; ++slot) {
        precise vec2 term = slots.at[slot * slot_size + in_slot] - lost, next = sum + term;
        lost = (next - sum) - term;
        sum = next;
    }
    grids.at[flatten(cell, grid_size)] = sum;
}
