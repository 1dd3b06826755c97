// Sums the polled voxels' weighted indices (xyz) and their weights (w). A saturating weight finds
// the same body in any contrast. An invocation owns one partial result.
#include "image/survey.glsl"
LINE_GROUP;

PARAMETERS {
    Vec4s polled;
    SurveyPointer survey;
    Vec4s partials;
    uint count;
};

// The weight is 1 from this share of the range up.
const float SATURATION = 0.2;

void main() {
    if (linear_index() >= count) return;
    float low = survey.it.low, scale = survey.it.scale;
    vec4 sum = vec4(0.0);
    for (uint i = linear_index(); i < POLLED; i += count) {
        vec4 own = polled.at[i];
        float weight = clamp((own.w - low) * scale / SATURATION, 0.0, 1.0);
        if (own.x >= 0.0) sum += weight * weight * vec4(own.xyz, 1.0);
    }
    partials.at[linear_index()] = sum;
}
