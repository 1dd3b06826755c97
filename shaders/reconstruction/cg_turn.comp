// The next search direction. An invocation owns one voxel.
#include "reconstruction/cg.glsl"
layout(local_size_x = 128) in;

PARAMETERS {
    Vec2s residual;
    Vec2s direction;
    CgStatePointer state;
    uint count;
};

void main() {
    uint i = linear_index();
    if (i < count) direction.at[i] = residual.at[i] + state.it.beta * direction.at[i];
}
