// The Gaussian smoother B along one axis, with zeros past the edge. An invocation owns one node.
#include "common/pairs.glsl"
TILE_GROUP;

PARAMETERS {
    Quads source;
    Quads target;
    ivec3 nodes;
    int axis;
    float sigma;  // in nodes
};

void main() {
    ivec3 own = ivec3(gl_GlobalInvocationID);
    if (!within(own, nodes)) return;
    int index = flatten(own, nodes), stride = ivec3(1, nodes.x, nodes.x * nodes.y)[axis];
    int radius = int(ceil(3.0 * sigma));
    vec3 sum = vec3(0.0);
    for (int i = -min(radius, own[axis]); i <= min(radius, nodes[axis] - 1 - own[axis]); ++i) {
        sum += exp(-0.5 * float(i * i) / (sigma * sigma)) * load(source, index + i * stride).xyz;
    }
    store(target, index, sum);
}
