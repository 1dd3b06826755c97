// One axis of the pruned FFT. A workgroup owns some lines, which stay in shared memory between the
// stages, and an invocation takes many butterflies in turn.
#include "nufft/fft.glsl"
TEAM_GROUP;

shared Pair exchange[GROUP_LINES * PITCH];

void run_stage(int stage, int radix, int grid) {
    for (uint item = gl_LocalInvocationID.x; item < butterflies_in_group(radix);
         item += gl_WorkGroupSize.x) {
        Butterfly own = butterfly_at(stage, radix, item);
        if (line_of(own) >= lines) continue;
        vec2 v[LARGEST_RADIX];
        if (stage > 0)
            UNROLLED(r, radix) v[r] = floats_of(exchange[place_of(own, r)]);
        transform(own, grid, v);
        if (stage < STAGES - 1)
            UNROLLED(r, radix) exchange[place_of(own, r)] = to_pair(v[r]);
    }
}

void main() {
    for (int turn = 0; turn < (SUMS ? summed : 1); ++turn) {
        int grid = int(gl_WorkGroupID.z) + turn;
        run_stage(0, RADIX_0, grid);
        barrier();
        run_stage(1, RADIX_1, grid);
        if (STAGES == 3) {
            barrier();
            run_stage(2, RADIX_2, grid);
        }
        if (SUMS) barrier();
    }
}
