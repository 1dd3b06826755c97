// Fits the metric in each node's window, the cells around it. Stores the window's weights, and sums
// the cost (x) and the windows' shares of their voxels (y). A workgroup owns one partial result.
#include "common/reduce.glsl"
#include "registration/cells.glsl"
#include "registration/metric.glsl"
#include "registration/moments.glsl"

PARAMETERS {
    Quads moments;
    Quads weights;
    Vec4s partials;
    ivec3 nodes;
    float window_voxels;
};

// A window with a smaller share of its voxels correlates by chance.
const float LEAST_SHARE = 0.2;

void main() {
    ivec3 cells = cells_of(nodes);
    int count = cells.x * cells.y * cells.z;
    vec4 total = NOTHING;
    FOR_EACH(i, nodes.x * nodes.y * nodes.z) {
        ivec3 own = unflatten(i, nodes);
        Moments sums = NO_MOMENTS;
        UNROLLED(which, CORNERS) {
            ivec3 cell = own - corner_offset(which);
            if (within(cell, cells)) add_intensities(moments, flatten(cell, cells), count, sums);
        }
        float share = sums.n / window_voxels;
        float counts = float(METRIC != LNCC || share >= LEAST_SHARE);
        sums.n = max(sums.n, 1.0);
        Fit window = fit(sums);
        store(weights, i, counts * window.weights);
        total.xy += counts * share * vec2(window.cost, 1.0);
    }
    store_partial(partials, total);
}
