// Finds the box around the present voxels that lie outside a range of values. An invocation owns a
// column along z.
#include "image/masked.glsl"
TILE_GROUP;

PARAMETERS {
    Uints voxels;
    Uints mask;
    Uints gaps;  // between the box and each face of the image: the lower three, and then the upper
    vec2 ignored;
    Masking masking;
};

void main() {
    ivec3 own = ivec3(gl_GlobalInvocationID.xy, 0), size = masking.size.xyz;
    if (!within(own, size)) return;
    int low = size.z, high = -1;
    for (; own.z < size.z; ++own.z) {
        float value;
        bool present = read_masked(voxels, mask, masking, own, value);
        if (!present || (value >= ignored.x && value <= ignored.y)) continue;
        low = min(low, own.z);
        high = own.z;
    }
    if (high < 0) return;
    ivec3 below = ivec3(own.xy, low), above = size - 1 - ivec3(own.xy, high);
    UNROLLED(axis, 3) {
        atomicMin(gaps.at[axis], uint(below[axis]));
        atomicMin(gaps.at[3 + axis], uint(above[axis]));
    }
}
