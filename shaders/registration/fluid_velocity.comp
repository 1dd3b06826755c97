// Adam's step in each cell: the running mean of the force over its running length, so that faint
// edges move as fast as strong ones. An invocation owns one cell.
#include "registration/cells.glsl"
#include "registration/field_state.glsl"
TILE_GROUP;

PARAMETERS {
    Quads field;
    Quads gradients;
    Quads memory;  // the running mean of the force, and in w that of its square
    Quads velocities;
    FieldStatePointer state;
    ivec3 nodes;
    float speed;
    float faint_force;
    Affine to_nodes;
};

// The share of each running mean that an iteration keeps. A level has only about ten of them.
const vec4 KEPT = vec4(vec3(0.5), 0.7);

void main() {
    ivec3 own = ivec3(gl_GlobalInvocationID), cells = cells_of(nodes);
    if (!within(own, cells)) return;
    vec3 corners[8];
    load_cell(field, nodes, own, corners);
    // The velocity acts before the field, so the force goes back through the field's Jacobian.
    vec3 force = -mean_in_cell(gradients, nodes, own);
    force += pull_gradient(to_nodes, force * blend_slopes(corners, vec3(0.5)));

    int index = flatten(own, cells);
    vec4 means = mix(vec4(force, dot(force, force)), load(memory, index), KEPT);
    store(memory, index, means);
    means /= 1.0 - pow(KEPT, vec4(state.it.evaluations + 1));
    store(velocities, index, speed * means.xyz * inversesqrt(means.w + faint_force * faint_force));
}
