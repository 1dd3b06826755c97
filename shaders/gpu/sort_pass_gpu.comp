// One digit of a radix sort. A workgroup owns a run of pairs, and an invocation one digit's
// counter. The run is sorted in shared memory first, so that each digit's pairs are written side by
// side.
#include "gpu/sort.glsl"
layout(local_size_x = 128) in;
#include "gpu/scan.glsl"
layout(constant_id = 1) const int LONGEST_RUN = 1024;

const uint LANES = gl_WorkGroupSize.x, ROUNDS = LONGEST_RUN / LANES, WORDS = LANES / 32;

shared uint counters[LANES];
// For each digit, a bit for each invocation that holds it in this round.
shared uint holders[WORDS][LANES];
shared Pair staged[SCATTER ? LONGEST_RUN : 1];

// How many earlier pairs of the run have the digit. All invocations must call it, once a round.
uint rank_of(uint digit, bool exists) {
    uint lane = gl_LocalInvocationID.x, own_word = lane / 32, own_bit = 1u << lane % 32;
    if (exists) atomicOr(holders[own_word][digit], own_bit);
    barrier();
    uint rank = counters[digit], added = 0;
    UNROLLED(word, WORDS) {
        uint earlier = word < own_word ? ~0u : word == own_word ? own_bit - 1 : 0;
        rank += bitCount(holders[word][digit] & earlier);
        added += bitCount(holders[word][lane]);
    }
    barrier();
    counters[lane] += added;
    UNROLLED(word, WORDS) holders[word][lane] = 0;
    barrier();
    return rank;
}

void main() {
    uint run = group_index(), lane = gl_LocalInvocationID.x;
    if (run >= runs) return;
    uint first = run * run_length, size = min(run_length, count - first);
    Pair pairs[ROUNDS];
    UNROLLED(i, ROUNDS) pairs[i] = source.at[first + min(i * LANES + lane, size - 1)];
    counters[lane] = 0;
    if (!SCATTER) {
        barrier();
        UNROLLED(i, ROUNDS)
            if (i * LANES + lane < size) atomicAdd(counters[digit_of(pairs[i])], 1);
        barrier();
        if (lane < digits) table.at[lane * runs + run] = counters[lane];
        return;
    }

    uint in_target = lane < digits ? table.at[lane * runs + run] : 0, ranks[ROUNDS];
    UNROLLED(word, WORDS) holders[word][lane] = 0;
    barrier();
    UNROLLED(i, ROUNDS) ranks[i] = rank_of(digit_of(pairs[i]), i * LANES + lane < size);

    // The counters become each digit's start in the sorted run, and then the way from there out.
    uint in_staged = sum_before(counters[lane]);
    counters[lane] = in_staged;
    barrier();
    UNROLLED(i, ROUNDS)
        if (i * LANES + lane < size) staged[counters[digit_of(pairs[i])] + ranks[i]] = pairs[i];
    barrier();
    counters[lane] = in_target - in_staged;
    barrier();
    UNROLLED(i, ROUNDS) {
        uint place = i * LANES + lane;
        if (place < size) target.at[counters[digit_of(staged[place])] + place] = staged[place];
    }
}
