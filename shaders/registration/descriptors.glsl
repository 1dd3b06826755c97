// What the discrete search compares: a descriptor for each block of a few fixed voxels, in eight
// bytes. They are the block's similarity to each of its six neighbours, its intensity, and whether
// it is there at all.
#include "common/pairs.glsl"

struct Descriptor {
    vec4 above;  // the similarity along each axis, and in w the intensity
    vec4 below;  // the similarity against each axis, and in w 1, or 0 if the block is missing
};

Pair packed_descriptor(Descriptor block) {
    return pair_of(uvec2(packUnorm4x8(block.above), packUnorm4x8(block.below)));
}

Descriptor descriptor_in(Pair pair) {
    return Descriptor(unpackUnorm4x8(bits_of(pair).x), unpackUnorm4x8(bits_of(pair).y));
}

bool exists(Descriptor block) {
    return block.below.w > 0.0;
}
