// One of Pipe and Menon's steps: divides each sample's area by the density around it, and resets
// the value that is spread to 1. An invocation owns one sample.
LINE_GROUP;

PARAMETERS {
    Floats areas;
    Vec2s densities;
    float scale;
    uint count;
};

void main() {
    uint i = linear_index();
    if (i >= count) return;
    // A sample's own share keeps the density above this, but for rounding beside a huge neighbour.
    float area = areas.at[i], least = 1e-3 * area;
    areas.at[i] = scale * area / max(densities.at[i].x, least);
    densities.at[i] = vec2(1.0, 0.0);
}
