// For each node y of a new field, solves x + u(x) = A⁻¹y by Newton's method, and stores x − A⁻¹y.
// An invocation owns one node.
#include "image/mapping.glsl"
TILE_GROUP;

PARAMETERS {
    Quads field;
    Quads inverse_field;
    ivec3 size;
    float tolerance;
    Affine to_target;  // from the new field's indices to A⁻¹y
    Mapping mapping;   // x + u(x)
};

const int MOST_ROUNDS = 60;

void main() {
    ivec3 own = ivec3(gl_GlobalInvocationID);
    if (!within(own, size)) return;
    vec3 target = map_point(to_target, vec3(own)), best = target, step = vec3(0.0);
    float least = LARGEST_FLOAT;
    // The field has kinks at its cells' faces, so a step that does not help is halved.
    for (int turn = 0; turn < MOST_ROUNDS && least > tolerance; ++turn) {
        mat3 slopes;
        vec3 miss = target - map_with_slopes(mapping, field, best + step, slopes);
        if (length(miss) < least) {
            best += step;
            least = length(miss);
            step = determinant(slopes) > 1e-3 ? inverse(slopes) * miss : miss;
        } else {
            step *= 0.5;
        }
    }
    store(inverse_field, flatten(own, size), best - target);
}
