// The finest level of a pyramid: floats near 0 to 1, or MISSING. An invocation owns ROWS voxels
// of a column, so that a GPU has several loads under way.
#include "common/missing.glsl"
#include "image/masked.glsl"
TILE_GROUP;
layout(constant_id = 3) const int ROWS = 1;
// Whether lone voxels that are not finite take their neighbours' mean. Each would otherwise spoil
// the eight cells around it.
layout(constant_id = 4) const bool FILLS_HOLES = false;

PARAMETERS {
    Uints voxels;
    Uints mask;
    Floats result;
    float low;
    float scale;
    vec2 background;  // Values that are missing, where two rows in a row have one.
    uint has_background;
    Masking masking;
};

// Outliers such as metal are cut off this many ranges from the middle.
const float REACH = 4.0;

bool fill_hole(ivec3 own, out float value) {
    ivec3 size = masking.size.xyz;
    vec2 sum = vec2(0.0);
    [[dont_unroll]] for (int i = 0; i < 4; ++i) {
        ivec3 beside = clamp(own + (i % 2 * 2 - 1) * ivec3(i < 2, i >= 2, 0), ivec3(0), size - 1);
        if (read_masked(voxels, mask, masking, beside, value)) sum += vec2(0.25 * value, 0.25);
    }
    value = sum.x / max(sum.y, 0.25);
    return sum.y >= 0.5;
}

void main() {
    ivec3 first = ivec3(gl_GlobalInvocationID) * ivec3(1, ROWS, 1), size = masking.size.xyz;
    if (!within(first, size)) return;
    // Past the edge, the last row is made again.
    ivec3 own[ROWS];
    float values[ROWS];
    bool present[ROWS];
    UNROLLED(row, ROWS) {
        own[row] = min(first + ivec3(0, row, 0), size - 1);
        present[row] = read_masked(voxels, mask, masking, own[row], values[row]);
        if (FILLS_HOLES && !is_finite(values[row])) present[row] = fill_hole(own[row], values[row]);
    }
    UNROLLED(row, ROWS) {
        float value = values[row];
        bool is_level = value == values[row == 0 ? 1 : row - 1] ||
                        value == values[row == ROWS - 1 ? row - 1 : row + 1];
        bool is_background = has_background != 0 && is_level && any(equal(vec2(value), background));
        result.at[flatten(own[row], size)] =
            present[row] && !is_background ? clamp((value - low) * scale, 0.5 - REACH, 0.5 + REACH)
                                           : MISSING;
    }
}
