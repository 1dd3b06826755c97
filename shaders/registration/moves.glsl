// A node's move in 64 bits, so that a sweep reads each neighbour with one load. Each component has
// 21 bits, in units that the kernels choose.
#include "common/pairs.glsl"

// The units in the longest move that a node may make. Sixteen times that still fits.
const float LONGEST_MOVE = 65536.0;
const float LARGEST_MOVE = 16.0 * LONGEST_MOVE - 1.0;

Pair packed_move(vec3 move) {
    ivec3 whole = ivec3(roundEven(clamp(move, -LARGEST_MOVE, LARGEST_MOVE)));
    return pair_of(uvec2(whole.x << 11 | whole.z & 0x7ff, whole.y << 11 | whole.z >> 11 & 0x7ff));
}

vec3 move_in(Pair pair) {
    ivec2 words = ivec2(bits_of(pair));
    return vec3(words >> 11, (words.y << 21 >> 21) << 11 | words.x & 0x7ff);
}
