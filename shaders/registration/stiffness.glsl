// The regulariser R: for each axis, first differences (membrane) and second ones (bending), taken
// wherever they fit in the grid. Each of its rows sums to zero.
struct Stiffness {
    vec4 membrane;  // for each axis
    vec4 bending;
};

struct Neighbour {
    float entry;
    int offset;  // from the node's own index
};

// One of a node's 4·DIMENSIONS neighbours in R. Past the edge, its entry is zero.
Neighbour neighbour(Stiffness stiffness, ivec3 own, ivec3 nodes, int which) {
    int axis = which / 4, steps = (which % 2 + 1) * (which % 4 < 2 ? -1 : 1);
    int position = own[axis], size = nodes[axis];
    bool exists = uint(position + steps) < uint(size);
    // A second difference may be centred on either of two nodes that touch.
    float centred =
        float(uint(position - steps) < uint(size)) + float(uint(position + 2 * steps) < uint(size));
    float bending = stiffness.bending[axis];
    float entry = which % 2 == 1 ? bending : -2.0 * bending * centred - stiffness.membrane[axis];
    int stride = ivec3(1, nodes.x, nodes.x * nodes.y)[axis];
    return Neighbour(exists ? entry : 0.0, exists ? steps * stride : 0);
}
