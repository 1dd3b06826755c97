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

#define own_brick() \
    (gl_WorkGroupID.z * MOST_LIST_GROUPS * LIST_GROUP_SIZE + gl_GlobalInvocationID.x)

// The first point of one of a seed's bricks.
ivec3 brick_in_box(SeedBox seed, uint index) {
    return BRICK * (seed.first_brick + unflatten(index, seed.bricks));
}

bool in_sphere(Lattice lattice, SeedBox seed, ivec3 point) {
    vec3 offset = vec3(point - seed.centre) * lattice.spacing;
    return dot(offset, offset) <= seed.radius * seed.radius;
}
