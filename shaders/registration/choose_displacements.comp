// Gives each cell the displacement of least cost, with a penalty on its squared distance from a
// smooth guess. An invocation owns one cell.
#include "registration/displacements.glsl"
LINE_GROUP;

PARAMETERS {
    Floats costs;
    Quads guesses;
    Quads choices;
    FieldStatePointer state;
    uint count;
    ivec2 radii;
    float coupling;    // per squared world unit
    uint has_guesses;  // without them, the guess is no displacement
    Affine from_blocks;
};

void main() {
    uint cell = linear_index(), index = cell;
    if (cell >= count) return;
    ivec3 radius = radius_of(radii, state);
    mat3 axes = linear_part(from_blocks);
    vec3 guess = has_guesses != 0 ? load(guesses, cell).xyz : vec3(0.0), best = vec3(0.0);
    float least = LARGEST_FLOAT;
    for (int z = -radius.z; z <= radius.z; ++z)
        for (int y = -radius.y; y <= radius.y; ++y)
            for (int x = -radius.x; x <= radius.x; ++x, index += count) {
                vec3 vector = axes * vec3(x, y, z), off = vector - guess;
                float cost = costs.at[index] + coupling * dot(off, off);
                best = cost < least ? vector : best;
                least = min(least, cost);
            }
    store(choices, cell, best);
}
