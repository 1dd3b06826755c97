// Displacement fields: vectors at the nodes of a grid, with linear interpolation between them.
#include "common/pairs.glsl"
#include "common/interpolate.glsl"

void load_corners(Quads field, Cell cell, out vec3 corners[8]) {
    UNROLLED(i, 8) corners[i] = load(field, corner(cell, i)).xyz;
}

vec3 blend(vec3 corners[8], vec3 fraction) {
    UNROLLED(i, 4) corners[i] = mix(corners[i], corners[i + 4], fraction.z);
    UNROLLED(i, 2) corners[i] = mix(corners[i], corners[i + 2], fraction.y);
    return mix(corners[0], corners[1], fraction.x);
}

// The derivative of `blend` along each axis of the grid, as columns.
mat3 blend_slopes(vec3 corners[8], vec3 fraction) {
    mat3 slopes;
    UNROLLED(axis, 3) {
        vec3 low = fraction, high = fraction;
        low[axis] = 0.0;
        high[axis] = 1.0;
        slopes[axis] = blend(corners, high) - blend(corners, low);
    }
    return slopes;
}

vec3 sample_field(Quads field, ivec3 size, vec3 node) {
    Cell cell = cell_at(node, size);
    vec3 corners[8];
    load_corners(field, cell, corners);
    return blend(corners, cell.fraction);
}
