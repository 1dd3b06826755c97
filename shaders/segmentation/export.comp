// Writes a box of the mask as bytes, or of the field as floats. An invocation owns one 32-bit word
// of the result.
#include "segmentation/results.glsl"
LINE_GROUP;
layout(constant_id = 1) const bool AS_MASK = true;

PARAMETERS {
    Uints field;
    Uints result;
    Lattice lattice;
    ivec3 first;
    uint first_word;  // the others hold nothing but the outside
    ivec3 size;
    uint words;
};

void main() {
    if (linear_index() >= words) return;
    uint own = first_word + linear_index(), word = 0;
    ivec3 at = unflatten(AS_MASK ? 4 * own : own, size);
    UNROLLED(i, AS_MASK ? 4 : 1) {
        float value = field_at_voxel(field, lattice, first + min(at, size - 1));
        word |= AS_MASK ? uint(value > 0.0) << 8 * i : floatBitsToUint(value);
        at += at.x + 1 < size.x   ? ivec3(1, 0, 0)
              : at.y + 1 < size.y ? ivec3(-at.x, 1, 0)
                                  : ivec3(-at.xy, 1);
    }
    result.at[own] = word;
}
