// Mutual information, negated. The table comes from `information.comp`.
#include "registration/metrics/bins.glsl"

void observe_mi(inout Moments sums, Vec4s table, float f, float m, vec3 g) {
    vec2 fraction;
    int bin = joint_bin(f, m, fraction);
    vec3 entry = vec3(0.0);
    UNROLLED(i, 4) entry += joint_share(i, fraction) * table.at[bin + joint_offset(i)].xyz;
    add_pair(sums, entry.x, entry.y, entry.z, g);
}
