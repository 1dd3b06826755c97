// Turns a trajectory into grid positions. Before the sort it writes each sample's bin and index;
// after it, the sorted samples. An invocation owns AT_ONCE samples.
#include "common/pairs.glsl"
#include "nufft/bins.glsl"
layout(local_size_x = 128) in;
layout(constant_id = 3) const bool SORTED = false;
layout(constant_id = 4) const int AT_ONCE = 1;

// The least index of a sample with each fault.
struct TrajectoryFaults {
    uint not_finite;
    uint out_of_band;
};
POINTER(TrajectoryFaultsPointer, TrajectoryFaults);

PARAMETERS {
    Floats trajectory;
    Pairs xy;
    Pairs z_index;  // (bin, index) until the samples are sorted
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

// The nearest integer, for up to 2^30. Lavapipe converts floats one lane at a time, so this reads
// the bits.
int to_nearest(float value) {
    int bits = floatBitsToInt(round(value)), exponent = (bits >> 23 & 0xff) - 127;
    int size = (bits & 0x7fffff | 0x800000) << 7 >> clamp(30 - exponent, 0, 31);
    return bits < 0 ? -size : size;
}

uint position_along(int axis, float coordinate) {
    int high, low;
    imulExtended(to_nearest(coordinate * to_integer[axis]), factor[axis], high, low);
    int rounded = (high << 3 | int(uint(low) >> 29)) + (low >> 28 & 1);
    int first_tap = rounded + ((2 - TAPS) << (FRACTION_BITS - 1));
    // The band's limit is less than two periods away, even for an axis of one voxel.
    uint period = uint(grid_size[axis]) << FRACTION_BITS, wrapped = uint(first_tap);
    UNROLLED(turn, 2) wrapped += int(wrapped) < 0 && first_tap < 0 ? period : 0;
    return wrapped >= period ? wrapped - period : wrapped;
}

void main() {
    uint first = group_index() * gl_WorkGroupSize.x * AT_ONCE + gl_LocalInvocationID.x;
    if (first >= count) return;
    // Past the end, an invocation repeats its first sample.
    uint places[AT_ONCE], indices[AT_ONCE];
    UNROLLED(i, AT_ONCE) {
        places[i] = first + i * gl_WorkGroupSize.x < count ? first + i * gl_WorkGroupSize.x : first;
        indices[i] = SORTED ? bits_of(z_index.at[places[i]]).y : places[i];
    }
    // All loads come first, so that their cache misses overlap.
    vec3 points[AT_ONCE];
    UNROLLED(axis, 3)
        UNROLLED(i, AT_ONCE) {
            bool is_read = axis < DIMENSIONS || (!SORTED && components == 3);
            points[i][axis] =
                is_read ? trajectory.at[indices[i] * components + component_of_axis[axis]] : 0.0;
        }

    uint not_finite = count, out_of_band = count;
    UNROLLED(i, AT_ONCE) {
        uvec3 position = uvec3(0);
        UNROLLED(axis, 3) {
            float coordinate = points[i][axis];
            bool is_number = SORTED || is_finite(coordinate);
            bool is_valid = SORTED || (is_number && abs(coordinate) <= limit[axis]);
            not_finite = min(not_finite, is_number ? count : indices[i]);
            out_of_band = min(out_of_band, is_valid || !is_number ? count : indices[i]);
            if (axis < DIMENSIONS)
                position[axis] = position_along(axis, is_valid ? coordinate : 0.0);
        }
        if (SORTED) xy.at[places[i]] = pair_of(position.xy);
        uint bin = flatten(ivec3(uvec3(first_cell(position)) / BIN), bins_of(grid_size));
        z_index.at[places[i]] = pair_of(uvec2(SORTED ? position.z : bin, indices[i]));
    }
    if (!SORTED && not_finite < count) atomicMin(faults.it.not_finite, not_finite);
    if (!SORTED && out_of_band < count) atomicMin(faults.it.out_of_band, out_of_band);
}
