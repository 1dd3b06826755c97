// Blurs an image over each voxel's neighbours, leaving out missing ones. An invocation owns a few
// slices of one column, which share what they read.
#include "common/missing.glsl"
TILE_GROUP;

PARAMETERS {
    Floats source;
    Floats target;
    ivec3 size;
    int slices;
    vec3 neighbour;  // the weight along each axis, where the voxel's own is 1
};

// The blur within one slice: the weighted sum, the sum of the weights, and the column's own voxel.
vec3 in_slice(ivec2 column, int z) {
    vec3 sum = vec3(0.0);
    UNROLLED(i, 9) {
        ivec2 offset = ivec2(i % 3, i / 3) - 1;
        vec2 weights = mix(vec2(1.0), neighbour.xy, bvec2(offset));
        float value =
            source.at[flatten(clamp(ivec3(column + offset, z), ivec3(0), size - 1), size)];
        sum.xy += (is_present(value) ? weights.x * weights.y : 0.0) * vec2(value, 1.0);
        if (offset == ivec2(0)) sum.z = value;
    }
    return sum;
}

void main() {
    ivec3 first = ivec3(gl_GlobalInvocationID) * ivec3(1, 1, slices);
    if (!within(first, size)) return;
    vec3 below = in_slice(first.xy, first.z - 1), own = in_slice(first.xy, first.z);
    for (int z = first.z; z < min(first.z + slices, size.z); ++z) {
        vec3 above = in_slice(first.xy, z + 1);
        vec2 sum = own.xy + neighbour.z * (below.xy + above.xy);
        target.at[flatten(ivec3(first.xy, z), size)] = is_present(own.z) ? sum.x / sum.y : MISSING;
        below = own;
        own = above;
    }
}
