// Samples the fixed image where the deformable stages look. An invocation owns one voxel.
#include "common/missing.glsl"
#include "registration/cells.glsl"
TILE_GROUP;

PARAMETERS {
    Uints image;
    Floats jittered;
    ivec3 size;
};

void main() {
    ivec3 own = ivec3(gl_GlobalInvocationID);
    if (!within(own, size)) return;
    int index = flatten(own, size);
    vec3 point = vec3(own) + jitter(index);
    vec4 sampled = sample_linear(image, F32, size, point);
    jittered.at[index] = surrounds(size, point) && is_present(sampled) ? sampled.w : MISSING;
}
