// The magnitudes of complex values. An invocation owns one.
#include "common/complex.glsl"
LINE_GROUP;

PARAMETERS {
    Vec2s values;
    Floats magnitudes;
    uint count;
};

void main() {
    uint i = linear_index();
    if (i < count) magnitudes.at[i] = modulus(values.at[i]);
}
