// Writes the states that `evolve` changed, and wakes their neighbours. An invocation owns an
// active point.
#include "segmentation/level_set.glsl"
layout(local_size_x = LIST_GROUP_SIZE) in;

PARAMETERS {
    Uints field;
    Uints inside;
    Uints woken;
    Uints woken_words;
    Uints active_points;
    Uints pending;
    FrontStatePointer state;
    Lattice lattice;
};

void main() {
    uint i = linear_index();
    if (i >= state.it.step.count) return;
    ivec3 point = point_of(lattice, active_points.at[i]);
    uint before = field.at[flatten(point, lattice.size)], after = pending.at[i];
    if (after == before) return;
    field.at[flatten(point, lattice.size)] = after;
    if (is_inside(before) != is_inside(after))
        atomicXor(inside.at[word_of(lattice, point)], 1u << (point.x & 31));
    wake_around(state, woken, woken_words, lattice, point);
}
