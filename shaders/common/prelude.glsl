// What build.rs puts before every shader.
//
// Buffers are reached by device address, with no bounds check. Lavapipe 22.3 silently ends a
// shader's loops after 65,535 rounds in all, so no invocation's work may grow without bound.
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_scalar_block_layout : require

// Opens the block that becomes the fields of the kernel's Rust type.
#define PARAMETERS layout(binding = 0, std430) uniform Parameters

// Declares a pointer to an array whose elements are `at[i]`.
#define ARRAY(Name, Element, alignment)                                                \
    layout(buffer_reference, std430, buffer_reference_align = alignment) buffer Name { \
        Element at[];                                                                  \
    }

// Declares a pointer to one struct, `it`, which Rust sees under the struct's name.
#define POINTER(Name, Struct)                                                   \
    layout(buffer_reference, std430, buffer_reference_align = 16) buffer Name { \
        Struct it;                                                              \
    }

ARRAY(Uints, uint, 4);
ARRAY(Uvec2s, uvec2, 8);
ARRAY(Uvec4s, uvec4, 16);
ARRAY(Floats, float, 4);
ARRAY(Vec2s, vec2, 8);
ARRAY(Vec4s, vec4, 16);

// Workgroups for kernels that take any size, which the device then chooses: a line, a tile, and
// a team that shares out work in shared memory.
#define LINE_GROUP layout(local_size_x_id = 100) in
#define TILE_GROUP layout(local_size_x_id = 101, local_size_y_id = 102) in
#define TEAM_GROUP layout(local_size_x_id = 103) in

// A long dispatch is folded into rows, so these can run past the count that was asked for.
const uint GROUPS_IN_ROW = 1024;
#define group_index() (gl_WorkGroupID.y * GROUPS_IN_ROW + gl_WorkGroupID.x)
#define linear_index() (group_index() * gl_WorkGroupSize.x + gl_LocalInvocationID.x)

// Shares `count` elements among a row of workgroups. Each takes one stretch, for its cache's sake.
// A kernel that reads gl_NumWorkGroups, as this does, is never cut to shorten a submission.
#define FOR_EACH(i, count)                                                              \
    for (uint total_count = uint(count), lanes = gl_WorkGroupSize.x,                    \
              stretch = ((total_count - 1) / (gl_NumWorkGroups.x * lanes) + 1) * lanes, \
              i = gl_WorkGroupID.x * stretch + gl_LocalInvocationID.x,                  \
              stretch_end = min((gl_WorkGroupID.x + 1) * stretch, total_count);         \
         i < stretch_end; i += lanes)

// Repeats a statement in straight-line code, so that arrays that it indexes stay in registers.
#define UNROLLED(i, count) [[unroll]] for (int i = 0; i < int(count); ++i)

const float LARGEST_FLOAT = 3.402823e38;

// Tests the exponent's bits, because drivers may assume that arithmetic never meets NaN.
bool is_finite(float value) {
    return (floatBitsToUint(value) & 0x7f800000u) != 0x7f800000u;
}

// Arrays of points have x fastest.
int flatten(ivec3 point, ivec3 size) {
    return point.x + size.x * (point.y + size.y * point.z);
}

ivec3 unflatten(uint index, ivec3 size) {
    uint row = index / uint(size.x);
    uint slice = row / uint(size.y);
    return ivec3(index - row * uint(size.x), row - slice * uint(size.y), slice);
}

bool within(ivec3 point, ivec3 size) {
    return all(lessThan(uvec3(point), uvec3(size)));
}
