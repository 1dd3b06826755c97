// The trajectory again, in cycles per pixel. An invocation owns one sorted sample.
#include "nufft/samples.glsl"
LINE_GROUP;

PARAMETERS {
    Uvec2s xy;
    Uvec2s z_index;
    Floats trajectory;
    ivec3 grid_size;
    uint count;
};

void main() {
    uint own = linear_index();
    if (own >= count) return;
    uvec4 sorted = uvec4(xy.at[own], z_index.at[own]);
    vec3 turns = turns_over(sorted.xyz, ivec3(1), grid_size);
    UNROLLED(axis, DIMENSIONS) trajectory.at[DIMENSIONS * sorted.w + axis] = turns[axis];
}
