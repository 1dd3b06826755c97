// One explicit step of φ += Δt·F·|∇φ|, with F = α·C + (1 − α)·D. An invocation owns an active
// point, and leaves its new state for `commit`, so that every point reads the same old field.
#include "segmentation/level_set.glsl"
layout(local_size_x = LIST_GROUP_SIZE) in;

PARAMETERS {
    Uints speeds;
    Uints field;
    Uints active_points;
    Uints pending;
    FrontStatePointer state;
    Lattice lattice;
    float time_step;
    float curvature_weight;  // α
};

// Smaller changes of φ are dropped. This acts as a least speed.
const float LEAST_CHANGE = 1.0 / 1024.0;
// After this many turns a point may only follow D. Each point then changes finitely often, so the
// active set must empty, even where noise would keep a few points swinging for ever.
const int MOST_TURNS = 16;
// Keeps the normal defined where φ is flat.
const float FLAT = 1e-6;

float phi[27];  // the 3×3×3 neighbourhood, without its corners

float at(ivec3 offset) {
    return phi[flatten(offset + 1, ivec3(3))];
}

ivec3 unit(int axis) {
    return ivec3(equal(ivec3(0, 1, 2), ivec3(axis % 3)));
}

// C = div(∇φ/|∇φ|), as the difference of the normals on a point's opposite faces.
float curvature() {
    float sum = 0.0;
    UNROLLED(axis, 3)
        UNROLLED(side, 2) {
            ivec3 across = (2 * side - 1) * unit(axis);
            vec3 gradient;
            gradient[0] = at(across) - at(ivec3(0));
            UNROLLED(other, 2) {
                ivec3 along = unit(axis + 1 + other);
                float difference =
                    (at(along) - at(-along)) + (at(across + along) - at(across - along));
                gradient[1 + other] = 0.25 * difference;
            }
            sum += gradient[0] * inversesqrt(dot(gradient, gradient) + FLAT);
        }
    return sum;
}

// |∇φ| from the side that the front comes from.
float upwind_gradient(float direction) {
    vec3 rise;
    UNROLLED(axis, 3) {
        vec2 sides = direction * (vec2(at(unit(axis)), at(-unit(axis))) - at(ivec3(0)));
        rise[axis] = max(max(sides.x, sides.y), 0.0);
    }
    return length(rise);
}

uint evolved(ivec3 own) {
    int index = flatten(own, lattice.size),
        data = speed_in(speeds.at[row_of(lattice, own)], own.x & 3);
    if (data == BLOCKED) return state_of(-1.0, 0);
    uint before = field.at[index];
    ivec3 strides = ivec3(1, lattice.size.x, lattice.size.x * lattice.size.y);
    ivec3 steps[3] = {-min(own, 1) * strides, ivec3(0), min(lattice.size - 1 - own, 1) * strides};
    bool on_front = false;
    UNROLLED(z, 3)
        UNROLLED(y, 3)
            UNROLLED(x, 3) {
                int distance = abs(x - 1) + abs(y - 1) + abs(z - 1);
                if (distance == 3) continue;
                uint neighbour =
                    distance == 0 ? before : field.at[index + steps[x].x + steps[y].y + steps[z].z];
                phi[x + 3 * y + 9 * z] = phi_of(neighbour);
                if (distance == 1) on_front = on_front || is_inside(neighbour) != is_inside(before);
            }

    // Off the front the clamped distance is ±1. Restoring that keeps the band two points wide.
    float old = phi_of(before), next = is_inside(before) ? 1.0 : -1.0;
    if (on_front) {
        float speed = mix(float(data) / 127.0, curvature(), curvature_weight);
        next = clamp(old + time_step * speed * upwind_gradient(sign(speed)), -1.0, 1.0);
    }

    uint turns = before & ((1u << TURN_BITS) - 1);
    bool falls = next < old;
    if (abs(next - old) < LEAST_CHANGE || (turns >= MOST_TURNS && falls == data > 0)) return before;
    return state_of(next, turns + uint(falls != ((turns & 1) == 1)));
}

void main() {
    uint i = linear_index();
    if (i == 0)
        UNROLLED(list, 3) state.it.lists[list] = EMPTY_LIST;
    if (i < state.it.step.count) pending.at[i] = evolved(point_of(lattice, active_points.at[i]));
}
