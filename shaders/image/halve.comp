// One level of a Gaussian pyramid: filters some axes with the binomial 1 3 3 1, and keeps every
// second voxel. Missing voxels are left out. An invocation owns ROWS rows of one column, in a
// few slices.
#include "common/missing.glsl"
TILE_GROUP;
layout(constant_id = 0) const bool HALVE_X = true;
layout(constant_id = 1) const bool HALVE_Y = true;
layout(constant_id = 2) const bool HALVE_Z = true;
layout(constant_id = 3) const int ROWS = 1;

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

// The filter within one slice of the source: each row's weighted sum, and the sum of its weights.
void in_slice(ivec2 first, int z, out vec2 sums[ROWS]) {
    UNROLLED(row, ROWS) sums[row] = vec2(0.0);
    UNROLLED(y, HALVE_Y ? 2 * ROWS + 2 : ROWS) {
        vec2 line = vec2(0.0);
        UNROLLED(x, HALVE_X ? 4 : 1) {
            ivec2 tap = mix(first, 2 * first - 1, bvec2(HALVE_X, HALVE_Y)) + ivec2(x, y);
            float value =
                source.at[flatten(clamp(ivec3(tap, z), ivec3(0), source_size - 1), source_size)];
            line += (is_present(value) ? weight(HALVE_X, x) : 0.0) * vec2(value, 1.0);
        }
        UNROLLED(row, ROWS) {
            int tap = y - (HALVE_Y ? 2 * row : row);
            if (tap >= 0 && tap < (HALVE_Y ? 4 : 1)) sums[row] += weight(HALVE_Y, tap) * line;
        }
    }
}

void main() {
    ivec3 first = ivec3(gl_GlobalInvocationID) * ivec3(1, ROWS, slices);
    if (!within(first, target_size)) return;
    int end = min(first.z + slices, target_size.z);
    // Each pair of source slices ends one target slice and begins the next.
    vec2 begun[ROWS], lower[ROWS], upper[ROWS];
    UNROLLED(row, ROWS) begun[row] = vec2(0.0);
    for (int z = first.z - int(HALVE_Z); z < end; ++z) {
        in_slice(first.xy, HALVE_Z ? 2 * z + 1 : z, lower);
        if (HALVE_Z) in_slice(first.xy, 2 * z + 2, upper);
        UNROLLED(row, ROWS) {
            vec2 sum = lower[row];
            if (HALVE_Z) {
                sum = begun[row] + INNER * lower[row] + OUTER * upper[row];
                begun[row] = OUTER * lower[row] + INNER * upper[row];
            }
            ivec3 own = ivec3(first.x, first.y + row, z);
            if (z >= first.z && own.y < target_size.y)
                target.at[flatten(own, target_size)] =
                    sum.y >= LEAST_PRESENT ? sum.x / sum.y : MISSING;
        }
    }
}
