// Reductions in a fixed order. A partial result is three sums and, in w, a maximum.
layout(local_size_x = 128) in;

const vec4 NOTHING = vec4(0.0, 0.0, 0.0, -LARGEST_FLOAT);
const uint REDUCE_LANES = 8;

shared vec4 reduce_scratch[gl_WorkGroupSize.x];

vec4 combine(vec4 a, vec4 b) {
    return vec4(a.xyz + b.xyz, max(a.w, b.w));
}

// Combines every invocation's value. Returns true in the one invocation that gets the result.
bool reduce_group(inout vec4 value) {
    uint lane = gl_LocalInvocationID.x;
    reduce_scratch[lane] = value;
    barrier();
    if (lane < REDUCE_LANES) {
        for (uint i = lane + REDUCE_LANES; i < gl_WorkGroupSize.x; i += REDUCE_LANES) {
            value = combine(value, reduce_scratch[i]);
        }
        reduce_scratch[lane] = value;
    }
    barrier();
    if (lane == 0) {
        for (uint i = 1; i < REDUCE_LANES; ++i) value = combine(value, reduce_scratch[i]);
    }
    return lane == 0;
}

void store_partial(Vec4s partials, vec4 value) {
    if (reduce_group(value)) partials.at[gl_WorkGroupID.x] = value;
}

// Combines an earlier kernel's partial results, like `reduce_group`.
bool reduce_partials(Vec4s partials, uint count, out vec4 total) {
    total = NOTHING;
    FOR_EACH(i, count) total = combine(total, partials.at[i]);
    return reduce_group(total);
}
