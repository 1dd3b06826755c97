// Spreads samples onto the grid, with no atomics and no clearing. An invocation owns the sums of
// one part of one brick, in registers, for CHANNELS grids that share the weights.
#include "common/pairs.glsl"
#include "nufft/samples.glsl"
#include "nufft/bricks.glsl"
layout(local_size_x = 32) in;
layout(constant_id = 3) const int CHANNELS = 1;
layout(constant_id = 4) const bool WEIGHTED = false;
// Samples in each round of the loop. Lavapipe loads and stores every sum once a round.
layout(constant_id = 5) const int AT_ONCE = 2;

PARAMETERS {
    Pairs xy;
    Pairs z_index;
    Uints bin_starts;
    Uints parts_of_brick;
    Uvec2s slot_owners;
    Pairs values;
    Floats sample_weights;
    Pairs target;  // the grids, or the slots
    ivec3 grid_size;
    uint slots;  // 0 to make the first part of every brick
    uint count;
    uint channel_groups;
    Interpolator interpolator;
};

// A workgroup's bricks are close together, so that they have about as many samples each.
// Mesa misreads a choice between whole vectors by a specialisation constant.
const ivec3 GROUP_BRICKS = ivec3(DIMENSIONS == 3 ? 4 : 8, 4, DIMENSIONS - 1);

ivec3 brick_in_group(int lane) {
    if (DIMENSIONS == 2) return ivec3((lane & 3) | (lane >> 2 & 4), lane >> 2 & 3, 0);
    return ivec3((lane & 1) | (lane >> 2 & 2), (lane >> 1 & 1) | (lane >> 3 & 2), lane >> 2 & 1);
}

// A sample's weights on a brick's four cells along one axis.
vec4 brick_weights(int axis, uint position, int brick_start) {
    float weights[MOST_TAPS];
    TAP_WEIGHTS(interpolator, axis, position, weights);
    int shift = brick_start + BRICK - 1 - int(position >> FRACTION_BITS);
    shift += grid_size[axis] & (shift >> 31);
    // Shifts the padded taps by one bit of `shift` at a time: a varying index would spill them.
    float padded[BRICK + 15];
    UNROLLED(i, BRICK + 15) padded[i] = 0.0;
    UNROLLED(i, TAPS) padded[BRICK - 1 + i] = weights[i];
    UNROLLED(stage, 4) {
        int bit = 8 >> stage;
        if (bit >= BINS_ACROSS * BIN) continue;
        bool moves = (shift & bit) != 0;
        UNROLLED(i, BRICK + 7)
            if (i < BRICK + bit - 1) padded[i] = moves ? padded[i + bit] : padded[i];
    }
    return vec4(padded[0], padded[1], padded[2], padded[3]);
}

// A layer is one slice of a brick in 3D, and one channel's brick in 2D.
const int LAYERS = BRICK_DEPTH * CHANNELS;
vec4 real[LAYERS][BRICK], imaginary[LAYERS][BRICK];

void add_sample(uint i, float factor, ivec3 brick_start, uint channel) {
    uvec4 sorted = uvec4(bits_of(xy.at[i]), bits_of(z_index.at[i]));
    if (WEIGHTED) factor *= sample_weights.at[sorted.w];
    vec4 along_x = brick_weights(0, sorted.x, brick_start.x);
    vec4 along_y = brick_weights(1, sorted.y, brick_start.y);
    vec4 along_z = DIMENSIONS == 3 ? brick_weights(2, sorted.z, brick_start.z) : vec4(1.0);
    UNROLLED(c, CHANNELS) {
        vec2 value = factor * floats_of(values.at[(channel + c) * count + sorted.w]);
        vec4 row_real = value.x * along_x, row_imaginary = value.y * along_x;
        UNROLLED(z, BRICK_DEPTH)
            UNROLLED(y, BRICK) {
                float weight = along_y[y] * along_z[z];
                real[c * BRICK_DEPTH + z][y] += weight * row_real;
                imaginary[c * BRICK_DEPTH + z][y] += weight * row_imaginary;
            }
    }
}

// Runs that one loop goes through, so that fewer rounds are partly empty or wait for other bricks.
const int JOINED_RUNS = RUNS <= 8 ? RUNS / 2 : BINS_ACROSS;

// Adds one in `parts` of the samples in some runs.
void add_runs(ivec3 brick, int first_run, uint part, uint parts, uint channel) {
    // Where each run ends when they are laid end to end, and the way from there to its samples.
    uint ends[JOINED_RUNS], skips[JOINED_RUNS], total = 0;
    UNROLLED(run, JOINED_RUNS) {
        uvec2 range = samples_in_run(bin_starts, grid_size, brick, first_run + run);
        skips[run] = range.x - total;
        ends[run] = total += range.y - range.x;
    }
    for (uint next = part; next < total; next += AT_ONCE * parts) {
        UNROLLED(turn, AT_ONCE) {
            bool exists = next + turn * parts < total;
            uint i = exists ? next + turn * parts : next, skip = skips[0];
            UNROLLED(run, JOINED_RUNS - 1) skip = i >= ends[run] ? skips[run + 1] : skip;
            add_sample(i + skip, float(exists), BRICK * brick, channel);
        }
    }
}

void main() {
    // The channel varies fastest, so that workgroups that read the same samples run together.
    uint group = group_index() / channel_groups;
    uint channel = (group_index() - group * channel_groups) * CHANNELS;
    uint slot = group * gl_WorkGroupSize.x + gl_LocalInvocationID.x, part = 0;
    ivec3 bricks = bricks_of(grid_size), brick;
    if (slots == 0) {
        ivec3 groups = (bricks + GROUP_BRICKS - 1) / GROUP_BRICKS;
        brick =
            unflatten(group, groups) * GROUP_BRICKS + brick_in_group(int(gl_LocalInvocationID.x));
        if (!within(brick, bricks)) return;
    } else {
        if (slot >= slots) return;
        uvec2 owner = slot_owners.at[slot];
        brick = unflatten(owner.x, bricks);
        part = owner.y;
    }
    uint parts = parts_of_brick.at[flatten(brick, bricks)];

    UNROLLED(layer, LAYERS)
        UNROLLED(y, BRICK) real[layer][y] = imaginary[layer][y] = vec4(0.0);

    for (int run = 0; run < runs_of(brick); run += JOINED_RUNS)
        add_runs(brick, run, part, parts, channel);

    // A slot is laid out like a grid of one brick.
    ivec3 size = slots == 0 ? grid_size : ivec3(BRICK, BRICK, BRICK_DEPTH);
    uint volume = size.x * size.y * size.z;
    uint first =
        slots == 0 ? flatten(BRICK * brick, size) : slot * channel_groups * CHANNELS * volume;
    UNROLLED(layer, LAYERS)
        UNROLLED(y, BRICK) {
            uint row = first + (channel + layer / BRICK_DEPTH) * volume +
                       flatten(ivec3(0, y, layer % BRICK_DEPTH), size);
            UNROLLED(x, BRICK)
                target.at[row + x] = to_pair(vec2(real[layer][y][x], imaginary[layer][y][x]));
        }
}
