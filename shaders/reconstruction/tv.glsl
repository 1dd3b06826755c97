// GBPDNA's state, and the finite differences D. The dual of the gradient holds τ1·w: one array of
// voxels for each axis, zero on that axis's last plane.
struct TvState {
    uint running;
    uint iterations;
    float step;    // τ1
    float shrink;  // v = shrink · z
};
POINTER(TvStatePointer, TvState);

int stride_of(int axis, ivec3 size) {
    return axis == 0 ? 1 : axis == 1 ? size.x : size.x * size.y;
}

// Dᴴ of the dual at one voxel. Before a row's first voxel comes the last of another, which is zero.
vec2 adjoint_difference(Vec2s dual, ivec3 size, int dimensions, int index) {
    vec2 sum = vec2(0.0);
    UNROLLED(axis, dimensions) {
        int own = axis * size.x * size.y * size.z + index, stride = stride_of(axis, size);
        sum -= dual.at[own];
        if (index >= stride) sum += dual.at[own - stride];
    }
    return sum;
}
