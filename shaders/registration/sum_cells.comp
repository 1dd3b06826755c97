// Warps the moving image, and sums the metric's moments. An invocation owns one cell.
#include "registration/cells.glsl"
#include "registration/metric.glsl"
#include "registration/moments.glsl"
layout(local_size_x = 16, local_size_y = 4) in;

PARAMETERS {
    Floats fixed_image;  // jittered
    Uints moving;
    Quads field;
    Vec4s table;
    Quads moments;
    ivec3 fixed_size;
    ivec3 moving_size;
    ivec3 nodes;
    ivec3 cell_size;
    Affine to_moving;
    Affine vector_to_moving;
};

void main() {
    ivec3 own = ivec3(gl_GlobalInvocationID), cells = cells_of(nodes);
    if (!within(own, cells)) return;
    vec3 corners[8];
    load_cell(field, nodes, own, corners);
    ivec3 first = own * cell_size, count = min(cell_size, fixed_size - first);
    // From here on, the corners are indices of the moving image.
    UNROLLED(i, 8) {
        vec3 corner = vec3(first + corner_offset(i) * cell_size) - 0.5;
        corners[i] = map_point(to_moving, corner) + map_vector(vector_to_moving, corners[i]);
    }
    vec3 per_voxel = 1.0 / vec3(cell_size);
    Moments sums = NO_MOMENTS;
    for (int z = 0; z < count.z; ++z)
        for (int y = 0; y < count.y; ++y)
            for (int x = 0; x < count.x; ++x) {
                int index = flatten(first + ivec3(x, y, z), fixed_size);
                vec3 point = blend(corners, (vec3(x, y, z) + jitter(index) + 0.5) * per_voxel);
                float value = fixed_image.at[index];
                vec4 sampled = sample_linear(moving, F32, moving_size, point);
                if (!surrounds(moving_size, point) || !is_present(value) || !is_present(sampled))
                    continue;
                observe(sums, table, value,
                        vec4(pull_gradient(vector_to_moving, sampled.xyz), sampled.w));
            }
    store_moments(moments, flatten(own, cells), cells.x * cells.y * cells.z, sums);
}
