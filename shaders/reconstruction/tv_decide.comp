// Shrinks z, keeps the step stable, and decides whether GBPDNA goes on. One workgroup does it.
#include "common/reduce.glsl"
#include "reconstruction/tv.glsl"

PARAMETERS {
    Vec4s image_partials;
    Vec4s sample_partials;
    TvStatePointer state;
    uint image_count;
    uint sample_count;
    float epsilon;
    float tolerance;
};

// Below this relative change of the image, A·Δx is mostly rounding.
const float LEAST_MEASURABLE_CHANGE = 1e-4;

void main() {
    vec4 image, samples;
    reduce_partials(image_partials, image_count, image);
    barrier();
    if (!reduce_partials(sample_partials, sample_count, samples)) return;
    float change = sqrt(image.x), size = sqrt(image.y), z_norm = sqrt(samples.x);
    state.it.shrink = z_norm > epsilon ? 1.0 - epsilon / z_norm : 0.0;

    // τ1·‖A‖² must stay below 1. A mode for which it does not grows until it dominates Δx, and
    // then shows its gain here, so no power iteration is needed.
    bool started = state.it.iterations > 0;
    if (started && change > LEAST_MEASURABLE_CHANGE * size && state.it.step * samples.y > image.x) {
        state.it.step = 0.9 * image.x / samples.y;
    }

    // The image also stands still while the dual gathers, so the constraint must hold as well.
    float excess = (sqrt(samples.z) - epsilon) * sqrt(state.it.step);
    state.it.running = uint(!started || max(change, excess) > tolerance * size);
    state.it.iterations += 1;
}
