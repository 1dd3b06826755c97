// One axis of the pruned FFT. A workgroup owns some lines, and an invocation holds a few
// butterflies of each stage in registers. Between stages the real parts cross shared memory, and
// then the imaginary parts, which halves the memory and so doubles the workgroups that fit on the
// device.
#include "nufft/fft.glsl"
TEAM_GROUP;

// The most values in an invocation, in a team of 128 or more. The host keeps to it.
const int MOST_HELD = 2 * LARGEST_RADIX;

shared float exchange[GROUP_LINES * PITCH];
// In two arrays, as Mesa's compiler for Apple puts one of over 256 bytes in memory.
float held_real[MOST_HELD], held_imaginary[MOST_HELD];

vec2 held(int i) {
    return vec2(held_real[i], held_imaginary[i]);
}

void hold(int i, int part, float value) {
    if (part == 0) held_real[i] = value;
    if (part == 1) held_imaginary[i] = value;
}

int rounds_of(int radix) {
    return (butterflies_in_group(radix) - 1) / int(gl_WorkGroupSize.x) + 1;
}

// This invocation's butterfly in one round of a stage, if it has one.
bool find_butterfly(int stage, int radix, int turn, out Butterfly own) {
    uint item = turn * gl_WorkGroupSize.x + gl_LocalInvocationID.x;
    own = butterfly_at(stage, radix, item);
    return (turn + 1) * gl_WorkGroupSize.x <= butterflies_in_group(radix) ||
           item < butterflies_in_group(radix);
}

void run_stage(int stage, int radix, int grid) {
    UNROLLED(turn, rounds_of(radix)) {
        Butterfly own;
        vec2 v[LARGEST_RADIX];
        UNROLLED(r, radix) v[r] = stage > 0 ? held(turn * radix + r) : vec2(0.0);
        if (find_butterfly(stage, radix, turn, own) && line_of(own) < lines)
            transform(own, grid, v);
        UNROLLED(r, radix)
            UNROLLED(part, 2) hold(turn * radix + r, part, v[r][part]);
    }
}

// Hands the outputs of a stage to the butterflies of the next.
void pass_on(int stage, int radix, int next_radix) {
    UNROLLED(part, 2) {
        Butterfly own;
        if (part > 0 || stage > 0 || SUMS) barrier();
        UNROLLED(turn, rounds_of(radix))
            if (find_butterfly(stage, radix, turn, own))
                UNROLLED(r, radix) exchange[place_of(own, r)] = held(turn * radix + r)[part];
        barrier();
        UNROLLED(turn, rounds_of(next_radix)) {
            // One that has no butterfly reads another's, which spares a branch.
            if (!find_butterfly(stage + 1, next_radix, turn, own)) own.line = own.which = 0;
            UNROLLED(r, next_radix) hold(turn * next_radix + r, part, exchange[place_of(own, r)]);
        }
    }
}

void main() {
    for (int summand = 0; summand < (SUMS ? summed : 1); ++summand) {
        int grid = int(gl_WorkGroupID.z) + summand;
        run_stage(0, RADIX_0, grid);
        pass_on(0, RADIX_0, RADIX_1);
        run_stage(1, RADIX_1, grid);
        if (STAGES == 3) {
            pass_on(1, RADIX_1, RADIX_2);
            run_stage(2, RADIX_2, grid);
        }
    }
}
