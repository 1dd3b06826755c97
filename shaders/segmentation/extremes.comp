// Finds the least and the greatest finite voxel, and whether all are whole numbers. An invocation
// owns `words` words of the image, a workgroup's width apart.
#include "common/voxels.glsl"
layout(local_size_x = 128) in;
layout(constant_id = 0) const uint VOXEL_TYPE = F32;

// Each starts as the greatest integer, and only falls.
struct ValueRange {
    int least;
    int negated_greatest;
    int is_whole;
};
POINTER(ValueRangePointer, ValueRange);

PARAMETERS {
    Uints image;
    ValueRangePointer range;
    uint count;
    uint words;
};

// An integer that sorts as the float does. Applied to that, it gives the float's bits back.
int ordered(float value) {
    int bits = floatBitsToInt(value);
    return bits < 0 ? bits ^ 0x7fffffff : bits;
}

void main() {
    uint in_word = 32 / bits_in(VOXEL_TYPE);
    uint first = group_index() * words * gl_WorkGroupSize.x + gl_LocalInvocationID.x;
    uint end = min(first + words * gl_WorkGroupSize.x, (count + in_word - 1) / in_word);
    float least = LARGEST_FLOAT, greatest = -LARGEST_FLOAT;
    bool is_whole = true;
    for (uint word = first; word < end; word += gl_WorkGroupSize.x)
        UNROLLED(i, in_word) {
            float value = voxel(image, VOXEL_TYPE, int(word * in_word + i));
            if (!is_finite(value) || word * in_word + i >= count) continue;
            is_whole = is_whole && value == floor(value);
            least = min(least, value);
            greatest = max(greatest, value);
        }
    // Few invocations have anything new to say, and the rest need no atomic to learn that.
    if (ordered(least) < range.it.least) atomicMin(range.it.least, ordered(least));
    if (ordered(-greatest) < range.it.negated_greatest)
        atomicMin(range.it.negated_greatest, ordered(-greatest));
    if (!is_whole && range.it.is_whole != 0) atomicMin(range.it.is_whole, 0);
}
