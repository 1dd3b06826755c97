// Samples the moving image through a transform. An invocation owns one voxel of the result.
#include "image/mapping.glsl"
TILE_GROUP;
layout(constant_id = 1) const uint VOXEL_TYPE = F32;
// A value of Rust's Interpolation. NEAREST and LABEL keep the voxel type, and need a cleared
// result.
layout(constant_id = 2) const uint INTERPOLATION = 0;
const uint LINEAR = 0, NEAREST = 1, CUBIC = 2, LABEL = 3;

PARAMETERS {
    Uints moving;
    Quads field;
    Uints result;
    ivec3 moving_size;
    uint outside;  // the bits of the value outside the moving image
    ivec3 result_size;
    Mapping mapping;
};

// The Catmull-Rom spline.
float sample_cubic(vec3 point) {
    vec3 low = floor(point), t = point - low, s = 1.0 - t;
    vec3 weights[4] = {-0.5 * t * s * s, s * (1.0 + t - 1.5 * t * t), t * (1.0 + s - 1.5 * s * s),
                       -0.5 * s * t * t};
    float sum = 0.0;
    UNROLLED(z, 4)
        UNROLLED(y, 4)
            UNROLLED(x, 4) {
                ivec3 tap = clamp(ivec3(low) - 1 + ivec3(x, y, z), ivec3(0), moving_size - 1);
                sum += weights[x].x * weights[y].y * weights[z].z *
                       voxel(moving, VOXEL_TYPE, flatten(tap, moving_size));
            }
    return sum;
}

// The label whose corners have the most linear weight between them.
uint sample_label(vec3 point) {
    Cell cell = cell_at(point, moving_size);
    uint labels[8], best = 0;
    float weights[8], most = 0.0;
    UNROLLED(i, 8) {
        vec3 along = mix(1.0 - cell.fraction, cell.fraction, bvec3(i & 1, i & 2, i & 4));
        labels[i] = voxel_bits(moving, VOXEL_TYPE, corner(cell, i));
        weights[i] = along.x * along.y * along.z;
    }
    UNROLLED(i, 8) {
        float total = 0.0;
        UNROLLED(j, 8) total += labels[j] == labels[i] ? weights[j] : 0.0;
        best = total > most ? labels[i] : best;
        most = max(most, total);
    }
    return best;
}

uint sampled_bits(vec3 point) {
    if (INTERPOLATION == NEAREST)
        return voxel_bits(moving, VOXEL_TYPE, nearest(point, moving_size));
    if (INTERPOLATION == LABEL) return sample_label(point);
    float value = INTERPOLATION == CUBIC ? sample_cubic(point)
                                         : sample_linear(moving, VOXEL_TYPE, moving_size, point).w;
    // A voxel that is not finite does not spread to its neighbours.
    if (VOXEL_TYPE == F32 && !is_finite(value)) return moving.at[nearest(point, moving_size)];
    return floatBitsToUint(value);
}

void main() {
    ivec3 own = ivec3(gl_GlobalInvocationID);
    if (!within(own, result_size)) return;
    vec3 point = map_through(mapping, field, vec3(own));
    uint bits = outside;
    if (covers(moving_size, point)) bits = sampled_bits(point);

    int index = flatten(own, result_size);
    int width = INTERPOLATION == NEAREST || INTERPOLATION == LABEL ? bits_in(VOXEL_TYPE) : 32;
    if (width == 32)
        result.at[index] = bits;
    else if (bits != 0)
        atomicOr(result.at[index / (32 / width)], bits << index % (32 / width) * width);
}
