// Counts the voxels of a box that are inside, or those that differ from a record of the mask, which
// it then updates; and bounds them. An invocation owns 32 voxels of a row.
#include "segmentation/results.glsl"
layout(local_size_x = 8, local_size_y = 8) in;
layout(constant_id = 1) const bool COMPARES = false;

struct Census {
    int first[3];
    int last[3];
    uint count;
};
POINTER(CensusPointer, Census);

PARAMETERS {
    Uints field;
    Uints shown;
    CensusPointer census;
    Lattice lattice;
    ivec3 first;  // x is a multiple of 32
    ivec3 last;
};

void main() {
    // Rows come first in the dispatch, as a box is often narrower than 8 words.
    ivec3 own = first + ivec3(gl_GlobalInvocationID.zxy) * ivec3(32, 1, 1),
          size = lattice.image_size;
    if (any(greaterThan(own, last))) return;
    uint bits = 0;
    for (int x = 0; x < min(32, size.x - own.x); ++x) {
        bits |= uint(field_at_voxel(field, lattice, own + ivec3(x, 0, 0)) > 0.0) << x;
    }
    if (COMPARES) {
        int word = flatten(ivec3(own.x >> 5, own.yz), ivec3((size.x + 31) >> 5, size.yz));
        bits ^= shown.at[word];
        shown.at[word] ^= bits;
    }
    if (bits == 0) return;
    atomicAdd(census.it.count, bitCount(bits));
    ivec3 low = own + ivec3(findLSB(bits), 0, 0), high = own + ivec3(findMSB(bits), 0, 0);
    UNROLLED(axis, 3) {
        atomicMin(census.it.first[axis], low[axis]);
        atomicMax(census.it.last[axis], high[axis]);
    }
}
