// The next search direction. An invocation owns one voxel.
#include "reconstruction/cg.glsl"
LINE_GROUP;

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
