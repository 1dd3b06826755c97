// Blurs an image over each voxel's neighbours, leaving out missing ones. An invocation owns one
// voxel.
#include "common/missing.glsl"
TILE_GROUP;

PARAMETERS {
    Floats source;
    Floats target;
    ivec3 size;
    vec3 neighbour;  // the weight along each axis, where the voxel's own is 1
};

void main() {
    ivec3 own = ivec3(gl_GlobalInvocationID);
    if (!within(own, size)) return;
    vec2 sum = vec2(0.0);
    UNROLLED(i, 27) {
        ivec3 offset = ivec3(i % 3, i / 3 % 3, i / 9) - 1;
        vec3 weights = mix(vec3(1.0), neighbour, bvec3(offset));
        float value = source.at[flatten(clamp(own + offset, ivec3(0), size - 1), size)];
        sum += (is_present(value) ? weights.x * weights.y * weights.z : 0.0) * vec2(value, 1.0);
    }
    int index = flatten(own, size);
    target.at[index] = is_present(source.at[index]) ? sum.x / sum.y : MISSING;
}
