// Builds the active set: the woken points that are on the front or have just left it. Elsewhere φ
// is ±1 and stays so. An invocation owns the 32 points of a word.
#include "segmentation/level_set.glsl"
layout(local_size_x = LIST_GROUP_SIZE) in;

PARAMETERS {
    Uints inside;
    Uints woken;
    Uints woken_words;
    Uints was_front;
    Uints active_points;
    Uints new_points;
    FrontStatePointer state;
    Lattice lattice;
};

// Past the lattice's edge, a point is its own neighbour.
uint inside_at(ivec3 point) {
    return inside.at[word_of(lattice, clamp(point, ivec3(0), lattice.size - 1))];
}

void append(Uints keys, int list, uint first_key, uint bits) {
    if (bits == 0) return;
    uint place, count = bitCount(bits);
    RESERVE(state.it.lists[list], count, place);
    for (; bits != 0; bits &= bits - 1) keys.at[place++] = first_key + findLSB(bits);
}

void main() {
    if (linear_index() >= state.it.lists[WOKEN_WORDS].count) return;
    uint key = woken_words.at[linear_index()];
    ivec3 first = point_of(lattice, key);
    int word = word_of(lattice, first), remaining = lattice.size.x - first.x;
    uint exists = remaining < 32 ? (1u << remaining) - 1 : ~0u;

    uint own = inside.at[word];
    uint left = own << 1 | (first.x > 0 ? inside_at(first - ivec3(1, 0, 0)) >> 31 : own & 1);
    uint right = own >> 1 | inside_at(first + ivec3(32, 0, 0)) << 31;
    uint front = (own ^ left) | ((own ^ right) & (remaining > 32 ? ~0u : exists >> 1));
    UNROLLED(side, 2) {
        front |= own ^ inside_at(first + ivec3(0, 2 * side - 1, 0));
        front |= own ^ inside_at(first + ivec3(0, 0, 2 * side - 1));
    }

    uint before = was_front.at[word], chosen = woken.at[word] & (front | before) & exists;
    woken.at[word] = 0;
    was_front.at[word] = front;
    append(active_points, ACTIVE_POINTS, key, chosen);
    append(new_points, NEW_POINTS, key, chosen & ~before);
}
