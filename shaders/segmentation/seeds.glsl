// Spheres on the lattice, each with the box of bricks around it. A dispatch has a row of
// workgroups for each, which goes on along z if it is too long.
#include "segmentation/active.glsl"

// A click is widened so that it can grow. The seed mask is one more seed, whose box is everything.
const uint SPHERE = 0, CLICK = 1, MASK = 2;

struct SeedBox {
    ivec3 centre;
    float radius;  // in the finest spacing
    ivec3 first_brick;
    uint kind;
    ivec3 bricks;
    uint brick_count;
};
ARRAY(SeedBoxes, SeedBox, 16);

// A workgroup's place in its seed's row.
const uint MOST_GROUPS = 65535;
#define seed_group() (gl_WorkGroupID.z * MOST_GROUPS + gl_WorkGroupID.x)
#define seed_item() (seed_group() * gl_WorkGroupSize.x + gl_LocalInvocationID.x)

// The first point of one of a seed's bricks.
ivec3 brick_in_box(SeedBox seed, uint index) {
    return BRICK * (seed.first_brick + unflatten(index, seed.bricks));
}

// For a kernel with an invocation to each row of the bricks: its brick, and its row in that.
uvec2 brick_and_row(Lattice lattice, uint item) {
    return lattice.brick_depth == 1 ? uvec2(item >> 2, item & 3) : uvec2(item >> 4, item & 15);
}

bool in_sphere(Lattice lattice, SeedBox seed, ivec3 point) {
    vec3 offset = vec3(point - seed.centre) * lattice.spacing;
    return dot(offset, offset) <= seed.radius * seed.radius;
}
