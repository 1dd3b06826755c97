// Scores many poses by local correlation on a few patches, with no derivatives. An invocation owns
// one pose.
#include "registration/metric.glsl"
#include "registration/patches.glsl"
LINE_GROUP;

ARRAY(Affines, Affine, 16);

PARAMETERS {
    Vec4s centres;
    Floats values;
    Uints image;
    Affines poses;  // from the patches' frame to the image's indices
    Floats scores;
    ivec3 size;
    uint patches;
    uint count;
    float faint;
    PatchShape shape;
};

void main() {
    uint own = linear_index();
    if (own >= count) return;
    Affine pose = poses.at[own];
    float cost = 0.0, pairs = 0.0;
    for (uint which = 0; which < patches; ++which) {
        vec3 centre = centres.at[which].xyz;
        Moments moments = NO_MOMENTS;
        [[dont_unroll]] for (int point = 0; point < PATCH_POINTS; ++point) {
            vec3 index = map_point(pose, centre + shape.offsets[point].xyz);
            float value = values.at[which * PATCH_POINTS + point];
            float other = sample_linear(image, F32, size, index).w;
            if (is_present(value) && is_present(other) && surrounds(size, index))
                observe(moments, centres, value, vec4(vec3(0.0), other));
        }
        if (moments.n < FEWEST_PAIRS) continue;
        cost += moments.n * fit(moments, faint).cost;
        pairs += moments.n;
    }
    scores.at[own] = -cost * inversesqrt(max(pairs, 1.0) * float(patches * PATCH_POINTS));
}
