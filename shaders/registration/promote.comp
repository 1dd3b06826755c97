// Makes a level's best candidates the starts of the next, which begins if this one has ended. An
// invocation owns one candidate.
#include "registration/patches.glsl"
layout(local_size_x = 32) in;

PARAMETERS {
    Candidates candidates;
    Candidates starts;
    Uints running;  // candidates: of this level, and of the next
    uint count;
    uint start_count;
    // If this is not zero, the starts are the best alone and its shifts by this along each axis.
    float shift;
};

// The first start comes from the headers. Another must score this much more to replace it, so
// that a symmetric object is not turned for nothing.
const float HEADER_BONUS = 1.05;

// Under local correlation, which is the only metric that has more than one start.
float score_of(uint i) {
    float score = -candidates.at[i].cost * sqrt(candidates.at[i].overlap);
    return is_finite(score) ? score * (i == 0 ? HEADER_BONUS : 1.0) : -LARGEST_FLOAT;
}

void begin(uint place, Affine transform) {
    starts.at[place].accepted = starts.at[place].trial = transform;
}

void main() {
    uint own = linear_index(), rank = 0;
    if (own >= count) return;
    // All invocations must agree on each score to the last bit, so one expression gives them all.
    float own_score = 0.0;
    [[dont_unroll]] for (uint i = 0; i < count; ++i) {
        uint other = (own + i) % count;
        float score = score_of(other);
        own_score = i == 0 ? score : own_score;
        rank += uint(score > own_score || (score == own_score && other < own));
    }
    Affine best = candidates.at[own].accepted;
    if (rank < (shift == 0.0 ? start_count : 1)) begin(rank, best);
    if (rank != 0) return;
    for (uint i = 1; shift != 0.0 && i < start_count; ++i) {
        Affine shifted = best;
        UNROLLED(axis, 3)
            if (axis == (i - 1) / 2) shifted.rows[axis].w += i % 2 == 1 ? -shift : shift;
        begin(i, shifted);
    }
    if (candidates.at[own].evaluations > 0 && running.at[0] == 0) running.at[1] = start_count;
}
