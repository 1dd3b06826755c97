// Reads voxels at random places, for the image's range and centroid: the index in xyz, and the
// value in w. A masked one has a negative index. An invocation owns one.
#include "common/random.glsl"
#include "image/masked.glsl"
LINE_GROUP;

PARAMETERS {
    Uints voxels;
    Uints mask;
    Vec4s polled;
    Masking masking;
    uint count;
};

void main() {
    uint own = linear_index();
    if (own >= count) return;
    vec3 place = random3(2 * own) + (random3(2 * own + 1) - 0.5) / 1024.0;
    ivec3 index = clamp(ivec3(place * vec3(masking.size.xyz)), ivec3(0), masking.size.xyz - 1);
    float value;
    bool present = read_masked(voxels, mask, masking, index, value);
    polled.at[own] = present ? vec4(index, value) : vec4(-1.0);
}
