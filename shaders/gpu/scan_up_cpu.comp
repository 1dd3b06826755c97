// Sums runs of values. An invocation owns one run.
layout(local_size_x = 64) in;

PARAMETERS {
    Uints values;
    Uints sums;
    uint count;
    uint run;
};

void main() {
    uint first = linear_index() * run;
    if (first >= count) return;
    uint sum = 0;
    for (uint i = first; i < min(first + run, count); ++i) sum += values.at[i];
    sums.at[linear_index()] = sum;
}
