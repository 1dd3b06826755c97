// Multiplies floats by a factor and, as pairs, by weights that repeat. An invocation owns one.
LINE_GROUP;
layout(constant_id = 0) const bool WEIGHTED = false;

PARAMETERS {
    Floats source;
    Floats target;
    Floats weights;
    uint weight_count;
    uint count;
    float factor;
};

void main() {
    uint i = linear_index();
    if (i >= count) return;
    float value = factor * source.at[i];
    target.at[i] = WEIGHTED ? value * weights.at[i / 2 % weight_count] : value;
}
