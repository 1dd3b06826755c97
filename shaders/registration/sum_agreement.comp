// The share of the local correlation of two identical images that a pair reaches. One workgroup
// does it.
#include "common/reduce.glsl"

PARAMETERS {
    Vec4s partials;  // from fit_windows.comp
    Floats agreement;
    uint count;
};

void main() {
    vec4 total;
    if (reduce_partials(partials, count, total)) agreement.at[0] = total.x / min(total.z, -1e-6);
}
