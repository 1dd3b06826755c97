// Blurs a grid of vectors by (1 2 1)/4 along each axis. Past the edge, the edge's vector goes on.
// An invocation owns one vector.
#include "registration/cells.glsl"
TILE_GROUP;

PARAMETERS {
    Quads source;
    Quads target;
    ivec3 size;
};

void main() {
    ivec3 own = ivec3(gl_GlobalInvocationID);
    if (!within(own, size)) return;
    vec3 sum = vec3(0.0);
    int reach = DIMENSIONS - 2;
    for (int z = -reach; z <= reach; ++z) {
        UNROLLED(i, 9) {
            ivec3 offset = ivec3(i % 3 - 1, i / 3 - 1, z), weights = 2 - abs(offset);
            int index = flatten(clamp(own + offset, ivec3(0), size - 1), size);
            sum += float(weights.x * weights.y * weights.z) * load(source, index).xyz;
        }
    }
    store(target, flatten(own, size), sum / (DIMENSIONS == 3 ? 64.0 : 32.0));
}
