// Prefix sums across a workgroup, whose size is declared before this file is included.
const uint SEGMENT = 8, SEGMENTS = gl_WorkGroupSize.x / SEGMENT;

shared uint scan_terms[gl_WorkGroupSize.x], segment_sums[SEGMENTS];

// The sum of `term` over the invocations before this one. All of them must call it, once.
uint sum_before(uint term) {
    uint lane = gl_LocalInvocationID.x, segment = lane / SEGMENT, sum = 0;
    scan_terms[lane] = term;
    barrier();
    UNROLLED(i, SEGMENT - 1) {
        uint other = scan_terms[segment * SEGMENT + i];
        sum += i < lane % SEGMENT ? other : 0;
    }
    if (lane % SEGMENT == SEGMENT - 1) segment_sums[segment] = sum + term;
    barrier();
    UNROLLED(i, SEGMENTS - 1) {
        uint other = segment_sums[i];
        sum += i < segment ? other : 0;
    }
    return sum;
}
