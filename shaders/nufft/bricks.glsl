// The tiles of the oversampled grid.
//
// A brick is a cube of BRICK cells a side, or a square in 2D, and is reached by the samples of a
// few rows of bins. The including shader defines BRICK. The grid's edge may cut the last brick
// short.
#include "nufft/bins.glsl"

const int BRICK_DEPTH = DIMENSIONS == 3 ? BRICK : 1;
const int BRICK_CELLS = BRICK * BRICK * BRICK_DEPTH;

// How many bins before a brick can reach into it, and how many do with its own.
const int BINS_BEFORE = (TAPS - 1 + BIN - 1) / BIN;
const int BINS_ACROSS = BINS_BEFORE + BRICK / BIN;
const int ROWS = BINS_ACROSS * (DIMENSIONS == 3 ? BINS_ACROSS : 1);

ivec3 bricks_of(ivec3 grid_size) {
    return (grid_size + BRICK - 1) / BRICK;
}

// The first bin of one of the rows that reach a brick. It is negative before the grid's edge.
ivec3 first_bin(ivec3 brick, int row) {
    ivec3 offset = ivec3(0, row % BINS_ACROSS, DIMENSIONS == 3 ? row / BINS_ACROSS : BINS_BEFORE);
    return brick * (BRICK / BIN) - BINS_BEFORE + offset;
}

// The range of sorted samples in the bins from `x.x` to before `x.y` of the row at `yz`.
uvec2 samples_in_bins(Uints bin_starts, ivec3 bins, ivec2 x, ivec2 yz) {
    if (BRICK > SIDE_UNIT) {
        if (yz.x >= bins.y || yz.y >= bins.z) return uvec2(0);
        x.y = min(x.y, bins.x);
    }
    int row_start = flatten(ivec3(0, yz), bins);
    return uvec2(bin_starts.at[row_start + x.x], bin_starts.at[row_start + x.y]);
}

// A row is two runs of samples. The second wraps around the grid's edge along x, and is empty for
// most bricks.
uvec2 samples_in_run(Uints bin_starts, ivec3 grid_size, ivec3 brick, int row, bool wrapped) {
    ivec3 bins = bins_of(grid_size), first = first_bin(brick, row);
    ivec2 x = wrapped ? bins.x + ivec2(min(first.x, 0), 0)
                      : ivec2(max(first.x, 0), first.x + BINS_ACROSS);
    return samples_in_bins(bin_starts, bins, x, first.yz + (bins.yz & (first.yz >> 31)));
}

// The runs that can hold samples, if the wrapped ones are counted last.
int runs_of(ivec3 brick) {
    return brick.x * (BRICK / BIN) < BINS_BEFORE ? 2 * ROWS : ROWS;
}

// A brick that many samples reach is summed in parts. The first goes to the grid, and the others
// to consecutive slots, from where `merge` adds them.
struct CrowdedBrick {
    uint brick;
    uint first_slot;
};
ARRAY(CrowdedBricks, CrowdedBrick, 8);

struct Crowding {
    uint bricks;
    uint slots;
};
POINTER(CrowdingPointer, Crowding);

// One of the parts of a brick.
struct Part {
    ivec3 brick;
    uint index;
    uint count;
};

// Numbers all parts: those in slots, which are long and so should start first, and then the first
// of each brick. Returns false past the last.
bool find_part(uint number, uint slots, Uvec2s slot_owners, Uints parts_of_brick, ivec3 grid_size,
               out Part part) {
    ivec3 bricks = bricks_of(grid_size);
    uvec2 owner = uvec2(number - slots, 0);
    if (number < slots) owner = slot_owners.at[number];
    part = Part(unflatten(owner.x, bricks), owner.y, 1);
    if (part.brick.z >= bricks.z) return false;
    part.count = parts_of_brick.at[owner.x];
    return true;
}

// A part's share of `total` samples, in whole batches.
uvec2 share_of(Part part, uint total, uint batch) {
    uint each = (total + part.count * batch - 1) / (part.count * batch) * batch;
    return min(uvec2(part.index, part.index + 1) * each, total);
}
