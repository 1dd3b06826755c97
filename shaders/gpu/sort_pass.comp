// One digit of a radix sort: counts the digits or, once the counts are scanned, moves the pairs.
// An invocation owns a run of pairs and a counter for each digit, so it needs no atomics.
#include "common/pairs.glsl"
layout(local_size_x = 32) in;
layout(constant_id = 0) const bool SCATTER = false;

PARAMETERS {
    Pairs source;
    Pairs target;
    Uints table;  // [digit][run]
    uint count;
    uint run;
    uint runs;
    uint shift;
    uint bits;
};

shared uint counters[128][gl_WorkGroupSize.x];

void main() {
    uint own = linear_index(), lane = gl_LocalInvocationID.x, digits = 1u << bits;
    if (own >= runs) return;
    for (uint digit = 0; digit < digits; ++digit) {
        counters[digit][lane] = SCATTER ? table.at[digit * runs + own] : 0;
    }
    for (uint i = own * run; i < min(own * run + run, count); ++i) {
        Pair pair = source.at[i];
        uint place = counters[(bits_of(pair).x >> shift) & (digits - 1)][lane]++;
        if (SCATTER) target.at[place] = pair;
    }
    if (SCATTER) return;
    for (uint digit = 0; digit < digits; ++digit) {
        table.at[digit * runs + own] = counters[digit][lane];
    }
}
