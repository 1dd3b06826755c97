// Sums the metric over the patches, with its gradient and Hessian in the twelve parameters of an
// affine change. The Jacobian is analytic: the image's gradient times the mapped point. A workgroup
// owns one partial result of one candidate.
#include "registration/metric.glsl"
#include "registration/compare.glsl"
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
        // A few points correlate by chance.
        if (moments.n < PATCH_POINTS / 2) continue;
        Fit local = fit(moments);
        vec3 gradient = gradient_of(moments, local.weights);
        mat3 hessian = local.weights.w * full(felt_gradients(moments));
        vec4 lever = vec4(map_vector(trial, centre) / radius, 1.0);
        UNROLLED(i, 3)
            UNROLLED(a, 4) {
                sums[4 * i + a] += gradient[i] * lever[a];
                UNROLLED(j, 3)
                    UNROLLED(b, 4)
                        if (j >= i && b >= a) {
                            int entry = 12 + 10 * pair_index(i, j, 3) + pair_index(a, b, 4);
                            sums[entry] += hessian[i][j] * (lever[a] * lever[b]);
                        }
            }
        sums[PATCH_SUMS - 2] += moments.n * local.cost;
        sums[PATCH_SUMS - 1] += moments.n;
    }

    UNROLLED(i, PATCH_SUMS) exchange[i][lane] = sums[i];
    barrier();
    uint group = gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x;
    for (uint i = lane; i < PATCH_SUMS; i += gl_WorkGroupSize.x) {
        float total = 0.0;
        for (uint other = 0; other < gl_WorkGroupSize.x; ++other) total += exchange[i][other];
        result.at[group * PATCH_SUMS + i] = floatBitsToUint(total);
    }
}
