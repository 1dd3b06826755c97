// Reads voxels at random places, for the image's range and centroid. An invocation owns a few, and
// keeps their least value (x), their greatest negated (y), and how many are present (z).
#include "common/random.glsl"
#include "image/masked.glsl"
#include "image/survey.glsl"
LINE_GROUP;

PARAMETERS {
    Uints voxels;
    Uints mask;
    Vec4s polled;
    Vec4s extremes;
    Masking masking;
    uint count;  // of invocations
};

void main() {
    if (linear_index() >= count) return;
    vec3 found = vec3(LARGEST_FLOAT, LARGEST_FLOAT, 0.0);
    for (uint own = linear_index(); own < POLLED; own += count) {
        vec3 place = random3(2 * own) + (random3(2 * own + 1) - 0.5) / 1024.0;
        ivec3 index = clamp(ivec3(place * vec3(masking.size.xyz)), ivec3(0), masking.size.xyz - 1);
        float value;
        bool present = read_masked(voxels, mask, masking, index, value);
        polled.at[own] = present ? vec4(index, value) : vec4(-1.0);
        if (present) found = vec3(min(found.xy, vec2(value, -value)), found.z + 1.0);
    }
    extremes.at[linear_index()] = vec4(found, 0.0);
}
