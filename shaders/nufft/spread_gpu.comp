// Spreads samples onto the grid. A workgroup owns one part of one brick, and an invocation the sums
// of one column along z. Samples come in batches: each invocation puts one sample's weights in
// shared memory, and then all go through the batch.
const int BRICK = 8;
#include "nufft/spread.glsl"
layout(local_size_x = 64) in;
#include "gpu/scan.glsl"

const int BATCH = 64;
// Samples in each round of the loop, whose weights are one 16-byte load.
const int AT_ONCE = 4;
// So that those loads fall in different banks for the cells of an axis.
const int PITCH = BATCH + AT_ONCE;
// The rows of bins at either end along z reach only the nearer half of a column.
const int HALF = BRICK / 2, END_ROWS = HALF / BIN * BINS_ACROSS;
// A power of two that is at least half the runs.
const int FIRST_STEP = 64;

// Where each run ends when they are laid end to end, and the way from there to its samples.
shared uint run_ends[2 * ROWS], run_skips[2 * ROWS];
shared float batch_weights[DIMENSIONS * BRICK * PITCH];
shared vec2 batch_values[CHANNELS * BATCH];

// An invocation lists the two runs of one row.
void list_runs(ivec3 brick) {
    int row = int(gl_LocalInvocationID.x);
    uvec2 ranges[2] = {uvec2(0), uvec2(0)};
    if (row < ROWS)
        UNROLLED(i, 2) ranges[i] = samples_in_run(bin_starts, grid_size, brick, row, i == 1);
    uint total = sum_before(ranges[0].y - ranges[0].x + ranges[1].y - ranges[1].x);
    if (row < ROWS) {
        UNROLLED(i, 2) {
            run_skips[2 * row + i] = ranges[i].x - total;
            run_ends[2 * row + i] = total += ranges[i].y - ranges[i].x;
        }
    }
    barrier();
}

int run_at(uint place) {
    int run = 0;
    [[unroll]] for (int step = FIRST_STEP; step > 0; step /= 2) {
        if (step < 2 * ROWS && place >= run_ends[min(run + step, 2 * ROWS) - 1]) run += step;
    }
    return run;
}

int in_weights(int axis, int cell, int in_batch) {
    return (axis * BRICK + cell) * PITCH + in_batch;
}

// Puts the sample at a place in the runs into the batch, or zeros.
void stage_sample(ivec3 brick, uint place, bool exists, uint channel) {
    int lane = int(gl_LocalInvocationID.x);
    UNROLLED(i, DIMENSIONS * BRICK) batch_weights[i * PITCH + lane] = 0.0;
    vec2 weighted[CHANNELS];
    UNROLLED(c, CHANNELS) weighted[c] = vec2(0.0);
    if (exists) {
        int run = run_at(place);
        uvec4 sorted = sorted_sample(place + run_skips[run]);
        read_values(sorted.w, channel, weighted);
        // The run tells whether the sample comes from across the grid's edge. On a grid of one
        // brick its position would not: it then comes once from each side.
        ivec3 wrapped = ivec3(-(run & 1), first_bin(brick, run / 2).yz >> 31);
        ivec3 first = first_cell(sorted.xyz) - (grid_size & wrapped) - BRICK * brick;
        UNROLLED(axis, DIMENSIONS) {
            float weights[MOST_TAPS];
            TAP_WEIGHTS(interpolator, axis, sorted[axis], weights);
            UNROLLED(i, TAPS) {
                int cell = first[axis] + i;
                if (uint(cell) < BRICK) batch_weights[in_weights(axis, cell, lane)] = weights[i];
            }
        }
    }
    UNROLLED(c, CHANNELS) batch_values[c * BATCH + lane] = weighted[c];
}

// Adds some rounds of the batch to the slices from `first_z` to before `end_z`.
void add_rounds(inout vec2 sums[LAYERS], ivec2 column, int first, int end, int first_z, int end_z) {
    for (int turn = first; turn < end; ++turn) {
        UNROLLED(i, AT_ONCE) {
            int own = turn * AT_ONCE + i;
            float across = batch_weights[in_weights(0, column.x, own)] *
                           batch_weights[in_weights(1, column.y, own)];
            UNROLLED(c, CHANNELS) {
                vec2 term = across * batch_values[c * BATCH + own];
                [[unroll]] for (int z = first_z; z < end_z; ++z) {
                    sums[c * BRICK_DEPTH + z] +=
                        DIMENSIONS == 3 ? batch_weights[in_weights(2, z, own)] * term : term;
                }
            }
        }
    }
}

void main() {
    // The channel varies fastest, so that workgroups that read the same samples run together.
    uint number = group_index() / channel_groups, lane = gl_LocalInvocationID.x;
    uint channel = (group_index() - number * channel_groups) * CHANNELS;
    Part part;
    if (!find_part(number, slot_count, slot_owners, parts_of_brick, grid_size, part)) return;
    list_runs(part.brick);

    ivec2 column = ivec2(lane % BRICK, lane / BRICK);
    vec2 totals[LAYERS];
    UNROLLED(layer, LAYERS) totals[layer] = vec2(0.0);
    uvec2 share = share_of(part, run_ends[2 * ROWS - 1], BATCH);
    for (uint first = share.x; first < share.y; first += BATCH) {
        stage_sample(part.brick, first + lane, first + lane < share.y, channel);
        barrier();
        // A batch is summed apart, so that a long part loses less to rounding.
        vec2 sums[LAYERS];
        UNROLLED(layer, LAYERS) sums[layer] = vec2(0.0);
        int size = int(min(share.y - first, BATCH)), rounds = (size + AT_ONCE - 1) / AT_ONCE;
        if (DIMENSIONS == 3) {
            int lower = clamp(int(run_ends[2 * END_ROWS - 1] - first), 0, size);
            int upper = clamp(int(run_ends[2 * (ROWS - END_ROWS) - 1] - first), 0, size);
            ivec2 both = ivec2(lower, upper + AT_ONCE - 1) / AT_ONCE;
            add_rounds(sums, column, 0, both.x, 0, HALF);
            add_rounds(sums, column, both.x, both.y, 0, BRICK);
            add_rounds(sums, column, both.y, rounds, HALF, BRICK);
        } else {
            add_rounds(sums, column, 0, rounds, 0, 1);
        }
        UNROLLED(layer, LAYERS) totals[layer] += sums[layer];
        barrier();
    }

    Target target = target_of(part, number, channel);
    ivec3 room = grid_size - BRICK * part.brick;
    if (column.x >= room.x || column.y >= room.y) return;
    UNROLLED(layer, LAYERS) {
        if (part.index > 0) {
            store_sum(slots, target, column.x, column.y, layer, totals[layer]);
        } else if (layer % BRICK_DEPTH < room.z) {
            store_sum(grids, target, column.x, column.y, layer, totals[layer]);
        }
    }
}
