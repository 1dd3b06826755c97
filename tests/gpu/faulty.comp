// A kernel with whatever faults its constants and macros ask for, and with none by default.
#version 460
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_control_flow_attributes : require

layout(local_size_x = 64) in;

// Values that are all alive at once, which take a register each.
layout(constant_id = 0) const int LIVE = 1;
// The length of an array that is indexed by data, and so cannot be in registers once it is long.
layout(constant_id = 1) const int INDEXED = 1;
// Floats of shared memory.
layout(constant_id = 2) const int SHARED = 1;
// The side of a square of statements in straight-line code.
layout(constant_id = 3) const int UNROLLED = 1;

#ifndef NAME
#define NAME result
#endif

layout(buffer_reference, std430) buffer Floats { float at[]; };
layout(buffer_reference, std430) buffer Counts { uvec4 at; };
layout(binding = 0) uniform Parameters {
    Floats values;
    Counts counts;
    uint rounds;
};

shared float exchange[SHARED];

void main() {
    uint lane = gl_GlobalInvocationID.x;
    float live[LIVE], indexed[INDEXED];
    [[unroll]] for (int i = 0; i < LIVE; ++i)
        live[i] = values.at[lane + i];
    for (uint round = 0; round < rounds; ++round) {
        float value = values.at[lane + round];
        [[unroll]] for (int i = 0; i < LIVE; ++i)
            live[i] = live[i] * live[i] + value;
        indexed[uint(value) % INDEXED] = value;
        exchange[(lane + round) % SHARED] = value;
    }
    barrier();

    float NAME = indexed[lane % INDEXED] + exchange[lane % SHARED];
    [[unroll]] for (int i = 0; i < LIVE; ++i)
        NAME = NAME * live[i] + 1;
    [[unroll]] for (int i = 0; i < UNROLLED; ++i) {
        [[unroll]] for (int j = 0; j < UNROLLED; ++j)
            NAME = sin(NAME) / (NAME + i) + j;
    }
    values.at[lane] = NAME;
#ifdef COMPONENT_ATOMIC
    atomicAdd(counts.at.y, 1);
#endif
}
