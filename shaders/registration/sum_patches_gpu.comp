// Sums the metric over the patches, with its derivatives, in the shape for a GPU. A workgroup owns
// PATCHES patches of one candidate. An invocation first owns a few of their points, then a patch,
// and then a sum.
#include "registration/sum_patches.glsl"
layout(local_size_x = 128) in;

const uint PATCHES = 32;

// The extra columns keep neighbouring invocations in different banks.
shared vec4 moving_samples[PATCHES][PATCH_POINTS + 1];
shared float fixed_values[PATCHES][PATCH_POINTS + 1];
shared float patch_terms[PATCH_TERMS][PATCHES + 1], levers[4][PATCHES + 1];

void read_points(Affine trial, uint first) {
    [[dont_unroll]] for (uint item = gl_LocalInvocationID.x; item < PATCHES * PATCH_POINTS;
                         item += gl_WorkGroupSize.x) {
        uint own = item / PATCH_POINTS, which = min(first + own, count - 1);
        int point = int(item % PATCH_POINTS);
        float value;
        vec4 other;
        bool is_pair = read_pair(trial, which, centres.at[which].xyz, point, value, other);
        fixed_values[own][point] = is_pair && first + own < count ? value : MISSING;
        moving_samples[own][point] = other;
    }
}

void fit_patch(Affine trial, uint first, uint own) {
    Moments moments = NO_MOMENTS;
    [[dont_unroll]] for (int point = 0; point < PATCH_POINTS; ++point) {
        float value = fixed_values[own][point];
        if (is_present(value)) observe(moments, table, value, moving_samples[own][point]);
    }
    float terms[PATCH_TERMS];
    terms_of(moments, terms);
    UNROLLED(i, PATCH_TERMS) patch_terms[i][own] = terms[i];
    vec4 lever = lever_of(trial, centres.at[min(first + own, count - 1)].xyz);
    UNROLLED(i, 4) levers[i][own] = lever[i];
}

void main() {
    uint candidate = gl_WorkGroupID.y, lane = gl_LocalInvocationID.x;
    if (candidates.at[candidate].running == 0) return;
    Affine trial = candidates.at[candidate].trial;
    uint first = gl_WorkGroupID.x * PATCHES;
    read_points(trial, first);
    barrier();
    if (lane < PATCHES) fit_patch(trial, first, lane);
    barrier();
    if (lane >= PADDED_SUMS) return;
    ivec3 factors = factors_of(int(lane));
    float total = 0.0;
    for (uint i = 0; i < PATCHES; ++i)
        total += patch_terms[factors.x][i] * (levers[factors.y][i] * levers[factors.z][i]);
    result.at[first_sum((count + PATCHES - 1) / PATCHES) + lane] = floatBitsToUint(total);
}
