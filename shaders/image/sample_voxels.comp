// Reads voxels at random places in a box, with their neighbours in the slice. An invocation owns
// one.
#include "common/random.glsl"
#include "image/masked.glsl"
LINE_GROUP;

struct VoxelSample {
    ivec3 index;
    // The bits of floats, which are NaN where a voxel is masked or not finite.
    uint value;
    uvec4 neighbours;  // along −x, x, −y and y
};
ARRAY(VoxelSamples, VoxelSample, 16);

PARAMETERS {
    Uints voxels;
    Uints mask;
    VoxelSamples samples;
    ivec3 first;
    uint count;
    ivec3 sides;
    Masking masking;
};

uint bits_at(ivec3 index) {
    float value;
    ivec3 size = masking.size.xyz;
    bool present = read_masked(voxels, mask, masking, clamp(index, ivec3(0), size - 1), value);
    return present && within(index, size) ? floatBitsToUint(value) : ~0u;
}

void main() {
    uint own = linear_index();
    if (own >= count) return;
    vec3 place = random3(2 * own) + (random3(2 * own + 1) - 0.5) / 1024.0;
    ivec3 index = first + clamp(ivec3(place * vec3(sides)), ivec3(0), sides - 1);
    uvec4 neighbours;
    UNROLLED(i, 4) neighbours[i] = bits_at(index + (i % 2 * 2 - 1) * ivec3(i < 2, i >= 2, 0));
    samples.at[own] = VoxelSample(index, bits_at(index), neighbours);
}
