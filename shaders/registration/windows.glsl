// A window is the cells around a node. Include cells.glsl, metric.glsl and moments.glsl first.

// A window with a smaller share of its voxels correlates by chance.
const float LEAST_SHARE = 0.2;

// The sums that `fit` reads.
Moments window_sums(Quads moments, ivec3 node, ivec3 cells) {
    Moments sums = NO_MOMENTS;
    UNROLLED(which, CORNERS) {
        ivec3 cell = node - corner_offset(which);
        if (!within(cell, cells)) continue;
        add_intensities(moments, flatten(cell, cells), cells.x * cells.y * cells.z, sums);
    }
    return sums;
}
