// One digit of a radix sort. An invocation owns a run of pairs and a counter for each digit, so it
// needs no atomics.
#include "gpu/sort.glsl"
layout(local_size_x = 32) in;

shared uint counters[128][gl_WorkGroupSize.x];

void main() {
    uint own = linear_index(), lane = gl_LocalInvocationID.x;
    if (own >= runs) return;
    for (uint digit = 0; digit < digits; ++digit) {
        counters[digit][lane] = SCATTER ? table.at[digit * runs + own] : 0;
    }
    for (uint i = own * run_length; i < min((own + 1) * run_length, count); ++i) {
        Pair pair = source.at[i];
        uint place = counters[digit_of(pair)][lane]++;
        if (SCATTER) target.at[place] = pair;
    }
    if (SCATTER) return;
    for (uint digit = 0; digit < digits; ++digit) {
        table.at[digit * runs + own] = counters[digit][lane];
    }
}
