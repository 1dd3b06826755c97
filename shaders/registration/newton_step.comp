// Judges a candidate's trial by Armijo's rule, and sets the next: a Gauss-Newton step from there,
// or a shorter one from before. A workgroup owns one candidate.
#include "registration/patches.glsl"
layout(local_size_x = 128) in;
layout(constant_id = 1) const bool RIGID = true;

PARAMETERS {
    Vec4s partials;
    Candidates candidates;
    Uints running;  // how many of them have a next trial
    uint groups;
    uint most_evaluations;
    float points;  // in all patches
    float radius;
    float longest;  // step, as a distance, like the next
    float tolerance;
};

// The share of the predicted decrease that a step must bring.
const float ARMIJO = 1e-3;
// Points that enter or leave the overlap move the cost by up to this share. Within it, a step is
// judged by the slope at its end.
const float COST_NOISE = 2e-3;
// Holds parameters that the images say nothing about, such as those out of a 2D plane.
const float DAMPING = 1e-5;
// No step may leave less than this share of the overlap.
const float LEAST_KEPT_OVERLAP = 0.5;

const int UNKNOWNS = RIGID ? 6 : 12;

// The partial results are added up in this many columns, by this many invocations each.
const uint COLUMNS = PADDED_SUMS / 4, SHARES = gl_WorkGroupSize.x / COLUMNS;
// An invocation has this many loads under way.
const uint AT_ONCE = 4;

shared vec4 shares[SHARES][COLUMNS];
shared float sums[PADDED_SUMS];
shared float system[12][13];  // the last column is the right-hand side, and then the solution

// An unknown changes one affine parameter (x), and a rotation also one more, the other way (y).
ivec2 parameters_of(int unknown) {
    if (!RIGID) return ivec2(unknown, -1);
    int a = (unknown + 1) % 3, b = (unknown + 2) % 3;
    return unknown < 3 ? ivec2(4 * b + a, 4 * a + b) : ivec2(4 * (unknown - 3) + 3, -1);
}

float gradient(int p) {
    return p < 0 ? 0.0 : sums[p];
}

float hessian(int p, int q) {
    if (p < 0 || q < 0) return 0.0;
    return sums[12 + 10 * pair_index(p / 4, q / 4, 3) + pair_index(p % 4, q % 4, 4)];
}

void build_row(int row) {
    ivec2 p = parameters_of(row);
    [[dont_unroll]] for (int column = 0; column < UNKNOWNS; ++column) {
        ivec2 q = parameters_of(column);
        system[row][column] =
            hessian(p.x, q.x) - hessian(p.x, q.y) - hessian(p.y, q.x) + hessian(p.y, q.y);
    }
    system[row][row] += DAMPING * (hessian(3, 3) + hessian(7, 7) + hessian(11, 11)) + 1e-20;
    system[row][UNKNOWNS] = gradient(p.y) - gradient(p.x);
}

// Gauss-Jordan elimination, with a row to each invocation. The matrix is positive definite.
void solve(int row) {
    [[dont_unroll]] for (int pivot = 0; pivot < UNKNOWNS; ++pivot) {
        barrier();
        if (row < UNKNOWNS && row != pivot) {
            float factor = system[row][pivot] / system[pivot][pivot];
            [[dont_unroll]] for (int k = pivot; k <= UNKNOWNS; ++k) {
                system[row][k] -= factor * system[pivot][k];
            }
        }
    }
    barrier();
}

Affine newton_direction() {
    Affine direction;
    UNROLLED(p, 12) {
        float sum = 0.0;
        UNROLLED(unknown, UNKNOWNS) {
            ivec2 changed = parameters_of(unknown);
            if (p == changed.x) sum += system[unknown][UNKNOWNS] / system[unknown][unknown];
            if (p == changed.y) sum -= system[unknown][UNKNOWNS] / system[unknown][unknown];
        }
        direction.rows[p / 4][p % 4] = sum;
    }
    return direction;
}

