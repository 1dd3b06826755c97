// Reads voxels of any stored type, using 32-bit loads alone. `type` is a value of Rust's
// VoxelType, and in a hot loop a specialisation constant.
const uint F32 = 0, U8 = 1, I8 = 2, U16 = 3, I16 = 4, U32 = 5, I32 = 6;

int bits_in(uint type) {
    return type == U8 || type == I8 ? 8 : type == U16 || type == I16 ? 16 : 32;
}

uint voxel_bits(Uints voxels, uint type, int index) {
    int bits = bits_in(type), per_word_log2 = 2 - bits / 16;
    uint word = voxels.at[index >> per_word_log2];
    return word >> (index * bits & 31) & ~0u >> (32 - bits);
}

float voxel(Uints voxels, uint type, int index) {
    uint bits = voxel_bits(voxels, type, index);
    if (type == F32) return uintBitsToFloat(bits);
    if (type == U32) return float(bits);
    int unused = type == I8 || type == I16 ? 32 - bits_in(type) : 0;
    return float(int(bits) << unused >> unused);
}
