// One digit of a radix sort: counts each run's digits or, once the counts are scanned, moves the
// pairs.
#include "common/pairs.glsl"
layout(constant_id = 0) const bool SCATTER = false;

PARAMETERS {
    Pairs source;
    Pairs target;
    Uints table;  // [digit][run]
    uint count;
    uint runs;
    uint run_length;
    uint shift;
    uint digits;
};

uint digit_of(Pair pair) {
    return (bits_of(pair).x >> shift) & (digits - 1);
}
