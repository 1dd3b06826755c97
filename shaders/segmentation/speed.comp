// Works out the speeds of bricks when the front first comes near, so that a click costs no more
// than its region. A workgroup finds the new bricks among its entries of a list, and then an
// invocation owns SIDE × SIDE rows of one. This kernel ends each step, so it also plans the next.
#include "segmentation/overlay.glsl"
#include "segmentation/schedule.glsl"
#include "segmentation/seeds.glsl"
TEAM_GROUP;
layout(constant_id = 0) const uint VOXEL_TYPE = F32;
layout(constant_id = 1) const uint TERM = 0;
layout(constant_id = 2) const bool SMOOTHS = false;
layout(constant_id = 3) const bool FENCED = false;
// A whole brick's rows share most of a Gaussian's taps, but single rows keep a GPU busy.
layout(constant_id = 4) const int SIDE = 1;
const uint WINDOW = 0, EDGES = 1, GIVEN = 2;

PARAMETERS {
    Uints image;
    Uints given;
    Uints barrier_image;
    Uints region;
    Uints speeds;
    Uints brick_flags;
    Uints touched;
    Uints keys;
    SeedBoxes seeds;
    FrontStatePointer state;
    Lattice lattice;
    Overlay fences[2];
    Overlay given_overlay;
    vec3 sigma;       // in voxels
    int list;         // which has the keys; −1 for the boxes of the clicks
    vec3 per_length;  // voxels in a world unit
    int active_list;  // which the next step goes over
    float top_speed;
    vec2 window;
    vec2 outer_units;  // like `unit`, outside each end
    float unit;  // the distance from the window's end, or the gradient, at which D changes by 1
    float gain;  // the speed for D = 1
    Schedule schedule;
};

// A Gaussian is cut off this many deviations out.
const float REACH = 2.5;

shared uint new_bricks[LIST_GROUP_SIZE], new_count;

vec4 values[SIDE][SIDE];  // [z][y]
ivec3 voxels[BRICK];      // along each axis

ivec2 taps_along(int axis) {
    int reach = lattice.image_size[axis] > 1 ? int(ceil(REACH * sigma[axis])) : 0;
    return ivec2(voxels[0][axis] - reach, voxels[axis == 0 ? BRICK - 1 : SIDE - 1][axis] + reach);
}

// A tap's weights on four points along one axis, and in `norm` what they must sum to 1.
vec4 weights_of(int axis, int tap, bool derivative, inout vec4 norm) {
    vec4 offset =
        vec4(tap - ivec4(voxels[0][axis], voxels[1][axis], voxels[2][axis], voxels[3][axis]));
    vec4 weights = exp(-0.5 * offset * offset / max(sigma[axis] * sigma[axis], 1e-6));
    weights *= step(abs(offset), vec4(ceil(REACH * sigma[axis])));
    norm += derivative ? weights * offset * offset : weights;
    return derivative ? weights * offset : weights;
}

// The rows under a Gaussian, or under its derivative along one axis.
void convolve(int derivative, out vec4 result[SIDE][SIDE]) {
    UNROLLED(z, SIDE)
        UNROLLED(y, SIDE) result[z][y] = vec4(0.0);
    vec4 norm_x, norm_y, norm_z = vec4(0.0);
    // A voxel that is not finite repeats the one before it.
    float finite = window.x > -LARGEST_FLOAT ? window.x : 0.0;
    for (int k = taps_along(2).x; k <= taps_along(2).y; ++k) {
        vec4 slice[SIDE];
        UNROLLED(y, SIDE) slice[y] = vec4(0.0);
        norm_y = vec4(0.0);
        for (int j = taps_along(1).x; j <= taps_along(1).y; ++j) {
            vec4 row = norm_x = vec4(0.0);
            for (int i = taps_along(0).x; i <= taps_along(0).y; ++i) {
                ivec3 tap = clamp(ivec3(i, j, k), ivec3(0), lattice.image_size - 1);
                float value = voxel(image, VOXEL_TYPE, flatten(tap, lattice.image_size));
                finite = is_finite(value) ? value : finite;
                row += weights_of(0, i, derivative == 0, norm_x) * finite;
            }
            vec4 along_y = weights_of(1, j, derivative == 1, norm_y);
            UNROLLED(y, SIDE) slice[y] += along_y[y] * row;
        }
        vec4 along_z = weights_of(2, k, derivative == 2, norm_z);
        UNROLLED(z, SIDE)
            UNROLLED(y, SIDE) result[z][y] += along_z[z] * slice[y];
    }
    UNROLLED(z, SIDE)
        UNROLLED(y, SIDE) result[z][y] /= max(norm_x * norm_y[y] * norm_z[z], 1e-30);
}

