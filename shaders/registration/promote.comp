// Makes a level's best distinct candidates the starts of the next, which begins if this one has
// ended. One workgroup does it, and an invocation owns one candidate.
#include "registration/patches.glsl"
layout(local_size_x = 128) in;

PARAMETERS {
    Candidates candidates;
    Candidates starts;
    Uints running;  // candidates: of this level, and of the next
    uint count;
    uint promoted;          // The next level has places for this many,
    uint given;             // and then these, which the host has filled.
    float least_share;      // of the best score, below which a candidate is dropped
    float greatest_change;  // of volume, past which a candidate has run away
    float radius;
    float nearest;  // A candidate this near to a better one is the same.
};

shared float scores[gl_WorkGroupSize.x];
shared bool is_kept[gl_WorkGroupSize.x];

// Under local correlation, which is the only metric that has more than one start.
float score_of(Candidate c) {
    float score = -c.cost * sqrt(c.overlap), change = determinant(linear_part(c.accepted));
    bool is_sane = change < greatest_change && change * greatest_change > 1.0;
    return is_finite(score) && is_sane && c.prior > 0.0 ? max(score, 0.0) : 0.0;
}

bool is_better(uint other, uint own) {
    return scores[other] > scores[own] || (scores[other] == scores[own] && other < own);
}

// About how far apart they put a point at the radius.
float distance_between(Affine a, Affine b) {
    vec4 squares = vec4(0.0);
    UNROLLED(i, 3) squares += (a.rows[i] - b.rows[i]) * (a.rows[i] - b.rows[i]);
    return sqrt(squares.w + radius * radius / 3.0 * (squares.x + squares.y + squares.z));
}

void main() {
    uint own = gl_LocalInvocationID.x;
    Candidate candidate = candidates.at[min(own, count - 1)];
    float score = score_of(candidate);
    scores[own] = candidate.prior > 0.0 ? score * candidate.prior : -1.0;
    barrier();
    bool keeps = own < count && candidate.prior > 0.0;
    for (uint other = 0; other < count; ++other) {
        if (!is_better(other, own)) continue;
        float apart = distance_between(candidate.accepted, candidates.at[other].accepted);
        keeps = keeps && apart > nearest && scores[own] >= least_share * scores[other];
    }
    is_kept[own] = keeps;
    barrier();
    uint rank = 0, kept = 0;
    for (uint other = 0; other < count; ++other) {
        kept += uint(is_kept[other]);
        rank += uint(is_kept[other] && is_better(other, own));
    }
    if (own < count) candidates.at[own].score = score;
    if (keeps && rank < promoted) {
        starts.at[rank].accepted = starts.at[rank].trial = candidate.accepted;
        starts.at[rank].prior = candidate.prior;
        starts.at[rank].running = 1;
    }
    if (own >= kept && own < promoted) {
        starts.at[own].prior = 0.0;
        starts.at[own].running = 0;
    }
    if (own == 0 && candidate.evaluations > 0 && running.at[0] == 0)
        running.at[1] = min(kept, promoted) + given;
}
