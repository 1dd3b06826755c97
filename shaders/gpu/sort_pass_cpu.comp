// One digit of a radix sort. An invocation owns a run of pairs and a counter for each digit, so it
// needs no atomics.
#include "gpu/sort.glsl"
layout(local_size_x = 8) in;

// As many as fit in shared memory.
const int MOST_DIGITS = 1024;
// Pairs in each round of the loop, whose cache misses then overlap.
const int AT_ONCE = 4;

shared uint counters[MOST_DIGITS][gl_WorkGroupSize.x];

void main() {
    uint own = linear_index(), lane = gl_LocalInvocationID.x;
    if (own >= runs) return;
    for (uint digit = 0; digit < digits; ++digit) {
        counters[digit][lane] = SCATTER ? table.at[digit * runs + own] : 0;
    }
    uint end = min((own + 1) * run_length, count);
    for (uint first = own * run_length; first < end; first += AT_ONCE) {
        Pair pairs[AT_ONCE];
        UNROLLED(i, AT_ONCE) pairs[i] = source.at[min(first + i, end - 1)];
        UNROLLED(i, AT_ONCE) {
            if (first + i >= end) continue;
            uint place = counters[digit_of(pairs[i])][lane]++;
            if (SCATTER) target.at[place] = pairs[i];
        }
    }
    if (SCATTER) return;
    for (uint digit = 0; digit < digits; ++digit) {
        table.at[digit * runs + own] = counters[digit][lane];
    }
}
