// Samples a field at the nodes of another, which may be the same or finer. An invocation owns one.
#include "common/pairs.glsl"
#include "common/affine.glsl"
#include "common/field.glsl"
TILE_GROUP;
layout(constant_id = 1) const bool SAME_NODES = true;

PARAMETERS {
    Quads source;
    Quads target;
    ivec3 source_nodes;
    ivec3 nodes;
    Affine to_source;
};

void main() {
    ivec3 own = ivec3(gl_GlobalInvocationID);
    if (!within(own, nodes)) return;
    int index = flatten(own, nodes);
    vec3 vector;
    if (SAME_NODES)
        vector = load(source, index).xyz;
    else
        vector = sample_field(source, source_nodes, map_point(to_source, vec3(own)));
    store(target, index, vector);
}
