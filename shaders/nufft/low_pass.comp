// Multiplies sample weights by a Hann window on the centre of k-space. An invocation owns one
// sorted sample.
#include "nufft/samples.glsl"
LINE_GROUP;

PARAMETERS {
    Uvec2s xy;
    Uvec2s z_index;
    Floats weights;
    Floats windowed;
    ivec3 grid_size;
    uint count;
    vec3 radii_in_period;
};

void main() {
    uint own = linear_index();
    if (own >= count) return;
    uvec4 sorted = uvec4(xy.at[own], z_index.at[own]);
    float radius = length(turns_over(sorted.xyz, ivec3(1), grid_size) * radii_in_period);
    float window = radius < 1.0 ? 0.5 + 0.5 * phasor(0.5 * radius).x : 0.0;
    windowed.at[sorted.w] = window * weights.at[sorted.w];
}
