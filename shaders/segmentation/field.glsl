// Reads either method's field.
#include "segmentation/level_set.glsl"
layout(constant_id = 0) const bool LEVEL_SET = false;

// From −1 outside to 1 inside.
float field_at(Uints field, Lattice lattice, ivec3 point) {
    if (LEVEL_SET) return phi_of(field.at[flatten(point, lattice.size)]);
    return float(byte_in(field.at[row_of(lattice, point)], point.x & 3) - FILLED / 2) /
           float(FILLED / 2);
}
