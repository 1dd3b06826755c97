// A patch's share of the metric, and of its gradient and Hessian in the twelve parameters of an
// affine change. The Jacobian is analytic: the image's gradient times the mapped point. So each of
// the PATCH_SUMS is one of a few terms, times two components of that lever.
#include "registration/metric.glsl"
#include "registration/compare.glsl"

// Under a translation: the gradient (3), the Hessian (6), the cost and the number of pairs.
const int PATCH_TERMS = 11;

void terms_of(Moments moments, out float terms[PATCH_TERMS]) {
    UNROLLED(i, PATCH_TERMS) terms[i] = 0.0;
    // A few points correlate by chance.
    if (moments.n < PATCH_POINTS / 2) return;
    Fit local = fit(moments);
    vec3 gradient = gradient_of(moments, local.weights);
    mat3 hessian = local.weights.w * full(felt_gradients(moments));
    UNROLLED(i, 3) {
        terms[i] = gradient[i];
        UNROLLED(j, 3)
            if (j >= i) terms[3 + pair_index(i, j, 3)] = hessian[i][j];
    }
    terms[9] = moments.n * local.cost;
    terms[10] = moments.n;
}

vec4 lever_of(Affine trial, vec3 centre) {
    return vec4(map_vector(trial, centre) / radius, 1.0);
}

// A sum's term, and its two components of the lever.
ivec3 factors_of(int sum) {
    if (sum < 12) return ivec3(sum / 4, sum % 4, 3);
    if (sum >= PATCH_SUMS - 2) return ivec3(min(sum - PATCH_SUMS, -1) + PATCH_TERMS, 3, 3);
    int pair = (sum - 12) % 10, low = int(pair >= 4) + int(pair >= 7) + int(pair >= 9);
    return ivec3(3 + (sum - 12) / 10, low, pair - pair_index(low, low, 4) + low);
}

// Where a workgroup's partial result for its candidate goes, among `groups` of them.
uint first_sum(uint groups) {
    return (gl_WorkGroupID.y * groups + gl_WorkGroupID.x) * PADDED_SUMS;
}
