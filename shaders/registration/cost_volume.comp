// How unlike a cell's blocks are to the other image's, at each displacement. An invocation owns one
// cell, and one row of displacements along x.
#include "registration/descriptors.glsl"
#include "registration/displacements.glsl"
LINE_GROUP;

PARAMETERS {
    Pairs descriptors;
    Pairs others;
    Floats costs;
    FieldStatePointer state;
    ivec3 blocks;
    ivec3 cells;
    ivec3 cell_blocks;  // 1 or 2 along each axis
    ivec2 radii;
};

// Of the intensity, against the mean of the similarities. It tells the inside of an organ from the
// outside, where both are flat. With more, an organ of another brightness is lost.
const float INTENSITY_WEIGHT = 0.3;

float unlikeness(Descriptor a, Descriptor b) {
    vec4 weights = vec4(vec3(1.0 / float(2 * DIMENSIONS)), INTENSITY_WEIGHT);
    return dot(abs(a.above - b.above) + abs(a.below - b.below), weights);
}

void main() {
    ivec3 radius = radius_of(radii, state), sides = 2 * radius + 1;
    uint count = cells.x * cells.y * cells.z, cell = linear_index() % count;
    int row = int(linear_index() / count);
    if (row >= sides.y * sides.z) return;
    ivec3 first = unflatten(cell, cells) * cell_blocks;
    ivec3 start = ivec3(0, row % sides.y, row / sides.y) - radius;

    // A block that is compared with nothing costs as much as if it stayed, so that the edge of the
    // other image neither draws nor repels it.
    Pair own[8];
    float staying[8], counts[8];
    UNROLLED(i, CORNERS) {
        int index = flatten(min(first + corner_offset(i) * (cell_blocks - 1), blocks - 1), blocks);
        own[i] = descriptors.at[index];
        Descriptor block = descriptor_in(own[i]), other = descriptor_in(others.at[index]);
        staying[i] = unlikeness(block, other);
        counts[i] = float(exists(block) && exists(other)) / float(CORNERS);
    }
    for (int x = 0; x < sides.x; ++x) {
        float cost = 0.0;
        UNROLLED(i, CORNERS) {
            ivec3 there = first + corner_offset(i) * (cell_blocks - 1) + start + ivec3(x, 0, 0);
            int index = flatten(clamp(there, ivec3(0), blocks - 1), blocks);
            Descriptor other = descriptor_in(others.at[index]);
            bool is_there = within(there, blocks) && exists(other);
            cost += counts[i] * (is_there ? unlikeness(descriptor_in(own[i]), other) : staying[i]);
        }
        costs.at[(row * sides.x + x) * count + cell] = cost;
    }
}
