// Places patches where the gradient is strong, and reads their points. They lie at random between
// voxels, so that interpolation smooths the noise alike under every transform. An invocation owns
// one patch.
#include "common/random.glsl"
#include "registration/patches.glsl"
layout(local_size_x = 64) in;

PARAMETERS {
    Uints image;
    Vec4s centres;
    Floats values;  // [patch][point]
    ivec3 size;
    uint count;
    uint most_tries;
    Affine to_frame;
    Affine to_index;
    PatchShape shape;
};

// A patch goes to the best of this many places.
const int CONTESTANTS = 8;

void main() {
    uint own = linear_index();
    if (own >= count) return;
    vec3 centre = vec3(0.0);
    float strongest = -1.0;
    for (uint turn = 0, found = 0; turn < most_tries && found < CONTESTANTS; ++turn) {
        uint seed = 2 * (turn * count + own);
        vec3 index = floor(random3(seed) * vec3(size)) + random3(seed + 1) - 0.5;
        vec3 position = map_point(to_frame, clamp(index, vec3(0.0), vec3(size - 1)));
        vec4 sampled = sample_frame(image, size, to_index, position);
        if (!is_present(sampled)) continue;
        found += 1;
        centre = length(sampled.xyz) > strongest ? position : centre;
        strongest = max(strongest, length(sampled.xyz));
    }
    centres.at[own] = vec4(centre, 0.0);
    for (int i = 0; i < PATCH_POINTS; ++i) {
        vec4 sampled = sample_frame(image, size, to_index, centre + shape.offsets[i].xyz);
        values.at[own * PATCH_POINTS + i] =
            strongest >= 0.0 && is_present(sampled) ? sampled.w : MISSING;
    }
}
