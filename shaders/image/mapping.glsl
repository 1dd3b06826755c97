// A transform, from the points of one space to those of another: linear·p + vectors·u(to_field·p).
#include "common/pairs.glsl"
#include "common/affine.glsl"
#include "common/interpolate.glsl"
#include "common/field.glsl"
layout(constant_id = 0) const bool HAS_FIELD = false;

struct Mapping {
    Affine linear;
    Affine to_field;
    Affine vectors;
    ivec4 field_size;
};

// As in ITK, nothing is displaced outside the field.
vec3 displacement(Mapping mapping, Quads field, vec3 point) {
    vec3 node = map_point(mapping.to_field, point);
    if (!HAS_FIELD || !covers(mapping.field_size.xyz, node)) return vec3(0.0);
    return map_vector(mapping.vectors, sample_field(field, mapping.field_size.xyz, node));
}

vec3 map_through(Mapping mapping, Quads field, vec3 point) {
    return map_point(mapping.linear, point) + displacement(mapping, field, point);
}

// The mapping and its derivative, with the field's edge going on outside it.
vec3 map_with_slopes(Mapping mapping, Quads field, vec3 point, out mat3 slopes) {
    slopes = linear_part(mapping.linear);
    if (!HAS_FIELD) return map_point(mapping.linear, point);
    vec3 node = map_point(mapping.to_field, point), corners[8];
    Cell cell = cell_at(node, mapping.field_size.xyz);
    load_corners(field, cell, corners);
    mat3 along_nodes = blend_slopes(corners, cell.fraction);
    UNROLLED(axis, 3)
        along_nodes[axis] *= float(node[axis] >= 0.0 && node[axis] <= mapping.field_size[axis] - 1);
    slopes += linear_part(mapping.vectors) * along_nodes * linear_part(mapping.to_field);
    return map_point(mapping.linear, point) +
           map_vector(mapping.vectors, blend(corners, cell.fraction));
}
