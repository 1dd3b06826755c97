// Interpolates images at a continuous index. Past the edge, the edge's value goes on.
#include "common/voxels.glsl"

// The corners of the cell that holds a point.
struct Cell {
    int first;
    ivec3 step;  // to the next corner along each axis
    vec3 fraction;
};

Cell cell_at(vec3 point, ivec3 size) {
    point = clamp(point, vec3(0.0), vec3(size - 1));
    // Clamped again as an integer, so that a NaN cannot become an address.
    ivec3 low = clamp(ivec3(point), ivec3(0), max(size - 2, 0));
    ivec3 step = min(size - 1, 1) * ivec3(1, size.x, size.x * size.y);
    return Cell(flatten(low, size), step, point - vec3(low));
}

int corner(Cell cell, int which) {
    return cell.first + (which & 1) * cell.step.x + (which >> 1 & 1) * cell.step.y +
           (which >> 2) * cell.step.z;
}

int nearest(vec3 point, ivec3 size) {
    return flatten(clamp(ivec3(floor(point + 0.5)), ivec3(0), size - 1), size);
}

// Whether a point lies in some voxel, by ITK's rule.
bool covers(ivec3 size, vec3 point) {
    return all(greaterThanEqual(point, vec3(-0.5))) && all(lessThan(point, vec3(size) - 0.5));
}

// Whether a point lies among the voxel centres, but for rounding, so that it has its own gradient.
bool surrounds(ivec3 size, vec3 point) {
    vec3 middle = 0.5 * vec3(size - 1);
    return all(lessThanEqual(abs(point - middle), middle + 1e-3));
}

// Linear interpolation: the gradient along the index axes in xyz, and the value in w.
vec4 sample_linear(Uints voxels, uint type, ivec3 size, vec3 point) {
    Cell cell = cell_at(point, size);
    vec2 rows[4];  // the value and its x derivative
    UNROLLED(i, 4) {
        float low = voxel(voxels, type, corner(cell, 2 * i));
        float slope = voxel(voxels, type, corner(cell, 2 * i + 1)) - low;
        rows[i] = vec2(low + slope * cell.fraction.x, slope);
    }
    vec3 slices[2];  // and the y derivative
    UNROLLED(i, 2) {
        vec2 slope = rows[2 * i + 1] - rows[2 * i];
        slices[i] = vec3(rows[2 * i] + slope * cell.fraction.y, slope.x);
    }
    vec3 slope = slices[1] - slices[0], result = slices[0] + slope * cell.fraction.z;
    return vec4(result.yz, slope.x, result.x);
}
