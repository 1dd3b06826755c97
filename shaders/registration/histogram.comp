// Adds the patches' pairs to the joint histogram, in fixed point so that the order cannot matter.
// A workgroup owns a share of the patches.
#include "registration/compare.glsl"
#include "registration/metrics/bins.glsl"
layout(local_size_x = 64) in;

const float ONE_PAIR = 1024.0;

shared uint counts[BINS * BINS];

void main() {
    uint lane = gl_LocalInvocationID.x;
    for (uint bin = lane; bin < BINS * BINS; bin += gl_WorkGroupSize.x) counts[bin] = 0;
    barrier();
    Affine trial = candidates.at[0].trial;
    FOR_EACH(which, count) {
        vec3 centre = centres.at[which].xyz;
        [[dont_unroll]] for (int point = 0; point < PATCH_POINTS; ++point) {
            float value;
            vec4 other;
            if (!read_pair(trial, which, centre, point, value, other)) continue;
            vec2 fraction;
            int bin = joint_bin(value, other.w, fraction);
            UNROLLED(i, 4) {
                uint share = uint(ONE_PAIR * joint_share(i, fraction) + 0.5);
                atomicAdd(counts[bin + joint_offset(i)], share);
            }
        }
    }
    barrier();
    for (uint bin = lane; bin < BINS * BINS; bin += gl_WorkGroupSize.x) {
        if (counts[bin] != 0) atomicAdd(result.at[bin], counts[bin]);
    }
}
