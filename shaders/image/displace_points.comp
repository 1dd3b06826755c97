// Replaces points with their displacements. An invocation owns one.
#include "image/mapping.glsl"
LINE_GROUP;

PARAMETERS {
    Vec4s points;
    Quads field;
    Mapping mapping;
    uint count;
};

void main() {
    uint i = linear_index();
    if (i < count) points.at[i].xyz = displacement(mapping, field, points.at[i].xyz);
}
