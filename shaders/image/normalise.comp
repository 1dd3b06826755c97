// The finest level of a pyramid: floats near 0 to 1, or MISSING. An invocation owns ROWS voxels
// of a column, so that a GPU has several loads under way.
#include "common/pairs.glsl"
#include "common/missing.glsl"
#include "image/masked.glsl"
TILE_GROUP;
layout(constant_id = 3) const int ROWS = 1;

PARAMETERS {
    Uints voxels;
    Uints mask;
    Floats result;
    Pairs survey;  // its first two members
    Masking masking;
};

// Outliers such as metal are cut off this many ranges from the middle.
const float REACH = 4.0;

void main() {
    ivec3 first = ivec3(gl_GlobalInvocationID) * ivec3(1, ROWS, 1), size = masking.size.xyz;
    if (!within(first, size)) return;
    vec2 scaling = floats_of(survey.at[0]);
    // Past the edge, the last row is made again.
    ivec3 own[ROWS];
    float values[ROWS];
    UNROLLED(row, ROWS) {
        own[row] = min(first + ivec3(0, row, 0), size - 1);
        bool present = read_masked(voxels, mask, masking, own[row], values[row]);
        values[row] = present
                          ? clamp((values[row] - scaling.x) * scaling.y, 0.5 - REACH, 0.5 + REACH)
                          : MISSING;
    }
    UNROLLED(row, ROWS) result.at[flatten(own[row], size)] = values[row];
}
