// Keeps each cell's moments in planes of vec4. Metrics that are plain means need the first three.
const int MOMENT_PLANES = METRIC == LNCC ? 6 : 3;

void store_moments(Vec4s planes, int cell, int cells, Moments s) {
    vec4 rows[6] = {vec4(s.gg.diagonal, s.n), vec4(s.gg.rest, s.mm), vec4(s.mg, s.m),
                    vec4(s.fg, s.f), vec4(s.g, s.ff), vec4(s.fm, 0.0, 0.0, 0.0)};
    UNROLLED(i, min(MOMENT_PLANES, 5)) planes.at[i * cells + cell] = rows[i];
    if (MOMENT_PLANES > 5) Floats(planes).at[20 * cells + cell] = s.fm;
}

void add_moments(Vec4s planes, int cell, int cells, inout vec4 rows[6]) {
    UNROLLED(i, min(MOMENT_PLANES, 5)) rows[i] += planes.at[i * cells + cell];
    if (MOMENT_PLANES > 5) rows[5].x += Floats(planes).at[20 * cells + cell];
}

Moments moments_of(vec4 r[6]) {
    return Moments(r[0].w, r[3].w, r[2].w, r[4].w, r[1].w, r[5].x, r[4].xyz, r[3].xyz, r[2].xyz, Symmetric(r[0].xyz, r[1].xyz));
}
