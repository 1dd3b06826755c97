// Fits the metric in each node's window, the cells around it. Stores the window's weights, and sums
// the cost (x), the windows' shares of their voxels (y), and for local correlation the cost of the
// fixed image against itself (z). A workgroup owns one partial result.
#include "common/reduce.glsl"
#include "registration/cells.glsl"
#include "registration/metric.glsl"
#include "registration/moments.glsl"
#include "registration/shading.glsl"
#include "registration/windows.glsl"

PARAMETERS {
    Quads moments;
    Quads weights;
    Vec4s partials;
    Vec4s shading;
    ivec3 nodes;
    float window_voxels;
    Affine from_nodes;
};

void main() {
    vec4 total = NOTHING;
    FOR_EACH(i, nodes.x * nodes.y * nodes.z) {
        ivec3 own = unflatten(i, nodes);
        Moments sums = window_sums(moments, own, cells_of(nodes));
        float share = sums.n / window_voxels;
        float counts = float(METRIC != LNCC || share >= LEAST_SHARE);
        sums.n = max(sums.n, 1.0);
        // A window that the shading has dimmed must not fade for that.
        float boost = max(1.0 / gain_at(shading, map_point(from_nodes, vec3(own))), 1.0);
        sums.f *= boost;
        sums.fm *= boost;
        sums.ff *= boost * boost;
        Fit window = fit(sums, FAINT_DEVIATION);
        window.weights.x *= boost;
        store(weights, i, counts * window.weights);
        sums.m = sums.f;
        sums.mm = sums.fm = sums.ff;
        total.xyz += counts * share * vec3(window.cost, 1.0, fit(sums, FAINT_DEVIATION).cost);
    }
    store_partial(partials, total);
}
