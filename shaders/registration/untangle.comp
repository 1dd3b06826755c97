// Moves each node towards the mean of the cells around it: a little everywhere, and all the way
// where a cell is about to fold. An invocation owns one node.
#include "registration/cells.glsl"
TILE_GROUP;

PARAMETERS {
    Quads source;
    Quads target;  // may be the source
    Quads means;
    ivec3 nodes;
    float diffusion;  // the share of the way that every node goes
};

// The smoothing sets in at the first of these Jacobian determinants, and is complete at the second.
// Higher ones would keep thin sulci from closing.
const float SQUEEZED = 0.15, CRUSHED = 0.03;

void main() {
    ivec3 own = ivec3(gl_GlobalInvocationID), cells = cells_of(nodes);
    if (!within(own, nodes)) return;
    vec3 mean = vec3(0.0);
    float least = LARGEST_FLOAT;
    UNROLLED(i, CORNERS) {
        vec4 cell = load(means, cell_beside(own, i, cells));
        mean += cell.xyz / float(CORNERS);
        least = min(least, cell.w);
    }
    float share = clamp((SQUEEZED - least) / (SQUEEZED - CRUSHED), diffusion, 1.0);
    int index = flatten(own, nodes);
    store(target, index, mix(load(source, index).xyz, mean, share));
}
