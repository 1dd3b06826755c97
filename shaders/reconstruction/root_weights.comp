// The operator's weights: the square roots of the samples' areas. An invocation owns one sample.
LINE_GROUP;

PARAMETERS {
    Floats areas;
    Floats weights;
    float largest_area;
    uint count;
};

void main() {
    uint i = linear_index();
    if (i < count) weights.at[i] = sqrt(min(areas.at[i], largest_area));
}
