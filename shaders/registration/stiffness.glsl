// The regulariser R: for each axis, first differences (membrane) and second ones (bending), taken
// wherever they fit in the grid.
struct Stiffness {
    vec4 membrane;  // for each axis
    vec4 bending;
};

// The entries of R between a node and those from two before it to two after it, along one axis.
void stencil(Stiffness stiffness, int axis, int position, int size, out float entries[5]) {
    bool before = position > 0, after = position + 1 < size;
    // Whether a second difference is centred before, on and after the node.
    bvec3 fits = bvec3(position > 1, before && after, position + 2 < size);
    vec3 centred = stiffness.bending[axis] * vec3(fits);
    entries[0] = centred.x;
    entries[1] = -2.0 * (centred.x + centred.y) - stiffness.membrane[axis] * float(before);
    entries[3] = -2.0 * (centred.y + centred.z) - stiffness.membrane[axis] * float(after);
    entries[4] = centred.z;
    entries[2] = -(entries[0] + entries[1] + entries[3] + entries[4]);
}
