// Fits a plane to the logarithm of the images' ratio of contrast, over the windows that match. One
// workgroup does it.
#include "common/reduce.glsl"
#include "registration/cells.glsl"
#include "registration/metric.glsl"
#include "registration/moments.glsl"
#include "registration/windows.glsl"

PARAMETERS {
    Quads moments;
    Vec4s shading;  // see shading.glsl
    ivec3 nodes;
    float window_voxels;
    Affine from_nodes;
    Affine to_nodes;
};

// A plane with a smaller deviation over the object does local correlation no harm. This is about
// 3:1 from end to end.
const float STEEP = 0.25;
// If it explains less of the ratio's variance, the images differ by their tissues' contrasts.
const float LEAST_EXPLAINED = 0.5;
// Windows with less variance in either image are flat but for rounding.
const float FLAT = 1e-7;
// In squared nodes. It levels the plane across a slice.
const float RIDGE = 1e-2;

// The logarithm of a window's ratio of deviations, and its weight.
vec2 log_ratio(ivec3 node) {
    Moments s = window_sums(moments, node, cells_of(nodes));
    float n = max(s.n, 1.0);
    vec2 means = vec2(s.f, s.m) / n, variances = max(vec2(s.ff, s.mm) / n - means * means, FLAT);
    float covariance = s.fm / n - means.x * means.y;
    float square = min(covariance * covariance / (variances.x * variances.y), 1.0);
    bool counts = s.n >= LEAST_SHARE * window_voxels && min(variances.x, variances.y) > FLAT;
    return vec2(0.5 * log(variances.y / variances.x), counts ? square * square : 0.0);
}

void main() {
    // Of 1, r and r²; of p; of r·p; and of p's outer product. p is a node and r its ratio.
    vec4 sums[5];
    UNROLLED(k, 5) sums[k] = NOTHING;
    vec3 middle = 0.5 * vec3(nodes - 1);
    FOR_EACH(i, nodes.x * nodes.y * nodes.z) {
        vec2 ratio = log_ratio(unflatten(i, nodes));
        vec3 p = vec3(unflatten(i, nodes)) - middle;
        sums[0].xyz += ratio.y * vec3(1.0, ratio.x, ratio.x * ratio.x);
        sums[1].xyz += ratio.y * p;
        sums[2].xyz += ratio.y * ratio.x * p;
        sums[3].xyz += ratio.y * outer(p).diagonal;
        sums[4].xyz += ratio.y * outer(p).rest;
    }
    UNROLLED(k, 5) {
        reduce_group(sums[k]);
        barrier();
    }
    if (gl_LocalInvocationID.x != 0) return;

    float weight = max(sums[0].x, 1.0), mean = sums[0].y / weight;
    vec3 centre = sums[1].xyz / weight, covariance = sums[2].xyz / weight - mean * centre;
    Symmetric spread = Symmetric(sums[3].xyz / weight + RIDGE, sums[4].xyz / weight);
    add_outer(spread, -1.0, centre);
    vec3 slope = inverse(full(spread)) * covariance;
    float explained = dot(slope, covariance), variance = sums[0].z / weight - mean * mean;
    bool is_shaded =
        is_finite(explained) && explained > max(STEEP * STEEP, LEAST_EXPLAINED * variance);
    slope = pull_gradient(to_nodes, slope);
    vec4 plane = vec4(slope, mean - dot(slope, map_point(from_nodes, centre + middle)));
    shading.at[0] = is_shaded ? plane : vec4(0.0);
}
