// Forward DFTs of up to 25 points in registers.
#include "common/complex.glsl"

const int LARGEST_RADIX = 25, LARGEST_BUTTERFLY = 6;

vec2 times_minus_i(vec2 a) {
    return vec2(a.y, -a.x);
}

void butterfly_3(inout vec2 a, inout vec2 b, inout vec2 c) {
    const float SIN_120 = 0.86602540378;
    vec2 sum = b + c, even = a - 0.5 * sum, odd = SIN_120 * times_minus_i(b - c);
    a += sum;
    b = even + odd;
    c = even - odd;
}

// The DFT of the first `n` values, for n from 1 to 6. Each size adds to a driver's time to compile.
void butterfly(inout vec2 v[LARGEST_BUTTERFLY], int n) {
    if (n == 2) {
        vec2 sum = v[0] + v[1];
        v[1] = v[0] - v[1];
        v[0] = sum;
    } else if (n == 3) {
        butterfly_3(v[0], v[1], v[2]);
    } else if (n == 4) {
        vec2 a = v[0] + v[2], b = v[0] - v[2], c = v[1] + v[3], d = times_minus_i(v[1] - v[3]);
        v = vec2[](a + c, b + d, a - c, b - d, v[4], v[5]);
    } else if (n == 5) {
        const float COS_72 = 0.30901699437, COS_144 = -0.80901699437;
        const float SIN_72 = 0.95105651630, SIN_144 = 0.58778525229;
        vec2 outer = v[1] + v[4], outer_odd = times_minus_i(v[1] - v[4]);
        vec2 inner = v[2] + v[3], inner_odd = times_minus_i(v[2] - v[3]);
        vec2 a = v[0] + COS_72 * outer + COS_144 * inner,
             b = SIN_72 * outer_odd + SIN_144 * inner_odd;
        vec2 c = v[0] + COS_144 * outer + COS_72 * inner,
             d = SIN_144 * outer_odd - SIN_72 * inner_odd;
        v = vec2[](v[0] + outer + inner, a + b, c + d, c - d, a - b, v[5]);
    } else if (n == 6) {
        // 2 and 3 have no common factor, so in this order they need no twiddles.
        butterfly_3(v[0], v[2], v[4]);
        butterfly_3(v[3], v[5], v[1]);
        v = vec2[](v[0] + v[3], v[2] - v[5], v[4] + v[1], v[0] - v[3], v[2] + v[5], v[4] - v[1]);
    }
}

// The largest butterfly that divides a radix.
int first_factor(int radix) {
    return radix % 6 == 0 ? 6 : radix % 5 == 0 ? 5 : radix % 4 == 0 ? 4 : radix % 3 == 0 ? 3 : 2;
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
