// Turns runs of values into exclusive prefix sums, given the sum before each run but the first.
// An invocation owns one run.
layout(local_size_x = 64) in;

PARAMETERS {
    Uints values;
    Uints offsets;
    uint count;
    uint run;
};

void main() {
    uint first = linear_index() * run;
    if (first >= count) return;
    uint sum = 0;
    if (first > 0) sum = offsets.at[linear_index()];
    for (uint i = first; i < min(first + run, count); ++i) {
        uint value = values.at[i];
        values.at[i] = sum;
        sum += value;
    }
}
