// Turns each cell's moments into its share of the metric's gradient and Hessian, with the weights
// of all the windows that hold it. An invocation owns one cell.
#include "registration/cells.glsl"
#include "registration/metric.glsl"
#include "registration/moments.glsl"
TILE_GROUP;

PARAMETERS {
    Vec4s weights;
    Vec4s moments;
    ivec3 nodes;
};

void main() {
    ivec3 own = ivec3(gl_GlobalInvocationID), cells = cells_of(nodes);
    if (!within(own, cells)) return;
    int index = flatten(own, cells), count = cells.x * cells.y * cells.z;
    vec4 mean = vec4(0.0);
    UNROLLED(i, CORNERS) mean += weights.at[flatten(own + corner_offset(i), nodes)];
    mean /= float(CORNERS);
    vec3 gradient = gradient_of(load_gradients(moments, index, count), mean);
    moments.at[GRADIENT * count + index].xyz = gradient;
    if (!HAS_HESSIAN) return;
    moments.at[DIAGONAL * count + index].xyz *= mean.w;
    moments.at[REST * count + index].xyz *= mean.w;
}
