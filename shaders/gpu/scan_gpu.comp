// Sums runs of values or, given the sum before each run but the first, turns them into exclusive
// prefix sums. A workgroup owns one run.
layout(local_size_x = 128) in;
#include "gpu/scan.glsl"
layout(constant_id = 0) const int RUN = 1024;
layout(constant_id = 1) const bool DOWN = false;

PARAMETERS {
    Uints values;
    Uints sums;
    uint count;
};

const uint LANES = gl_WorkGroupSize.x, EACH = RUN / LANES;
// A gap after each row of banks keeps the invocations' stretches in different ones.
const uint BANKS = 32;

// Memory is read and written across the invocations, and each sums a stretch of its own.
shared uint staged[RUN + RUN / BANKS];

uint padded(uint i) {
    return i + i / BANKS;
}

void main() {
    uint run = group_index(), first = run * RUN, lane = gl_LocalInvocationID.x;
    if (first >= count) return;
    uint own[EACH], total = 0;
    UNROLLED(i, EACH) {
        uint place = first + i * LANES + lane;
        own[i] = place < count ? values.at[place] : 0;
    }
    if (DOWN) {
        UNROLLED(i, EACH) staged[padded(i * LANES + lane)] = own[i];
        barrier();
        UNROLLED(i, EACH) own[i] = staged[padded(lane * EACH + i)];
    }
    UNROLLED(i, EACH) total += own[i];
    uint sum = sum_before(total);
    if (!DOWN) {
        if (lane == LANES - 1) sums.at[run] = sum + total;
        return;
    }
    if (run > 0) sum += sums.at[run];
    UNROLLED(i, EACH) {
        staged[padded(lane * EACH + i)] = sum;
        sum += own[i];
    }
    barrier();
    UNROLLED(i, EACH) {
        uint place = first + i * LANES + lane;
        if (place < count) values.at[place] = staged[padded(i * LANES + lane)];
    }
}
