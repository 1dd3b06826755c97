// One axis of the pruned FFT between an image and its oversampled grid. A workgroup owns
// GROUP_LINES lines, and transforms them by decimation in frequency, in two or three stages.
//
// Forward, a line's first `kept` cells are read, as a centred image padded with zeros, and all are
// written. The adjoint reads all and writes `kept`. Along x those are the image's own voxels, with
// the interpolator's scaling and the coil maps applied on the way.
#include "common/pairs.glsl"
#include "nufft/dft.glsl"
layout(constant_id = 0) const int RADIX_0 = 4;
layout(constant_id = 1) const int RADIX_1 = 4;
layout(constant_id = 2) const int RADIX_2 = 1;
layout(constant_id = 3) const int GROUP_LINES = 1;
// Cells after each first-stage block in shared memory, to keep a row's accesses in different banks.
layout(constant_id = 4) const int PADDING = 0;
layout(constant_id = 5) const bool ADJOINT = false;
layout(constant_id = 6) const bool ALONG_X = false;
layout(constant_id = 7) const bool WITH_MAPS = false;
layout(constant_id = 8) const bool FILTERED = false;
// The blocks of the stage next to the image that hold nothing but padding.
layout(constant_id = 9) const int FIRST_EMPTY = 0;
layout(constant_id = 10) const int END_EMPTY = 0;

PARAMETERS {
    Pairs grids;
    Pairs images;
    Pairs maps;
    Floats gains;    // of a filter on the finished spectrum
    Floats scaling;  // for x, then y, then z
    Vec2s twiddles;  // exp(−2πi·k/LENGTH)
    ivec4 stride;    // of the grids: along a line, between lines, between planes, between grids
    int kept;
    int lines;
    int planes;
    int summed;       // the grids that a workgroup sums into one image
    uint accumulate;  // whether that sum starts from what the image holds
    vec2 roots[3][LARGEST_RADIX];
};

const int LENGTH = RADIX_0 * RADIX_1 * RADIX_2;
const int BLOCK = LENGTH / RADIX_0;
const int PITCH = LENGTH + RADIX_0 * PADDING;
const int STAGES = RADIX_2 > 1 ? 3 : 2;
// The same invocation writes a voxel for each grid, so their sum needs no barrier of its own.
const bool SUMS = ADJOINT && WITH_MAPS;

vec2 root_of_unity(int stage, int k) {
    return roots[stage][k];
}

int in_exchange(int line, int block, int offset) {
    int cell = block * (BLOCK + PADDING) + offset;
    return ALONG_X ? line * PITCH + cell : cell * GROUP_LINES + line;
}

// The voxel that a cell of the padded line holds, if it is below `kept`.
int voxel_at(int cell) {
    int voxel = cell + kept / 2;
    return voxel < LENGTH ? voxel : voxel - LENGTH;
}

bool is_empty(int block) {
    return block >= FIRST_EMPTY && block < END_EMPTY;
}

// One line of one grid, and where its voxels are.
struct Line {
    int in_gains;
    int in_grid;
    int in_image;
    int in_map;
    float scaling;
    bool adds;
};

Line line_at(int line, int grid) {
    int plane = int(gl_WorkGroupID.y);
    int first = kept * (line + lines * plane), in_batch = first + grid * kept * lines * planes;
    int cell = line * stride.y + plane * stride.z;
    Line result = Line(cell, cell + grid * stride.w, WITH_MAPS ? first : in_batch, in_batch, 1.0,
                       grid > 0 || accumulate != 0);
    if (ALONG_X) result.scaling = scaling.at[kept + line] * scaling.at[kept + lines + plane];
    return result;
}

// The adjoint is the forward transform between two conjugations.
vec2 read(Line line, int cell) {
    if (ADJOINT) return conjugate(floats_of(grids.at[line.in_grid + cell * stride.x]));
    int voxel = voxel_at(cell);
    if (voxel >= kept) return vec2(0.0);
    if (!ALONG_X) return floats_of(grids.at[line.in_grid + voxel * stride.x]);
    vec2 value = floats_of(images.at[line.in_image + voxel]) * (line.scaling * scaling.at[voxel]);
    return WITH_MAPS ? times(value, floats_of(maps.at[line.in_map + voxel])) : value;
}

void write(Line line, int cell, vec2 value) {
    int voxel = voxel_at(cell);
    if (!ADJOINT) {
        if (FILTERED) value *= gains.at[line.in_gains + cell * stride.x];
        grids.at[line.in_grid + cell * stride.x] = to_pair(value);
    } else if (voxel < kept && !ALONG_X) {
        grids.at[line.in_grid + voxel * stride.x] = to_pair(conjugate(value));
    } else if (voxel < kept) {
        if (WITH_MAPS) value = times(value, floats_of(maps.at[line.in_map + voxel]));
        value = conjugate(value) * (line.scaling * scaling.at[voxel]);
        if (WITH_MAPS && line.adds) value += floats_of(images.at[line.in_image + voxel]);
        images.at[line.in_image + voxel] = to_pair(value);
    }
}

// One DFT of one stage, in one of the workgroup's lines.
struct Butterfly {
    int stage;
    int radix;
    int line;
    int which;
};

int butterflies_in_group(int radix) {
    return GROUP_LINES * (LENGTH / radix);
}

// Neighbouring items touch neighbouring cells of the grid.
Butterfly butterfly_at(int stage, int radix, uint item) {
    uint in_line = LENGTH / radix;
    return Butterfly(stage, radix, int(ALONG_X ? item / in_line : item % GROUP_LINES),
                     int(ALONG_X ? item % in_line : item / GROUP_LINES));
}

int line_of(Butterfly own) {
    return int(gl_WorkGroupID.x) * GROUP_LINES + own.line;
}

// Where a butterfly's input and output `r` lie in shared memory. After the first stage they are all
// in one block.
int place_of(Butterfly own, int r) {
    if (own.stage == 0) return in_exchange(own.line, r, own.which);
    int block = int(uint(own.which) % RADIX_0), rest = int(uint(own.which) / RADIX_0);
    bool last = own.stage == STAGES - 1;
    return in_exchange(own.line, block, last ? rest * own.radix + r : rest + r * RADIX_2);
}

// Turns a butterfly's inputs into its outputs. The first stage reads those from the grid or the
// image, and the last writes these.
void transform(Butterfly own, int grid, inout vec2 v[LARGEST_RADIX]) {
    Line line = line_at(line_of(own), grid);
    int step = LENGTH / own.radix;
    if (own.stage == 0) {
        UNROLLED(r, own.radix)
            v[r] = !ADJOINT && is_empty(r) ? vec2(0.0) : read(line, own.which + r * step);
    }
    dft(v, own.radix, own.stage);
    if (own.stage == STAGES - 1) {
        UNROLLED(r, own.radix)
            if (!ADJOINT || !is_empty(r)) write(line, own.which + r * step, v[r]);
        return;
    }
    vec2 powers[LARGEST_RADIX];
    powers[1] = twiddles.at[own.stage == 0 ? own.which : uint(own.which) / RADIX_0 * RADIX_0];
    UNROLLED(r, own.radix) {
        if (r > 1) powers[r] = times(powers[r / 2], powers[r - r / 2]);
        if (r > 0) v[r] = times(v[r], powers[r]);
    }
}
