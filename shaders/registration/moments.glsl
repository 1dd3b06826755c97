// Keeps the cells' moments in planes of vec4. Metrics that are plain means use fewer of them.
layout(constant_id = 2) const bool HAS_HESSIAN = true;

// The planes. Once the cells are weighed, GRADIENT and the Hessian's two hold the cells' shares.
const int COUNT = 0, INTENSITIES = 1, GRADIENT = 2, FG = 3, G = 4, DIAGONAL = 5, REST = 6;

void store_moments(Quads planes, int cell, int cells, Moments s) {
    store(planes, COUNT * cells + cell, vec4(s.n, s.mm, 0.0, 0.0));
    store(planes, GRADIENT * cells + cell, s.mg);
    if (METRIC == LNCC) {
        store(planes, INTENSITIES * cells + cell, vec4(s.f, s.m, s.ff, s.fm));
        store(planes, FG * cells + cell, s.fg);
        store(planes, G * cells + cell, s.g);
    }
    if (HAS_HESSIAN) {
        store(planes, DIAGONAL * cells + cell, s.gg.diagonal);
        store(planes, REST * cells + cell, s.gg.rest);
    }
}

// Adds the sums that `fit` reads.
void add_intensities(Quads planes, int cell, int cells, inout Moments s) {
    vec2 count = load(planes, COUNT * cells + cell).xy;
    s.n += count.x;
    s.mm += count.y;
    if (METRIC != LNCC) return;
    vec4 more = load(planes, INTENSITIES * cells + cell);
    s.f += more.x;
    s.m += more.y;
    s.ff += more.z;
    s.fm += more.w;
}

// The sums that `gradient_of` reads.
Moments load_gradients(Quads planes, int cell, int cells) {
    Moments s = NO_MOMENTS;
    s.mg = load(planes, GRADIENT * cells + cell).xyz;
    if (METRIC == LNCC) {
        s.fg = load(planes, FG * cells + cell).xyz;
        s.g = load(planes, G * cells + cell).xyz;
    }
    return s;
}
