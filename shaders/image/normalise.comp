// The finest level of a pyramid: floats near 0 to 1, or MISSING. An invocation owns one voxel.
#include "common/missing.glsl"
#include "image/masked.glsl"
TILE_GROUP;

PARAMETERS {
    Uints voxels;
    Uints mask;
    Floats result;
    Masking masking;
    float zero;
    float scale;
};

// Outliers such as metal are cut off this many ranges from the middle.
const float REACH = 4.0;

void main() {
    ivec3 own = ivec3(gl_GlobalInvocationID);
    if (!within(own, masking.size.xyz)) return;
    float value;
    bool present = read_masked(voxels, mask, masking, own, value);
    value = clamp((value - zero) * scale, 0.5 - REACH, 0.5 + REACH);
    result.at[flatten(own, masking.size.xyz)] = present ? value : MISSING;
}
