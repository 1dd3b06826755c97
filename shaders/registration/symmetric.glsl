// A symmetric 3×3 matrix.
#include "common/pairs.glsl"

struct Symmetric {
    vec3 diagonal;
    vec3 rest;  // yz, zx, xy
};
const Symmetric ZERO_SYMMETRIC = Symmetric(vec3(0.0), vec3(0.0));

// From an array of `count` diagonals, followed by as many of the rest.
Symmetric load_symmetric(Quads planes, int index, int count) {
    return Symmetric(load(planes, index).xyz, load(planes, count + index).xyz);
}

Symmetric outer(vec3 a) {
    return Symmetric(a * a, a.yzx * a.zxy);
}

mat3 full(Symmetric s) {
    return mat3(s.diagonal.x, s.rest.z, s.rest.y, s.rest.z, s.diagonal.y, s.rest.x, s.rest.y,
                s.rest.x, s.diagonal.z);
}

void add_outer(inout Symmetric sum, float weight, vec3 a) {
    sum.diagonal += weight * outer(a).diagonal;
    sum.rest += weight * outer(a).rest;
}

Symmetric scaled(float factor, Symmetric s) {
    return Symmetric(factor * s.diagonal, factor * s.rest);
}
