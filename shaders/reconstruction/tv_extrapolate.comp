// Completes 2v − v_prev. An invocation owns one sample.
#include "reconstruction/tv.glsl"
LINE_GROUP;

PARAMETERS {
    Vec2s z;
    Vec2s extrapolated;
    TvStatePointer state;
    uint count;
};

void main() {
    uint i = linear_index();
    if (i < count) extrapolated.at[i] += 2.0 * state.it.shrink * z.at[i];
}
