// The tiles of the oversampled grid.
//
// Samples are sorted by the bin that holds their first tap. A brick is 4×4×4 cells, or 4×4 in 2D,
// and is reached by the samples of a few rows of bins.
const int BRICK = 4;
const int BRICK_DEPTH = DIMENSIONS == 3 ? BRICK : 1;
const int BRICK_CELLS = BRICK * BRICK * BRICK_DEPTH;

layout(constant_id = 2) const int BIN = 4;
// How many bins before a brick can reach into it, and how many do with its own.
const int BINS_BEFORE = (TAPS - 1 + BIN - 1) / BIN;
const int BINS_ACROSS = BINS_BEFORE + BRICK / BIN;
const int RUNS = 2 * BINS_ACROSS * (DIMENSIONS == 3 ? BINS_ACROSS : 1);

ivec3 bins_of(ivec3 grid_size) {
    return max(grid_size / BIN, 1);
}

ivec3 bricks_of(ivec3 grid_size) {
    return max(grid_size / BRICK, 1);
}

// The range of sorted samples in one run of bins. The first half of the runs are the rows. The
// second half is the part of each row that wraps around the grid's edge, which few bricks have.
uvec2 samples_in_run(Uints bin_starts, ivec3 grid_size, ivec3 brick, int run) {
    ivec3 bins = bins_of(grid_size), first = brick * (BRICK / BIN) - BINS_BEFORE;
    int row = run % (RUNS / 2);
    ivec2 yz =
        first.yz + ivec2(row % BINS_ACROSS, DIMENSIONS == 3 ? row / BINS_ACROSS : BINS_BEFORE);
    yz += bins.yz & (yz >> 31);
    ivec2 x =
        run < RUNS / 2 ? ivec2(max(first.x, 0), first.x + BINS_ACROSS) : bins.x + ivec2(first.x, 0);
    int row_start = flatten(ivec3(0, yz), bins);
    return uvec2(bin_starts.at[row_start + x.x], bin_starts.at[row_start + x.y]);
}

int runs_of(ivec3 brick) {
    return brick.x * (BRICK / BIN) < BINS_BEFORE ? RUNS : RUNS / 2;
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
