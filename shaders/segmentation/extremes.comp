// The greatest finite voxel, or the greatest negated one (w), and how many are not whole numbers
// (x). A workgroup owns one partial result of each.
#include "common/reduce.glsl"
#include "common/voxels.glsl"
layout(constant_id = 0) const uint VOXEL_TYPE = F32;

PARAMETERS {
    Uints image;
    Vec4s greatest;
    Vec4s least;
    uint count;
};

void main() {
    vec4 high = NOTHING, low = NOTHING;
    uint in_word = 32 / bits_in(VOXEL_TYPE);
    FOR_EACH(word, (count + in_word - 1) / in_word)
        UNROLLED(i, in_word) {
            float value = voxel(image, VOXEL_TYPE, int(word * in_word + i));
            if (!is_finite(value) || word * in_word + i >= count) continue;
            high.x += float(value != floor(value));
            high.w = max(high.w, value);
            low.w = max(low.w, -value);
        }
    store_partial(greatest, high);
    barrier();
    store_partial(least, low);
}
