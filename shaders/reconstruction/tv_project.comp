// Moves the dual along the prediction's gradient, and projects it onto a ball of radius μ. An
// invocation owns one voxel.
#include "reconstruction/tv.glsl"
TILE_GROUP;
layout(constant_id = 0) const int DIMENSIONS = 3;

PARAMETERS {
    Vec2s prediction;
    Vec2s dual;
    ivec3 size;
    float mu;
};

// τ2, just under 1/‖D‖².
const float DUAL_STEP = 0.99 / 4.0;

void main() {
    ivec3 own = ivec3(gl_GlobalInvocationID);
    if (!within(own, size)) return;
    int index = flatten(own, size), voxels = size.x * size.y * size.z;
    vec2 centre = prediction.at[index], moved[DIMENSIONS];
    float squares = 0.0;
    UNROLLED(axis, DIMENSIONS) {
        int next = own[axis] + 1 < size[axis] ? index + stride_of(axis, size) : index;
        moved[axis] = dual.at[axis * voxels + index] +
                      DUAL_STEP / DIMENSIONS * (prediction.at[next] - centre);
        squares += dot(moved[axis], moved[axis]);
    }
    float factor = squares > mu * mu ? mu * inversesqrt(squares) : 1.0;
    UNROLLED(axis, DIMENSIONS) dual.at[axis * voxels + index] = factor * moved[axis];
}
