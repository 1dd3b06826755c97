// The squared difference from each voxel to the next along each axis, or 0 if either is missing.
// An invocation owns one voxel.
#include "common/missing.glsl"
#include "common/pairs.glsl"
TILE_GROUP;

PARAMETERS {
    Floats image;
    Quads squares;
    ivec3 size;
};

void main() {
    ivec3 own = ivec3(gl_GlobalInvocationID);
    if (!within(own, size)) return;
    float value = image.at[flatten(own, size)];
    vec3 differences;
    UNROLLED(axis, 3) {
        ivec3 next = own;
        next[axis] = min(own[axis] + 1, size[axis] - 1);
        float other = image.at[flatten(next, size)];
        differences[axis] = is_present(value) && is_present(other) ? other - value : 0.0;
    }
    store(squares, flatten(own, size), differences * differences);
}
