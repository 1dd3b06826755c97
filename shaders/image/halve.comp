// One level of a Gaussian pyramid: filters some axes with the binomial 1 3 3 1, and keeps every
// second voxel. Missing voxels are left out. An invocation owns a few slices of one column.
#include "common/missing.glsl"
TILE_GROUP;
layout(constant_id = 0) const bool HALVE_X = true;
layout(constant_id = 1) const bool HALVE_Y = true;
layout(constant_id = 2) const bool HALVE_Z = true;

PARAMETERS {
    Floats source;
    Floats target;
    ivec3 source_size;
    int slices;
    ivec3 target_size;
};

const float INNER = 0.375, OUTER = 0.125;
// A voxel is missing when less than this share of its filter is present.
const float LEAST_PRESENT = 0.3;

float weight(bool halve, int tap) {
    return !halve ? 1.0 : tap == 1 || tap == 2 ? INNER : OUTER;
}

// The filter within one slice of the source: the weighted sum, and the sum of the weights.
vec2 in_slice(ivec2 column, int z) {
    vec2 sum = vec2(0.0);
    UNROLLED(y, HALVE_Y ? 4 : 1)
        UNROLLED(x, HALVE_X ? 4 : 1) {
            ivec2 tap = mix(column, 2 * column - 1 + ivec2(x, y), bvec2(HALVE_X, HALVE_Y));
            ivec3 place = clamp(ivec3(tap, z), ivec3(0), source_size - 1);
            float value = source.at[flatten(place, source_size)];
            float share = weight(HALVE_X, x) * weight(HALVE_Y, y);
            sum += (is_present(value) ? share : 0.0) * vec2(value, 1.0);
        }
    return sum;
}

void main() {
    ivec3 first = ivec3(gl_GlobalInvocationID) * ivec3(1, 1, slices);
    if (!within(first, target_size)) return;
    int end = min(first.z + slices, target_size.z);
    // Each pair of source slices ends one target slice and begins the next.
    vec2 begun = vec2(0.0);
    for (int z = first.z - int(HALVE_Z); z < end; ++z) {
        vec2 sum = in_slice(first.xy, HALVE_Z ? 2 * z + 1 : z);
        if (HALVE_Z) {
            vec2 lower = sum, upper = in_slice(first.xy, 2 * z + 2);
            sum = begun + INNER * lower + OUTER * upper;
            begun = OUTER * lower + INNER * upper;
        }
        if (z < first.z) continue;
        float mean = sum.y >= LEAST_PRESENT ? sum.x / sum.y : MISSING;
        target.at[flatten(ivec3(first.xy, z), target_size)] = mean;
    }
}
