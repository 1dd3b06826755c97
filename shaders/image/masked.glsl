// Reads an image under a mask that may have another grid.
#include "common/affine.glsl"
#include "common/interpolate.glsl"
layout(constant_id = 0) const uint VOXEL_TYPE = F32;
layout(constant_id = 1) const bool HAS_MASK = false;
layout(constant_id = 2) const uint MASK_TYPE = U8;

struct Masking {
    Affine to_mask;
    ivec4 mask_size;
    ivec4 size;
};

// Returns false for a voxel that is masked or not finite.
bool read_masked(Uints voxels, Uints mask, Masking masking, ivec3 index, out float value) {
    value = voxel(voxels, VOXEL_TYPE, flatten(index, masking.size.xyz));
    if (!HAS_MASK) return is_finite(value);
    vec3 point = map_point(masking.to_mask, vec3(index));
    float label = voxel(mask, MASK_TYPE, nearest(point, masking.mask_size.xyz));
    return is_finite(value) && covers(masking.mask_size.xyz, point) && is_finite(label) &&
           label != 0.0;
}
