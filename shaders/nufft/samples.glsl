// Sorted samples, and the min-max interpolator.
//
// A sample's position along an axis is in fixed point: the grid cell of its first tap, above the
// fraction that sets its weights. Two arrays hold (x, y) and (z, index in the host's order).
layout(constant_id = 0) const int DIMENSIONS = 3;
layout(constant_id = 1) const int TAPS = 5;

const int FRACTION_BITS = 19;
const int MOST_TAPS = 8;

// For each axis and each tap of the first half, a polynomial of degree TAPS in the fraction, which
// is scaled to ±1. The second half mirrors the first.
struct Interpolator {
    float coefficients[3][MOST_TAPS / 2][MOST_TAPS + 1];
};

ivec3 first_cell(uvec3 position) {
    return ivec3(position >> FRACTION_BITS);
}

// Sets `float weights[MOST_TAPS]`. A macro, so that the coefficients stay in the uniform block.
#define TAP_WEIGHTS(interpolator, axis, position, weights)                                         \
    {                                                                                              \
        float t =                                                                                  \
            float(int(position & ((1u << FRACTION_BITS) - 1))) / float(1 << (FRACTION_BITS - 1)) - \
            1.0;                                                                                   \
        UNROLLED(tap, (TAPS + 1) / 2) {                                                            \
            float parts[2] = {0.0, 0.0}; /* even, and odd over t */                                \
            UNROLLED(down, TAPS + 1) {                                                             \
                int power = TAPS - down;                                                           \
                float coefficient = interpolator.coefficients[axis][tap][power];                   \
                parts[power & 1] =                                                                 \
                    down < 2 ? coefficient : fma(parts[power & 1], t * t, coefficient);            \
            }                                                                                      \
            float odd = 2 * tap + 1 == TAPS ? 0.0 : t * parts[1];                                  \
            weights[tap] = parts[0] + odd;                                                         \
            weights[TAPS - 1 - tap] = parts[0] - odd;                                              \
        }                                                                                          \
    }

// exp(2πi·turns). Vulkan's own sine and cosine may be wrong by 2^-11.
vec2 phasor(float turns) {
    float angle = (turns - round(turns)) * 1.57079632679, square = angle * angle;  // of a quarter
    vec2 z = vec2(1.0);
    UNROLLED(i, 4)
        z = 1.0 - z * square / vec2((8 - 2 * i) * (7 - 2 * i), (9 - 2 * i) * (8 - 2 * i));
    z.y *= angle;
    UNROLLED(i, 2) z = vec2(z.x * z.x - z.y * z.y, 2.0 * z.x * z.y);
    return z;
}

// The turns by which a sample's wave advances over `shift` voxels along each axis, between ±1/2.
vec3 turns_over(uvec3 position, ivec3 shift, ivec3 grid_size) {
    // In half cells, which keeps the offset of the first tap whole.
    uvec3 whole =
        uvec3(2 * first_cell(position) + TAPS - 2) * uvec3(abs(shift)) % uvec3(2 * grid_size);
    vec3 fraction = vec3(position & ((1u << FRACTION_BITS) - 1)) / float(1 << FRACTION_BITS);
    vec3 turns =
        vec3(sign(shift)) * (0.5 * vec3(whole) + fraction * vec3(abs(shift))) / vec3(grid_size);
    return vec3((turns - round(turns)).xy, DIMENSIONS == 3 ? turns.z - round(turns.z) : 0.0);
}
