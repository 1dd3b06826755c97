// Smooths the nodes of cells that are nearly folded. An invocation owns one node.
#include "registration/cells.glsl"
layout(local_size_x = 32, local_size_y = 4) in;

PARAMETERS {
    Vec4s field;
    Vec4s means;
    ivec3 nodes;
    float threshold;
};

void main() {
    ivec3 own = ivec3(gl_GlobalInvocationID), cells = cells_of(nodes);
    if (!within(own, nodes)) return;
    int around[CORNERS];
    float least = LARGEST_FLOAT;
    UNROLLED(i, CORNERS) {
        around[i] = flatten(clamp(own - corner_offset(i), ivec3(0), cells - 1), cells);
        least = min(least, means.at[around[i]].w);
    }
    if (least >= threshold) return;
    vec3 mean = vec3(0.0);
    UNROLLED(i, CORNERS) mean += means.at[around[i]].xyz / float(CORNERS);
    field.at[flatten(own, nodes)].xyz = mean;
}
