// Turns each cell's moments into its share of the metric's gradient and Hessian, with the weights
// of all the windows that hold it. An invocation owns one cell.
#include "registration/cells.glsl"
#include "registration/metric.glsl"
#include "registration/moments.glsl"
TILE_GROUP;

PARAMETERS {
    Quads weights;
    Quads moments;
    ivec3 nodes;
};

void main() {
    ivec3 own = ivec3(gl_GlobalInvocationID), cells = cells_of(nodes);
    if (!within(own, cells)) return;
    int index = flatten(own, cells), count = cells.x * cells.y * cells.z;
    vec4 mean = vec4(0.0);
    UNROLLED(i, CORNERS) mean += load(weights, flatten(own + corner_offset(i), nodes));
    mean /= float(CORNERS);
    vec3 gradient = gradient_of(load_gradients(moments, index, count), mean);
    store(moments, GRADIENT * count + index, gradient);
    if (!HAS_HESSIAN) return;
    store(moments, DIAGONAL * count + index, mean.w * load(moments, DIAGONAL * count + index).xyz);
    store(moments, REST * count + index, mean.w * load(moments, REST * count + index).xyz);
}
