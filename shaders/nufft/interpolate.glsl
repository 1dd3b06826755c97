// Interpolates the grid at the samples, with the Kronecker product of each axis's weights, for
// CHANNELS grids that share the weights.
#include "common/pairs.glsl"
#include "nufft/samples.glsl"
layout(constant_id = 3) const int CHANNELS = 1;
layout(constant_id = 4) const bool WEIGHTED = false;

PARAMETERS {
    Pairs xy;
    Pairs z_index;
    Pairs grids;
    Floats sample_weights;
    Pairs values;
    Uints bin_starts;  // this and the next three serve a shader that goes brick by brick
    Uints parts_of_brick;
    Uvec2s slot_owners;
    uint slot_count;
    ivec3 grid_size;
    uint count;
    uint channel_groups;
    Interpolator interpolator;
};

// A cell of one grid, which may be up to one period past its edge.
Pair read_cell(ivec3 cell, uint channel) {
    UNROLLED(axis, DIMENSIONS) cell[axis] -= cell[axis] < grid_size[axis] ? 0 : grid_size[axis];
    cell.z = int(channel) * grid_size.z + (DIMENSIONS == 3 ? cell.z : 0);
    return grids.at[flatten(cell, grid_size)];
}

// The cell at `tap` from a sample's first, in the grid that is `offset` after `channel`'s. The
// including shader defines it.
vec2 cell_at(ivec3 first, ivec3 tap, uint channel, int offset);

// Sets the values of one sorted sample.
void interpolate(uint own, uint channel) {
    uvec4 sorted = uvec4(bits_of(xy.at[own]), bits_of(z_index.at[own]));
    ivec3 first = first_cell(sorted.xyz);
    float along_x[MOST_TAPS], along_y[MOST_TAPS], along_z[MOST_TAPS];
    TAP_WEIGHTS(interpolator, 0, sorted.x, along_x);
    TAP_WEIGHTS(interpolator, 1, sorted.y, along_y);
    if (DIMENSIONS == 3) TAP_WEIGHTS(interpolator, 2, sorted.z, along_z);

    vec2 sums[CHANNELS];
    UNROLLED(c, CHANNELS) sums[c] = vec2(0.0);
    // The slices are a loop, with the weights moved along, to keep the code small.
    [[dont_unroll]] for (int z = 0; z < (DIMENSIONS == 3 ? TAPS : 1); ++z) {
        UNROLLED(c, CHANNELS) {
            vec2 in_slice = vec2(0.0);
            UNROLLED(y, TAPS) {
                vec2 in_row = vec2(0.0);
                UNROLLED(x, TAPS)
                    in_row =
                        fma(vec2(along_x[x]), cell_at(first, ivec3(x, y, z), channel, c), in_row);
                in_slice = fma(vec2(along_y[y]), in_row, in_slice);
            }
            sums[c] += DIMENSIONS == 3 ? along_z[0] * in_slice : in_slice;
        }
        if (DIMENSIONS == 3)
            UNROLLED(i, TAPS - 1) along_z[i] = along_z[i + 1];
    }
    float weight = WEIGHTED ? sample_weights.at[sorted.w] : 1.0;
    UNROLLED(c, CHANNELS) values.at[(channel + c) * count + sorted.w] = to_pair(weight * sums[c]);
}
