// Samples the moving image at the fixed one's voxels, under the field. An invocation owns one
// voxel.
#include "common/missing.glsl"
#include "registration/cells.glsl"
TILE_GROUP;

PARAMETERS {
    Uints moving;
    Quads field;
    Floats warped;
    ivec3 fixed_size;
    ivec3 moving_size;
    ivec3 nodes;
    Affine to_nodes;
    Affine to_moving;
    Affine vector_to_moving;
};

void main() {
    ivec3 own = ivec3(gl_GlobalInvocationID);
    if (!within(own, fixed_size)) return;
    vec3 vector = sample_field(field, nodes, map_point(to_nodes, vec3(own)));
    vec3 point = map_point(to_moving, vec3(own)) + map_vector(vector_to_moving, vector);
    vec4 sampled = sample_linear(moving, F32, moving_size, point);
    bool is_there = covers(moving_size, point) && is_present(sampled);
    warped.at[flatten(own, fixed_size)] = is_there ? sampled.w : MISSING;
}
