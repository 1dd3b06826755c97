// Keeps the cells' moments in planes of vec4. Metrics that are plain means use fewer of them.
layout(constant_id = 2) const bool HAS_HESSIAN = true;

// The planes. Once the cells are weighed, GRADIENT and the Hessian's two hold the cells' shares.
const int COUNT = 0, INTENSITIES = 1, GRADIENT = 2, FG = 3, G = 4, DIAGONAL = 5, REST = 6;

void store_moments(Vec4s planes, int cell, int cells, Moments s) {
    planes.at[COUNT * cells + cell].xy = vec2(s.n, s.mm);
    planes.at[GRADIENT * cells + cell].xyz = s.mg;
    if (METRIC == LNCC) {
        planes.at[INTENSITIES * cells + cell] = vec4(s.f, s.m, s.ff, s.fm);
        planes.at[FG * cells + cell].xyz = s.fg;
        planes.at[G * cells + cell].xyz = s.g;
    }
    if (HAS_HESSIAN) {
        planes.at[DIAGONAL * cells + cell].xyz = s.gg.diagonal;
        planes.at[REST * cells + cell].xyz = s.gg.rest;
    }
}

// Adds the sums that `fit` reads.
void add_intensities(Vec4s planes, int cell, int cells, inout Moments s) {
    vec2 count = planes.at[COUNT * cells + cell].xy;
    s.n += count.x;
    s.mm += count.y;
    if (METRIC != LNCC) return;
    vec4 more = planes.at[INTENSITIES * cells + cell];
    s.f += more.x;
    s.m += more.y;
    s.ff += more.z;
    s.fm += more.w;
}

// The sums that `gradient_of` reads.
Moments load_gradients(Vec4s planes, int cell, int cells) {
    Moments s = NO_MOMENTS;
    s.mg = planes.at[GRADIENT * cells + cell].xyz;
    if (METRIC == LNCC) {
        s.fg = planes.at[FG * cells + cell].xyz;
        s.g = planes.at[G * cells + cell].xyz;
    }
    return s;
}
