// Samples the fixed image where the deformable stages look, and gives it the moving image's
// shading. An invocation owns one voxel.
#include "common/missing.glsl"
#include "registration/cells.glsl"
#include "registration/shading.glsl"
TILE_GROUP;

PARAMETERS {
    Uints image;
    Floats jittered;
    Vec4s shading;
    ivec3 size;
    Affine to_frame;
    float dark;  // the value that the gain leaves alone
};

void main() {
    ivec3 own = ivec3(gl_GlobalInvocationID);
    if (!within(own, size)) return;
    int index = flatten(own, size);
    vec3 point = vec3(own) + jitter(index);
    vec4 sampled = sample_linear(image, F32, size, point);
    float gain = gain_at(shading, map_point(to_frame, point));
    float value = sampled.w + (gain - 1.0) * (sampled.w - dark);
    jittered.at[index] = surrounds(size, point) && is_present(sampled) ? value : MISSING;
}
