// Spreads samples onto the grid, with no atomics and no clearing: each part of each brick is summed
// in registers, for CHANNELS grids that share the weights.
#include "common/pairs.glsl"
#include "nufft/bricks.glsl"
layout(constant_id = 3) const int CHANNELS = 1;
layout(constant_id = 4) const bool WEIGHTED = false;

PARAMETERS {
    Pairs xy;
    Pairs z_index;
    Uints bin_starts;
    Uints parts_of_brick;
    Uvec2s slot_owners;
    Pairs values;
    Floats sample_weights;
    Pairs grids;
    Pairs slots;
    ivec3 grid_size;
    uint slot_count;
    uint count;
    uint channel_groups;
    Interpolator interpolator;
};

// A layer is one slice of a brick in 3D, and one channel's brick in 2D.
const int LAYERS = BRICK_DEPTH * CHANNELS;

// A sample's position, and its index in the host's order.
uvec4 sorted_sample(uint i) {
    return uvec4(bits_of(xy.at[i]), bits_of(z_index.at[i]));
}

// A sample's weighted value for each channel from `channel` on.
void read_values(uint index, uint channel, out vec2 weighted[CHANNELS]) {
    float weight = WEIGHTED ? sample_weights.at[index] : 1.0;
    UNROLLED(c, CHANNELS)
        weighted[c] = weight * floats_of(values.at[(channel + c) * count + index]);
}

// Where the sums of a part go: a first part's in the grids, and a later one's in the slots. A slot
// is laid out like a grid of one brick.
struct Target {
    uint first;
    uint row;
    uint layer;
};

Target target_of(Part part, uint slot, uint channel) {
    if (part.index > 0) {
        uint first = (slot * channel_groups * CHANNELS + channel) * BRICK_CELLS;
        return Target(first, BRICK, BRICK * BRICK);
    }
    ivec3 corner = BRICK * part.brick + ivec3(0, 0, channel * grid_size.z);
    return Target(flatten(corner, grid_size), grid_size.x, grid_size.x * grid_size.y);
}

// The caller names the array, as SwiftShader crashes on a choice between pointers.
void store_sum(Pairs cells, Target target, int x, int y, int layer, vec2 sum) {
    cells.at[target.first + layer * target.layer + y * target.row + x] = to_pair(sum);
}
