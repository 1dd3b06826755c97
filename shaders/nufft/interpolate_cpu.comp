// Interpolates the grid at the samples. An invocation owns one sample, and reads the grid itself.
#include "nufft/interpolate.glsl"
layout(local_size_x = 128) in;

vec2 cell_at(ivec3 first, ivec3 tap, uint channel, int offset) {
    return floats_of(read_cell(first + tap, channel + offset));
}

void main() {
    // The channel varies fastest, so that workgroups that read the same samples run together.
    uint group = group_index() / channel_groups;
    uint own = group * gl_WorkGroupSize.x + gl_LocalInvocationID.x;
    if (own < count) interpolate(own, (group_index() - group * channel_groups) * CHANNELS);
}
