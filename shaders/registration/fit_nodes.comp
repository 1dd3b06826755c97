// Fits the metric in each node's window, the cells around it, as if they all moved with the node.
// Sums the cost (x) and the windows' weights (y). A workgroup owns one partial result.
#include "common/reduce.glsl"
#include "registration/cells.glsl"
#include "registration/metric.glsl"
#include "registration/moments.glsl"

PARAMETERS {
    Vec4s moments;
    Vec4s gradients;
    Vec4s hessians; // the diagonals, then the rest
    Vec4s partials;
    ivec3 nodes;
    float window_voxels;
};

// A window with a smaller share of its voxels correlates by chance.
const float LEAST_SHARE = 0.2;

void main() {
    ivec3 cells = cells_of(nodes);
    uint count = nodes.x * nodes.y * nodes.z;
    vec4 total = NOTHING;
    FOR_EACH(i, count) {
        ivec3 own = unflatten(i, nodes);
        vec4 rows[6];
        UNROLLED(row, 6) rows[row] = vec4(0.0);
        UNROLLED(which, CORNERS) {
            ivec3 cell = own - corner_offset(which);
            if (within(cell, cells)) add_moments(moments, flatten(cell, cells), cells.x * cells.y * cells.z, rows);
        }
        Moments sums = moments_of(rows);
        float share = sums.n / window_voxels, weight = METRIC != LNCC || share >= LEAST_SHARE ? share : 0.0;
        sums.n = max(sums.n, 1.0);
        Fit local = fit(sums);
        gradients.at[i].xyz = weight * local.gradient;
        hessians.at[i].xyz = weight * local.hessian.diagonal;
        hessians.at[count + i].xyz = weight * local.hessian.rest;
        total.xy += weight * vec2(local.cost, 1.0);
    }
    store_partial(partials, total);
}
