// Loads and stores two floats or integers at once. Lavapipe 22.3 pays for each component of a
// vector, but only once for a 64-bit integer. build.rs compiles a shader that includes this file
// twice, for devices with and without those.
#ifdef HAS_INT64
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
#define Pair uint64_t
#define Quad u64vec2
#define half_of(quad, which) quad[which]
#define pair_of(bits) packUint2x32(bits)
#define bits_of(pair) unpackUint2x32(pair)
#else
#define Pair uvec2
#define Quad uvec4
#define half_of(quad, which) uvec2(quad[2 * which], quad[2 * which + 1])
#define pair_of(bits) (bits)
#define bits_of(pair) (pair)
#endif
#define to_pair(value) pair_of(floatBitsToUint(value))
#define floats_of(pair) uintBitsToFloat(bits_of(pair))

ARRAY(Pairs, Pair, 8);
// An array of vec4, which is still one access on a GPU.
ARRAY(Quads, Quad, 16);

vec4 load(Quads quads, uint index) {
    Quad quad = quads.at[index];
    return vec4(floats_of(half_of(quad, 0)), floats_of(half_of(quad, 1)));
}

void store(Quads quads, uint index, vec4 value) {
    quads.at[index] = Quad(to_pair(value.xy), to_pair(value.zw));
}

void store(Quads quads, uint index, vec3 value) {
    store(quads, index, vec4(value, 0.0));
}
