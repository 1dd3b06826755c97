// Sums the metric over the patches, with its derivatives, in the shape for a CPU. An invocation
// owns several patches, and a workgroup one partial result of one candidate.
#include "registration/sum_patches.glsl"
layout(local_size_x = 32) in;

shared float exchange[PATCH_SUMS][gl_WorkGroupSize.x + 1];

void main() {
    uint candidate = gl_WorkGroupID.y, lane = gl_LocalInvocationID.x;
    if (candidates.at[candidate].running == 0) return;
    Affine trial = candidates.at[candidate].trial;
    float sums[PATCH_SUMS];
    UNROLLED(i, PATCH_SUMS) sums[i] = 0.0;

    FOR_EACH(which, count) {
        vec3 centre = centres.at[which].xyz;
        Moments moments = NO_MOMENTS;
        [[dont_unroll]] for (int point = 0; point < PATCH_POINTS; ++point) {
            float value;
            vec4 other;
            if (!read_pair(trial, which, centre, point, value, other)) continue;
            observe(moments, table, value, other);
        }
        float terms[PATCH_TERMS];
        terms_of(moments, terms);
        vec4 lever = lever_of(trial, centre);
        UNROLLED(i, PATCH_SUMS) {
            ivec3 factors = factors_of(i);
            sums[i] += terms[factors.x] * (lever[factors.y] * lever[factors.z]);
        }
    }

    UNROLLED(i, PATCH_SUMS) exchange[i][lane] = sums[i];
    barrier();
    for (uint i = lane; i < PADDED_SUMS; i += gl_WorkGroupSize.x) {
        float total = 0.0;
        for (uint other = 0; other < gl_WorkGroupSize.x; ++other)
            total += exchange[min(i, PATCH_SUMS - 1)][other];
        result.at[first_sum(gl_NumWorkGroups.x) + i] = floatBitsToUint(total);
    }
}
