// Turns a trajectory into grid positions. Before the sort it writes each sample's bin and index;
// after it, the sorted samples. An invocation owns one sample.
#include "nufft/bins.glsl"
LINE_GROUP;
layout(constant_id = 3) const bool SORTED = false;

// The least index of a sample with each fault.
struct TrajectoryFaults {
    uint not_finite;
    uint out_of_band;
};
POINTER(TrajectoryFaultsPointer, TrajectoryFaults);

PARAMETERS {
    Floats trajectory;
    Uvec2s xy;
    Uvec2s z_index;  // (bin, index) until the samples are sorted
    TrajectoryFaultsPointer faults;
    uint count;
    uint components;
    uvec3 component_of_axis;
    ivec3 grid_size;
    vec3 limit;
    // A position is coordinate · to_integer · factor / 2^29. The first product is exact and the
    // second has 64 bits, as f32 would round away the fraction on a large grid.
    vec3 to_integer;
    ivec3 factor;
};

void main() {
    uint own = linear_index();
    if (own >= count) return;
    uint index = SORTED ? z_index.at[own].y : own;
    uvec3 position = uvec3(0);
    UNROLLED(axis, 3) {
        if (axis >= components) continue;
        float coordinate = trajectory.at[index * components + component_of_axis[axis]];
        if (!SORTED && !is_finite(coordinate)) {
            atomicMin(faults.it.not_finite, index);
        } else if (!SORTED && abs(coordinate) > limit[axis]) {
            atomicMin(faults.it.out_of_band, index);
        } else if (axis < DIMENSIONS) {
            int high, low;
            imulExtended(int(round(coordinate * to_integer[axis])), factor[axis], high, low);
            int rounded = (high << 3 | int(uint(low) >> 29)) + (low >> 28 & 1);
            int first_tap = rounded + ((2 - TAPS) << (FRACTION_BITS - 1));
            // The band's limit is less than two periods away, even for an axis of one voxel.
            uint period = uint(grid_size[axis]) << FRACTION_BITS, wrapped = uint(first_tap);
            UNROLLED(turn, 2) wrapped += int(wrapped) < 0 && first_tap < 0 ? period : 0;
            position[axis] = wrapped >= period ? wrapped - period : wrapped;
        }
    }
    if (SORTED) xy.at[own] = position.xy;
    uint bin = flatten(first_cell(position) / BIN, bins_of(grid_size));
    z_index.at[own] = uvec2(SORTED ? position.z : bin, index);
}
