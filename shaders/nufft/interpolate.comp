// Interpolates the grid at the samples, with the Kronecker product of each axis's weights. An
// invocation owns one sample, for CHANNELS grids that share the weights.
#include "common/pairs.glsl"
#include "nufft/samples.glsl"
LINE_GROUP;
layout(constant_id = 3) const int CHANNELS = 1;
layout(constant_id = 4) const bool WEIGHTED = false;

PARAMETERS {
    Pairs xy;
    Pairs z_index;
    Pairs grids;
    Floats sample_weights;
    Vec2s values;
    ivec3 grid_size;
    uint count;
    uint channel_groups;
    Interpolator interpolator;
};

int wrap(int cell, int size) {
    return cell < size ? cell : cell - size;
}

void main() {
    uint group = group_index() / channel_groups;
    int channel = int(group_index() - group * channel_groups) * CHANNELS;
    uint own = group * gl_WorkGroupSize.x + gl_LocalInvocationID.x;
    if (own >= count) return;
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
            int slice = (channel + c) * grid_size.z + wrap(first.z + z, grid_size.z);
            vec2 in_slice = vec2(0.0);
            UNROLLED(y, TAPS) {
                int row = flatten(ivec3(0, wrap(first.y + y, grid_size.y), slice), grid_size);
                vec2 in_row = vec2(0.0);
                UNROLLED(x, TAPS)
                    in_row +=
                        along_x[x] * floats_of(grids.at[row + wrap(first.x + x, grid_size.x)]);
                in_slice += along_y[y] * in_row;
            }
            sums[c] += DIMENSIONS == 3 ? along_z[0] * in_slice : in_slice;
        }
        if (DIMENSIONS == 3)
            UNROLLED(i, TAPS - 1) along_z[i] = along_z[i + 1];
    }
    float weight = WEIGHTED ? sample_weights.at[sorted.w] : 1.0;
    UNROLLED(c, CHANNELS) values.at[(channel + c) * count + sorted.w] = weight * sums[c];
}
