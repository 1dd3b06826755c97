// Lists every touched brick, for the fill to begin shrinking. An invocation owns one.
#include "segmentation/active.glsl"
layout(local_size_x = LIST_GROUP_SIZE) in;

PARAMETERS {
    Uints brick_flags;
    Uints touched;
    Uints list;
    FrontStatePointer state;
    Lattice lattice;
};

void main() {
    FOR_EACH(i, state.it.touched.count) {
        wake_brick(state, brick_flags, list, 0, lattice, point_of(lattice, touched.at[i]));
    }
}
