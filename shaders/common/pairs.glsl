// Loads and stores two floats or integers at once. Lavapipe 22.3 pays for each component of a
// vector, but only once for a 64-bit integer. build.rs compiles a shader that includes this file
// twice, for devices with and without those.
#ifdef HAS_INT64
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
#define Pair uint64_t
#define pair_of(bits) packUint2x32(bits)
#define bits_of(pair) unpackUint2x32(pair)
#else
#define Pair uvec2
#define pair_of(bits) (bits)
#define bits_of(pair) (pair)
#endif
#define to_pair(value) pair_of(floatBitsToUint(value))
#define floats_of(pair) uintBitsToFloat(bits_of(pair))

ARRAY(Pairs, Pair, 8);