// The smoothed image, or for edges its squared gradient over `unit`.
void filter_rows() {
    if (TERM == WINDOW) {
        convolve(-1, values);
        return;
    }
    UNROLLED(z, SIDE)
        UNROLLED(y, SIDE) values[z][y] = vec4(0.0);
    [[dont_unroll]] for (int axis = 0; axis < 3; ++axis) {
        vec4 slopes[SIDE][SIDE];
        convolve(axis, slopes);
        float scale = per_length[axis] / unit;
        UNROLLED(z, SIDE)
            UNROLLED(y, SIDE) values[z][y] += (scale * slopes[z][y]) * (scale * slopes[z][y]);
    }
}

// D: positive where the front should grow, and 1 at most.
float data_term(ivec3 index, float intensity, float filtered) {
    if (TERM == GIVEN) return overlay_at(given, given_overlay, index, -1.0);
    if (TERM == EDGES) return 2.0 / (1.0 + filtered) - 1.0;
    float value = SMOOTHS ? filtered : intensity;
    vec2 depths = vec2(value - window.x, window.y - value);
    depths /= mix(vec2(unit), outer_units, lessThan(depths, vec2(0.0)));
    return min(depths.x, depths.y);
}

void write_speeds(ivec3 first) {
    UNROLLED(i, BRICK) voxels[i] = voxel_of(lattice, first + i);
    if (SMOOTHS) filter_rows();
    // The rows are a loop, with the filtered values moved along, to keep the code small.
    ivec4 js = ivec4(voxels[0].y, voxels[1].y, voxels[2].y, voxels[3].y);
    ivec4 ks = ivec4(voxels[0].z, voxels[1].z, voxels[2].z, voxels[3].z);
    [[dont_unroll]] for (int row = 0; row < (SIDE == 1 ? 1 : rows_in_brick(lattice)); ++row) {
        uint packed = 0;
        UNROLLED(x, BRICK) {
            ivec3 index = ivec3(voxels[x].x, js.x, ks.x);
            ivec3 point = first + row_offset(row) + ivec3(x, 0, 0);
            float intensity = voxel(image, VOXEL_TYPE, flatten(index, lattice.image_size));
            float term = min(data_term(index, intensity, values[0][0][x]), 1.0);
            int speed = int(floor(clamp(gain * term, -127.0, top_speed) + 0.5));
            bool blocked = !within(point, lattice.size) || !is_finite(intensity);
            if (FENCED) blocked = blocked || is_fenced(barrier_image, region, fences, index);
            packed |= uint((blocked ? BLOCKED : speed) & 255) << 8 * x;
        }
        speeds.at[row_of(lattice, first) + row] = packed;
        js = js.yzwx;
        ks = (row & 3) == 3 ? ks.yzwx : ks;
        if (SMOOTHS)
            UNROLLED(i, SIDE * SIDE - 1)
                values[i / SIDE][i % SIDE] = values[(i + 1) / SIDE][(i + 1) % SIDE];
    }
}

// Takes those of the workgroup's bricks that have no speeds, and that no other workgroup has taken.
void claim_bricks() {
    SeedBox seed;
    uint first, count;
    if (list < 0) {
        seed = seeds.at[gl_WorkGroupID.y];
        first = seed_group() * LIST_GROUP_SIZE;
        count = seed.brick_count;
    } else {
        first = group_index() * LIST_GROUP_SIZE;
        count = state.it.lists[list].count;
    }
    uint end = min(first + LIST_GROUP_SIZE, count);
    for (uint i = first + gl_LocalInvocationID.x; i < end; i += gl_WorkGroupSize.x) {
        ivec3 brick = list >= 0 ? point_of(lattice, keys.at[i]) & ~3 : brick_in_box(seed, i);
        if ((brick_flags.at[brick_of(lattice, brick)] & HAS_SPEED) != 0) continue;
        if ((touch(state, brick_flags, touched, lattice, brick, HAS_SPEED) & HAS_SPEED) == 0)
            new_bricks[atomicAdd(new_count, 1)] = key_of(lattice, brick);
    }
}

void main() {
    uint lane = gl_LocalInvocationID.x;
    if (lane == 0) {
        new_count = 0;
        if (list >= 0 && group_index() == 0) plan_step(state, active_list, schedule);
    }
    barrier();
    claim_bricks();
    barrier();
    uint items = new_count * (SIDE == 1 ? rows_in_brick(lattice) : 1);
    for (uint item = lane; item < items; item += gl_WorkGroupSize.x) {
        uvec2 own = SIDE == 1 ? brick_and_row(lattice, item) : uvec2(item, 0);
        write_speeds(point_of(lattice, new_bricks[own.x]) + row_offset(own.y));
    }
}
