// The determinant of a transform's Jacobian. An invocation owns one voxel of the result.
#include "image/mapping.glsl"
TILE_GROUP;

PARAMETERS {
    Quads field;
    Floats result;
    ivec3 result_size;
    Mapping mapping;  // from the result's indices to the same grid's
};

void main() {
    ivec3 own = ivec3(gl_GlobalInvocationID);
    if (!within(own, result_size)) return;
    mat3 slopes;
    map_with_slopes(mapping, field, vec3(own), slopes);
    bool displaced = covers(mapping.field_size.xyz, map_point(mapping.to_field, vec3(own)));
    result.at[flatten(own, result_size)] =
        determinant(displaced ? slopes : linear_part(mapping.linear));
}
