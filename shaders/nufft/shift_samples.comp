// The samples whose adjoint is the point-spread function around `shift`. An invocation owns one
// sorted sample.
#include "nufft/samples.glsl"
LINE_GROUP;
layout(constant_id = 2) const bool WEIGHTED = false;

PARAMETERS {
    Uvec2s xy;
    Uvec2s z_index;
    Floats weights;
    Vec2s values;
    ivec3 grid_size;
    uint count;
    ivec3 shift;
};

void main() {
    uint own = linear_index();
    if (own >= count) return;
    uvec4 sorted = uvec4(xy.at[own], z_index.at[own]);
    vec3 turns = turns_over(sorted.xyz, shift, grid_size);
    float weight = WEIGHTED ? weights.at[sorted.w] : 1.0;
    values.at[sorted.w] = weight * phasor(turns.x + turns.y + turns.z);
}
