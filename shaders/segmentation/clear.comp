// Returns the touched bricks to zero. An invocation owns one.
#include "segmentation/field.glsl"
layout(local_size_x = LIST_GROUP_SIZE) in;

PARAMETERS {
    Uints field;
    Uints inside;
    Uints was_front;
    Uints brick_flags;
    Uints touched;
    FrontStatePointer state;
    Lattice lattice;
};

void main() {
    if (linear_index() >= state.it.touched.count) return;
    ivec3 first = point_of(lattice, touched.at[linear_index()]);
    brick_flags.at[brick_of(lattice, first)] = 0;
    for (int row = 0; row < rows_in_brick(lattice); ++row) {
        ivec3 point = first + row_offset(row);
        if (!LEVEL_SET) field.at[row_of(lattice, point)] = 0;
        if (!LEVEL_SET || !within(point, lattice.size)) continue;
        UNROLLED(x, BRICK)
            if (point.x + x < lattice.size.x) field.at[flatten(point, lattice.size) + x] = 0;
        atomicAnd(inside.at[word_of(lattice, point)], 0);
        atomicAnd(was_front.at[word_of(lattice, point)], 0);
    }
}
