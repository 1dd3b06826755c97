// Finds where each bin starts among the sorted samples. An invocation owns one bin.
LINE_GROUP;

PARAMETERS {
    Uvec2s pairs;
    Uints bin_starts;
    uint count;
    uint bins;
};

void main() {
    uint bin = linear_index();
    if (bin > bins) return;
    uint low = 0, high = count;
    while (low < high) {
        uint middle = (low + high) / 2;
        bool before = pairs.at[middle].x < bin;
        low = before ? middle + 1 : low;
        high = before ? high : middle;
    }
    bin_starts.at[bin] = low;
}
