// Reads the field at the image's voxels.
#include "segmentation/field.glsl"
// Whether the lattice cuts the voxels. Where it does not, the divisions for that are left out.
layout(constant_id = 2) const bool CUT = true;

float field_at_voxel(Uints field, Lattice lattice, ivec3 voxel) {
    if (CUT) voxel = rescaled(voxel, lattice.image_size, lattice.size);
    return field_at(field, lattice, voxel);
}
