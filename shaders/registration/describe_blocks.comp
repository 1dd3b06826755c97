// The mean self-similarity descriptor (MIND, Heinrich et al. 2012) of each block's voxels: how like
// the patch around a voxel is to those around its neighbours. An invocation owns one block.
#include "common/missing.glsl"
#include "registration/cells.glsl"
#include "registration/descriptors.glsl"
TILE_GROUP;

PARAMETERS {
    Floats image;
    Quads distances;  // from the patch around each voxel to the next along each axis
    Pairs descriptors;
    ivec3 size;
    ivec3 blocks;
    ivec3 block_size;
};

// Steps below this share of the range are mostly noise, and leave a voxel like all its neighbours.
const float FAINT_STEP = 0.02;

Descriptor describe(ivec3 voxel, float value) {
    vec3 above = load(distances, flatten(voxel, size)).xyz, below = vec3(0.0);
    float least = LARGEST_FLOAT, mean = 0.0;
    UNROLLED(axis, DIMENSIONS) {
        ivec3 before = voxel;
        before[axis] = max(voxel[axis] - 1, 0);
        below[axis] = load(distances, flatten(before, size))[axis];
        least = min(least, min(above[axis], below[axis]));
        mean += (above[axis] + below[axis]) / float(2 * DIMENSIONS);
    }
    float variance = max(mean - least, 0.0) + FAINT_STEP * FAINT_STEP;
    return Descriptor(vec4(exp(min(least - above, 0.0) / variance), clamp(value, 0.0, 1.0)),
                      vec4(exp(min(least - below, 0.0) / variance), 1.0));
}

void main() {
    ivec3 own = ivec3(gl_GlobalInvocationID);
    if (!within(own, blocks)) return;
    Descriptor sum = Descriptor(vec4(0.0), vec4(0.0));
    for (int i = 0; i < block_size.x * block_size.y * block_size.z; ++i) {
        ivec3 voxel = min(own * block_size + unflatten(i, block_size), size - 1);
        float value = image.at[flatten(voxel, size)];
        if (!is_present(value)) continue;
        Descriptor one = describe(voxel, value);
        sum.above += one.above;
        sum.below += one.below;
    }
    float count = max(sum.below.w, 1.0);
    descriptors.at[flatten(own, blocks)] =
        packed_descriptor(Descriptor(sum.above / count, sum.below / count));
}
