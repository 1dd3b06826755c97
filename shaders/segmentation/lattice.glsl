// The points that a front moves over. They are the image's voxels or, where lengths in millimetres
// matter, voxels cut along their long axes into near cubes.
//
// Speeds, and the fill's field, are bytes in bricks of 4×4×4 points, with a uvec4 for each slice. A
// key packs a point's indices into 32 bits.
const int BRICK = 4;

struct Lattice {
    ivec3 size;
    int brick_depth;  // 1 in 2D
    ivec3 image_size;
    int words_in_row;  // of a bit set
    ivec3 bricks;
    int key_shift_y;
    vec3 spacing;  // in the finest one
    int key_shift_z;
};

uint key_of(Lattice lattice, ivec3 point) {
    return uint(point.x) | uint(point.y) << lattice.key_shift_y |
           uint(point.z) << lattice.key_shift_z;
}

ivec3 point_of(Lattice lattice, uint key) {
    uint below_y = (1u << lattice.key_shift_y) - 1, below_z = (1u << lattice.key_shift_z) - 1;
    return ivec3(key & below_y, (key & below_z) >> lattice.key_shift_y, key >> lattice.key_shift_z);
}

// The element of a row of `to` that holds the centre of one of a row of `from`.
ivec3 rescaled(ivec3 index, ivec3 from, ivec3 to) {
    return from == to ? index : ivec3((2 * uvec3(index) + 1) * uvec3(to) / (2 * uvec3(from)));
}

ivec3 voxel_of(Lattice lattice, ivec3 point) {
    return rescaled(min(point, lattice.size - 1), lattice.size, lattice.image_size);
}

int brick_of(Lattice lattice, ivec3 point) {
    return flatten(point >> 2, lattice.bricks);
}

// The word that holds a point's byte, and three of its neighbours' along x.
int row_of(Lattice lattice, ivec3 point) {
    return (brick_of(lattice, point) * lattice.brick_depth + (point.z & 3)) * BRICK + (point.y & 3);
}

int rows_in_brick(Lattice lattice) {
    return BRICK * lattice.brick_depth;
}

// From a brick's first point to that of one of its rows.
ivec3 row_offset(uint row) {
    return ivec3(0, row & 3, row >> 2);
}

// The word of a bit set that holds a point's bit.
int word_of(Lattice lattice, ivec3 point) {
    return (point.x >> 5) + lattice.words_in_row * (point.y + lattice.size.y * point.z);
}

// The fill's byte is u + 127, so that cleared memory is outside.
const int FILLED = 254;

int byte_in(uint row, int x) {
    return int(row >> 8 * x & 255);
}

// A speed is from −127 to 127, or this where the front may not go.
const int BLOCKED = -128;

int speed_in(uint row, int x) {
    return int(row) << (24 - 8 * x) >> 24;
}
