// Samples are sorted by the bin of the oversampled grid that holds their first tap.
#include "nufft/samples.glsl"
layout(constant_id = 2) const int BIN = 4;

// What the grid's sides are a multiple of.
const int SIDE_UNIT = 4;

ivec3 bins_of(ivec3 grid_size) {
    return max(grid_size / BIN, 1);
}
