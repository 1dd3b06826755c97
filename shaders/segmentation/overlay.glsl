// A host's image of any type on a grid of its own, read at the nearest voxel.
#include "common/affine.glsl"
#include "common/interpolate.glsl"

struct Overlay {
    Affine to_index;  // from the segmented image's
    ivec3 size;       // zero if the host gave none
    uint voxel_type;
};

float overlay_at(Uints voxels, Overlay overlay, ivec3 index, float outside) {
    vec3 point = map_point(overlay.to_index, vec3(index));
    float value = outside;
    if (overlay.size.x > 0 && covers(overlay.size, point)) {
        value = voxel(voxels, overlay.voxel_type, nearest(point, overlay.size));
    }
    return is_finite(value) ? value : outside;
}

// Whether a voxel is on the barrier or off the region of interest.
bool is_fenced(Uints barrier, Uints region, Overlay fences[2], ivec3 index) {
    return overlay_at(barrier, fences[0], index, 0.0) != 0.0 ||
           (fences[1].size.x > 0 && overlay_at(region, fences[1], index, 0.0) == 0.0);
}
