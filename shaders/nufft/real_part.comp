// The real parts of complex values. An invocation owns one.
LINE_GROUP;

PARAMETERS {
    Vec2s values;
    Floats parts;
    uint count;
};

void main() {
    uint i = linear_index();
    if (i < count) parts.at[i] = values.at[i].x;
}
