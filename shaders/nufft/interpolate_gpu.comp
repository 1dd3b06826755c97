// Interpolates the grid at the samples. A workgroup owns one part of one brick: it copies the cells
// that the brick's samples reach to shared memory, and an invocation then takes a sample at a time.
const int BRICK = 8;
#include "nufft/bricks.glsl"
#include "nufft/interpolate.glsl"
TEAM_GROUP;

// A wide interpolator takes the brick in two or four blocks, so that a tile stays within 16 KB.
const int BLOCK_HEIGHT = DIMENSIONS == 3 && TAPS > 7 ? BRICK / 2 : BRICK;
const int BLOCK_DEPTH = DIMENSIONS == 3 && TAPS > 5 ? BRICK / 2 : BRICK_DEPTH;
const int BLOCKS_UP = BRICK / BLOCK_HEIGHT, BLOCKS = BLOCKS_UP * (BRICK_DEPTH / BLOCK_DEPTH);
const int ROWS_UP = BLOCK_HEIGHT / BIN;
const int BLOCK_ROWS = ROWS_UP * (DIMENSIONS == 3 ? BLOCK_DEPTH / BIN : 1);

// A tile is a block with the cells that its samples reach beyond it. In 2D its layers are channels.
const int TILE_WIDTH = BRICK + TAPS - 1, TILE_HEIGHT = BLOCK_HEIGHT + TAPS - 1;
const int TILE_LAYERS = DIMENSIONS == 3 ? BLOCK_DEPTH + TAPS - 1 : CHANNELS;
const int TILE_CELLS = TILE_WIDTH * TILE_HEIGHT * TILE_LAYERS;
// Loads that an invocation has under way at once, to hide their latency.
const int AT_ONCE = 4;
// A part's samples are whole warps.
const uint WARP = 32;

shared Pair tile[TILE_CELLS];
ivec3 corner;

vec2 cell_at(ivec3 first, ivec3 tap, uint channel, int offset) {
    ivec3 size = ivec3(TILE_WIDTH, TILE_HEIGHT, TILE_LAYERS);
    return floats_of(
        tile[flatten(first - corner, size) + flatten(tap + ivec3(0, 0, offset), size)]);
}

void load_tile(uint channel) {
    uint lanes = gl_WorkGroupSize.x;
    for (uint first = gl_LocalInvocationID.x; first < TILE_CELLS; first += AT_ONCE * lanes) {
        Pair cells[AT_ONCE];
        UNROLLED(i, AT_ONCE) {
            ivec3 cell = unflatten(min(first + i * lanes, TILE_CELLS - 1),
                                   ivec3(TILE_WIDTH, TILE_HEIGHT, TILE_LAYERS));
            cells[i] = read_cell(corner + cell, channel + (DIMENSIONS == 3 ? 0 : cell.z));
        }
        UNROLLED(i, AT_ONCE)
            if (first + i * lanes < TILE_CELLS) tile[first + i * lanes] = cells[i];
    }
}

void main() {
    // The channel varies fastest, so that workgroups that read the same samples run together.
    uint number = group_index() / channel_groups;
    uint channel = (group_index() - number * channel_groups) * CHANNELS;
    Part part;
    if (!find_part(number, slot_count, slot_owners, parts_of_brick, grid_size, part)) return;

    [[dont_unroll]] for (int block = 0; block < BLOCKS; ++block) {
        corner = BRICK * part.brick +
                 ivec3(0, block % BLOCKS_UP * BLOCK_HEIGHT, block / BLOCKS_UP * BLOCK_DEPTH);
        // Where each row ends when they are laid end to end, and the way from there to its samples.
        uint ends[BLOCK_ROWS], skips[BLOCK_ROWS], total = 0;
        ivec3 bin = corner / BIN;
        UNROLLED(row, BLOCK_ROWS) {
            uvec2 range =
                samples_in_bins(bin_starts, bins_of(grid_size), bin.x + ivec2(0, BRICK / BIN),
                                bin.yz + ivec2(row % ROWS_UP, row / ROWS_UP));
            skips[row] = range.x - total;
            ends[row] = total += range.y - range.x;
        }
        // The whole workgroup has the same share, so all reach the barriers or none.
        uvec2 share = share_of(part, total, WARP);
        if (share.x < share.y) {
            if (block > 0) barrier();
            load_tile(channel);
            barrier();
            for (uint i = share.x + gl_LocalInvocationID.x; i < share.y; i += gl_WorkGroupSize.x) {
                uint skip = skips[0];
                UNROLLED(row, BLOCK_ROWS - 1) skip = i >= ends[row] ? skips[row + 1] : skip;
                interpolate(i + skip, channel);
            }
        }
    }
}