float slope_along(Affine direction, float pairs) {
    float slope = 0.0;
    UNROLLED(p, 12) slope += sums[p] * direction.rows[p / 4][p % 4];
    return slope / pairs;
}

// About how far a unit step moves a point at the radius.
float reach_of(Affine direction) {
    vec4 squares = vec4(0.0);
    UNROLLED(i, 3) squares += direction.rows[i] * direction.rows[i];
    return sqrt(squares.w) + sqrt(0.5 * (squares.x + squares.y + squares.z));
}

Affine stepped(Affine from, Affine direction, float step) {
    mat3 change = linear_part(direction) * (step / radius);
    // Cayley's formula makes an exact rotation of a skew matrix.
    if (RIGID)
        change = inverse(mat3(1.0) - 0.5 * change) * (mat3(1.0) + 0.5 * change);
    else
        change += mat3(1.0);
    mat3 rows = transpose(change * linear_part(from));
    UNROLLED(i, 3) from.rows[i] = vec4(rows[i], from.rows[i].w + step * direction.rows[i].w);
    return from;
}

void judge(inout Candidate c) {
    float pairs = max(sums[PATCH_SUMS - 1], 1.0), cost = sums[PATCH_SUMS - 2] / pairs;
    float overlap = sums[PATCH_SUMS - 1] / points, end_slope = slope_along(c.direction, pairs);
    bool lower = cost <= c.cost + ARMIJO * c.step * c.slope;
    bool level = cost <= c.cost + COST_NOISE * abs(c.cost) && end_slope < -0.5 * c.slope;
    if (c.evaluations == 0 || ((lower || level) && overlap >= LEAST_KEPT_OVERLAP * c.overlap)) {
        // Noise inflates the Hessian. The secant says by how much the last step fell short.
        float needed = c.step * c.slope / min(c.slope - end_slope, 0.25 * c.slope);
        c.scale = c.evaluations == 0 ? 1.0 : clamp(sqrt(c.scale * needed), 0.5, 8.0);
        c.accepted = c.trial;
        c.cost = cost;
        c.overlap = overlap;
        c.direction = newton_direction();
        c.slope = slope_along(c.direction, pairs);
        c.step = min(c.scale, longest / max(reach_of(c.direction), 1e-20));
    } else {
        c.step *= 0.4;
        c.scale = max(0.5 * c.scale, 0.5);
    }
    c.evaluations += 1;
    bool descends = is_finite(c.slope) && c.slope < 0.0;
    c.running = uint(descends && c.step * reach_of(c.direction) > tolerance);
    c.trial = c.running != 0 ? stepped(c.accepted, c.direction, c.step) : c.accepted;
}

void add_partials(uint own, uint lane) {
    uint share = lane / COLUMNS, column = lane % COLUMNS;
    if (share < SHARES) {
        vec4 total = vec4(0.0);
        for (uint first = share; first < groups; first += AT_ONCE * SHARES)
            UNROLLED(i, AT_ONCE) {
                uint group = first + i * SHARES;
                vec4 partial =
                    partials.at[(own * groups + min(group, groups - 1)) * COLUMNS + column];
                total += group < groups ? partial : vec4(0.0);
            }
        shares[share][column] = total;
    }
    barrier();
    if (share == 0) {
        vec4 total = vec4(0.0);
        UNROLLED(other, SHARES) total += shares[other][column];
        UNROLLED(i, 4) sums[4 * column + i] = total[i];
    }
    barrier();
}

void main() {
    uint own = gl_WorkGroupID.x, lane = gl_LocalInvocationID.x;
    if (candidates.at[own].running == 0) return;
    add_partials(own, lane);
    if (lane < UNKNOWNS) build_row(int(lane));
    solve(int(lane));
    if (lane != 0) return;
    Candidate candidate = candidates.at[own];
    judge(candidate);
    candidates.at[own] = candidate;
    if (candidate.running == 0 || candidate.evaluations == most_evaluations)
        atomicAdd(running.at[0], ~0u);
}
