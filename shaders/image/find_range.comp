// Estimates the percentiles that bound an image's range, with no sort. The poll is cut into groups.
// A group's least value is below the quantile p with a chance of 1 − (1 − p)ⁿ, so that quantile of
// the groups' least values is the estimate. One workgroup does it.
#include "image/survey.glsl"
layout(local_size_x = 128) in;

PARAMETERS {
    Vec4s extremes;  // see poll.comp
    SurveyPointer survey;
    uint count;
};

// The share of the voxels, at each end, that lie outside the range.
const float OUTLIERS = 0.005;
// Each group then has about one outlier at each end, which makes the estimate the least noisy.
const uint GROUPS = 256;

// Each has the lower end, and the upper one negated.
shared vec2 least[GROUPS];
shared float outermost[2], robust[2];
shared uint present;

void main() {
    uint lane = gl_LocalInvocationID.x;
    if (lane == 0) present = 0;
    barrier();
    for (uint group = lane; group < GROUPS; group += gl_WorkGroupSize.x) {
        vec3 found = vec3(LARGEST_FLOAT, LARGEST_FLOAT, 0.0);
        for (uint i = group; i < count; i += GROUPS) {
            vec3 more = extremes.at[i].xyz;
            found = vec3(min(found.xy, more.xy), found.z + more.z);
        }
        least[group] = found.xy;
        atomicAdd(present, uint(found.z));
    }
    barrier();

    float outliers = OUTLIERS * float(present) / float(GROUPS);
    uint wanted = uint(max(float(GROUPS) * (1.0 - exp(-outliers)), 0.0));
    for (uint group = lane; group < GROUPS; group += gl_WorkGroupSize.x) {
        vec2 own = least[group];
        uvec2 below = uvec2(0), not_above = uvec2(0);
        for (uint other = 0; other < GROUPS; ++other) {
            vec2 theirs = least[other];
            below += uvec2(lessThan(theirs, own));
            not_above += uvec2(lessThanEqual(theirs, own));
        }
        // Those that tie write the same value.
        UNROLLED(end, 2) {
            if (below[end] == 0) outermost[end] = own[end];
            if (below[end] <= wanted && wanted < not_above[end]) robust[end] = own[end];
        }
    }
    barrier();
    if (lane != 0) return;
    // A small object on a blank background lies wholly among the outliers.
    vec2 ends =
        robust[0] < -robust[1] ? vec2(robust[0], -robust[1]) : vec2(outermost[0], -outermost[1]);
    survey.it = Survey(ends.x, 1.0 / (ends.y - ends.x), ends.y, present);
}
