// Copies an octant of the point-spread function into its grid. Those with x > 0 count twice, for
// the mirror images that taking the spectrum's real part supplies. An invocation owns one voxel.
TILE_GROUP;

PARAMETERS {
    Vec2s octant;
    Vec2s grid;
    ivec3 size;
    float scale;
    ivec3 grid_size;
    ivec3 first;
};

void main() {
    ivec3 own = ivec3(gl_GlobalInvocationID);
    if (!within(own, size)) return;
    vec2 value = (own.x > 0 ? 2.0 : 1.0) * scale * octant.at[flatten(own, size)];
    grid.at[flatten(first + own, grid_size)] = value;
}
