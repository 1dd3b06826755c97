// Spreads samples onto the grid. An invocation owns the sums of one part of one brick.
const int BRICK = 4;
#include "nufft/spread.glsl"
layout(local_size_x = 32) in;

// Samples in each round of the loop. Lavapipe loads and stores every sum once a round.
const int AT_ONCE = 4;

// A workgroup's bricks are close together, so that they have about as many samples each.
// Mesa misreads a choice between whole vectors by a specialisation constant.
const ivec3 GROUP_BRICKS = ivec3(DIMENSIONS == 3 ? 4 : 8, 4, DIMENSIONS - 1);

ivec3 brick_in_group(int lane) {
    if (DIMENSIONS == 2) return ivec3((lane & 3) | (lane >> 2 & 4), lane >> 2 & 3, 0);
    return ivec3((lane & 1) | (lane >> 2 & 2), (lane >> 1 & 1) | (lane >> 3 & 2), lane >> 2 & 1);
}

// The interpolator, out of the loop: lavapipe checks bounds at each load from the uniform block.
Interpolator loaded;

void load_interpolator() {
    UNROLLED(axis, DIMENSIONS)
        UNROLLED(tap, (TAPS + 1) / 2)
            UNROLLED(power, TAPS + 1)
                loaded.coefficients[axis][tap][power] = interpolator.coefficients[axis][tap][power];
}

// A sample's weights on a brick's four cells along one axis.
vec4 brick_weights(int axis, uint position, int brick_start) {
    float weights[MOST_TAPS];
    TAP_WEIGHTS(loaded, axis, position, weights);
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

vec4 real[LAYERS][BRICK], imaginary[LAYERS][BRICK];

void add_sample(uvec3 sorted, vec2 weighted[CHANNELS], float factor, ivec3 brick_start) {
    vec4 along_x = brick_weights(0, sorted.x, brick_start.x);
    vec4 along_y = brick_weights(1, sorted.y, brick_start.y);
    vec4 along_z = DIMENSIONS == 3 ? brick_weights(2, sorted.z, brick_start.z) : vec4(1.0);
    UNROLLED(c, CHANNELS) {
        vec2 value = factor * weighted[c];
        vec4 row_real = value.x * along_x, row_imaginary = value.y * along_x;
        UNROLLED(z, BRICK_DEPTH)
            UNROLLED(y, BRICK) {
                // Lavapipe fuses a product and a sum only where it is asked to.
                vec4 weight = vec4(along_y[y] * along_z[z]);
                int layer = c * BRICK_DEPTH + z;
                real[layer][y] = fma(weight, row_real, real[layer][y]);
                imaginary[layer][y] = fma(weight, row_imaginary, imaginary[layer][y]);
            }
    }
}

// Runs that one loop goes through, so that fewer rounds are partly empty or wait for other bricks.
const int JOINED_RUNS = ROWS <= 4 ? ROWS : BINS_ACROSS;

// Adds one in `parts` of the samples in some runs.
void add_runs(ivec3 brick, int first_run, uint part, uint parts, uint channel) {
    // Where each run ends when they are laid end to end, and the way from there to its samples.
    uint ends[JOINED_RUNS], skips[JOINED_RUNS], total = 0;
    UNROLLED(run, JOINED_RUNS) {
        uvec2 range =
            samples_in_run(bin_starts, grid_size, brick, first_run % ROWS + run, first_run >= ROWS);
        skips[run] = range.x - total;
        ends[run] = total += range.y - range.x;
    }
    for (uint next = part; next < total; next += AT_ONCE * parts) {
        // All loads come first, so that their cache misses overlap.
        uvec4 sorted[AT_ONCE];
        vec2 weighted[AT_ONCE][CHANNELS];
        UNROLLED(turn, AT_ONCE) {
            uint i = next + turn * parts < total ? next + turn * parts : next, skip = skips[0];
            UNROLLED(run, JOINED_RUNS - 1) skip = i >= ends[run] ? skips[run + 1] : skip;
            sorted[turn] = sorted_sample(i + skip);
        }
        UNROLLED(turn, AT_ONCE) read_values(sorted[turn].w, channel, weighted[turn]);
        UNROLLED(turn, AT_ONCE)
            add_sample(sorted[turn].xyz, weighted[turn], float(next + turn * parts < total),
                       BRICK * brick);
    }
}

void main() {
    // The channel varies fastest, so that workgroups that read the same samples run together.
    uint group = group_index() / channel_groups, lane = gl_LocalInvocationID.x;
    uint channel = (group_index() - group * channel_groups) * CHANNELS;
    uint number = group * gl_WorkGroupSize.x + lane;
    // One dispatch makes the first part of every brick, and another the later parts, for which
    // `grids` points at the slots.
    if (slot_count == 0) {
        ivec3 bricks = bricks_of(grid_size), groups = (bricks + GROUP_BRICKS - 1) / GROUP_BRICKS;
        ivec3 brick = unflatten(group, groups) * GROUP_BRICKS + brick_in_group(int(lane));
        if (!within(brick, bricks)) return;
        number = flatten(brick, bricks);
    } else if (number >= slot_count) {
        return;
    }
    Part part;
    find_part(number, slot_count, slot_owners, parts_of_brick, grid_size, part);

    load_interpolator();
    UNROLLED(layer, LAYERS)
        UNROLLED(y, BRICK) real[layer][y] = imaginary[layer][y] = vec4(0.0);

    for (int run = 0; run < runs_of(part.brick); run += JOINED_RUNS)
        add_runs(part.brick, run, part.index, part.count, channel);

    Target target = target_of(part, number, channel);
    UNROLLED(layer, LAYERS)
        UNROLLED(y, BRICK)
            UNROLLED(x, BRICK)
                store_sum(grids, target, x, y, layer,
                          vec2(real[layer][y][x], imaginary[layer][y][x]));
}
