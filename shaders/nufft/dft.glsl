// Forward DFTs of up to 32 points in registers.
#include "common/complex.glsl"

const int LARGEST_RADIX = 32, LARGEST_BUTTERFLY = 8;

vec2 times_minus_i(vec2 a) {
    return vec2(a.y, -a.x);
}

void butterfly_2(inout vec2 a, inout vec2 b) {
    vec2 sum = a + b;
    b = a - b;
    a = sum;
}

void butterfly_3(inout vec2 a, inout vec2 b, inout vec2 c) {
    const float SIN_120 = 0.86602540378;
    vec2 sum = b + c, even = a - 0.5 * sum, odd = SIN_120 * times_minus_i(b - c);
    a += sum;
    b = even + odd;
    c = even - odd;
}

void butterfly_4(inout vec2 a, inout vec2 b, inout vec2 c, inout vec2 d) {
    vec2 even = a + c, even_odd = a - c, odd = b + d, odd_odd = times_minus_i(b - d);
    a = even + odd;
    b = even_odd + odd_odd;
    c = even - odd;
    d = even_odd - odd_odd;
}

// The DFT of the first `n` values, for n from 1 to 6, or 8.
void butterfly(inout vec2 v[LARGEST_BUTTERFLY], int n) {
    if (n == 2) {
        butterfly_2(v[0], v[1]);
    } else if (n == 3) {
        butterfly_3(v[0], v[1], v[2]);
    } else if (n == 4) {
        butterfly_4(v[0], v[1], v[2], v[3]);
    } else if (n == 5) {
        const float COS_72 = 0.30901699437, COS_144 = -0.80901699437;
        const float SIN_72 = 0.95105651630, SIN_144 = 0.58778525229;
        vec2 outer = v[1] + v[4], outer_odd = times_minus_i(v[1] - v[4]);
        vec2 inner = v[2] + v[3], inner_odd = times_minus_i(v[2] - v[3]);
        vec2 a = v[0] + COS_72 * outer + COS_144 * inner,
             b = SIN_72 * outer_odd + SIN_144 * inner_odd;
        vec2 c = v[0] + COS_144 * outer + COS_72 * inner,
             d = SIN_144 * outer_odd - SIN_72 * inner_odd;
        v = vec2[](v[0] + outer + inner, a + b, c + d, c - d, a - b, v[5], v[6], v[7]);
    } else if (n == 6) {
        // 2 and 3 have no common factor, so in this order they need no twiddles.
        butterfly_3(v[0], v[2], v[4]);
        butterfly_3(v[3], v[5], v[1]);
        v = vec2[](v[0] + v[3], v[2] - v[5], v[4] + v[1], v[0] - v[3], v[2] + v[5], v[4] - v[1],
                   v[6], v[7]);
    } else if (n == 8) {
        const float SIN_45 = 0.70710678119;
        butterfly_4(v[0], v[2], v[4], v[6]);
        butterfly_4(v[1], v[3], v[5], v[7]);
        v[3] = SIN_45 * (times_minus_i(v[3]) + v[3]);
        v[5] = times_minus_i(v[5]);
        v[7] = SIN_45 * (times_minus_i(v[7]) - v[7]);
        UNROLLED(i, 4) butterfly_2(v[2 * i], v[2 * i + 1]);
        v = vec2[](v[0], v[2], v[4], v[6], v[1], v[3], v[5], v[7]);
    }
}

// The largest butterfly that divides a radix.
int first_factor(int radix) {
    return radix % 8 == 0   ? 8
           : radix % 6 == 0 ? 6
           : radix % 5 == 0 ? 5
           : radix % 4 == 0 ? 4
           : radix % 3 == 0 ? 3
                            : 2;
}

// exp(−2πi·k/radix) for the radix of one stage. The including shader defines it.
vec2 root_of_unity(int stage, int k);

// The DFT of the first `radix` values, which must be a product of two butterflies.
void dft(inout vec2 v[LARGEST_RADIX], int radix, int stage) {
    int rows = first_factor(radix), columns = radix / rows;
    vec2 turned[LARGEST_RADIX], part[LARGEST_BUTTERFLY];
    UNROLLED(i, LARGEST_BUTTERFLY) part[i] = vec2(0.0);
    UNROLLED(column, columns) {
        UNROLLED(row, rows) part[row] = v[row * columns + column];
        butterfly(part, rows);
        UNROLLED(row, rows) {
            int k = row * column;
            turned[row * columns + column] =
                k == 0 ? part[row] : times(part[row], root_of_unity(stage, k));
        }
    }
    UNROLLED(row, rows) {
        UNROLLED(column, columns) part[column] = turned[row * columns + column];
        butterfly(part, columns);
        UNROLLED(column, columns) v[row + rows * column] = part[column];
    }
}
