// The samples of the linear stages: small patches of points, and the transforms that are tried.
// Positions are in each image's frame, which has its origin at the image's centre.
#include "common/affine.glsl"
#include "common/interpolate.glsl"
#include "common/missing.glsl"

const int PATCH_POINTS = 16;

struct PatchShape {
    vec4 offsets[PATCH_POINTS];
};

// One start of the optimiser.
struct Candidate {
    Affine accepted;
    Affine trial;
    Affine direction;  // of the search: a displacement, linear in the mapped point over the radius
    float cost;        // at `accepted`, like the next two
    float overlap;
    float slope;  // along `direction`
    float step;   // from `accepted` to `trial`
    float scale;  // the step that the Gauss-Newton direction was last seen to need
    uint evaluations;
    uint running;
    uint unused;
};
ARRAY(Candidates, Candidate, 16);

// The gradient (12), the Hessian (6 × 10), the cost and the number of pairs.
const int PATCH_SUMS = 74;
// A partial result is a whole number of vec4, and repeats the last sum to fill them.
const int PADDED_SUMS = 76;

// Where the product of two components of a vector with `size` of them is kept.
int pair_index(int a, int b, int size) {
    int low = min(a, b), high = max(a, b);
    return low * size - low * (low + 1) / 2 + high;
}

// The gradient along the frame's axes in xyz, and the value in w; MISSING outside the image.
vec4 sample_frame(Uints image, ivec3 size, Affine to_index, vec3 position) {
    vec3 point = map_point(to_index, position);
    vec4 sampled = sample_linear(image, F32, size, point);
    return vec4(pull_gradient(to_index, sampled.xyz), surrounds(size, point) ? sampled.w : MISSING);
}
