// Turns the joint histogram into the table of mutual information, and clears it. For each pair of
// bins: the cost −log p(f,m)/(p(f)p(m)), its slope in m, and the Fisher information of its row,
// which stands for the curvature. One workgroup does it, and an invocation owns a row.
#include "registration/metrics/bins.glsl"
layout(local_size_x = BINS) in;

PARAMETERS {
    Uints histogram;
    Vec4s table;
};

// The share of each row that is taken to be unrelated to it, which bounds the cost of an outlier.
const float OUTLIERS = 0.02;

shared float joint[BINS][BINS + 1];
shared float moving_marginal[BINS];

float cost_of(uint f, int m, float row_sum, float total) {
    m = clamp(m, 0, BINS - 1);
    float independent = row_sum * moving_marginal[m] / total;
    return -log(mix((joint[f][m] + 1.0) / (independent + 1.0), 1.0, OUTLIERS));
}

void main() {
    uint own = gl_LocalInvocationID.x;
    float row_sum = 0.0, column_sum = 0.0, total = 1.0;
    for (int m = 0; m < BINS; ++m) {
        joint[own][m] = float(histogram.at[own * BINS + m]);
        histogram.at[own * BINS + m] = 0;
        row_sum += joint[own][m];
    }
    barrier();
    for (int f = 0; f < BINS; ++f) column_sum += joint[f][own];
    moving_marginal[own] = column_sum;
    barrier();
    for (int m = 0; m < BINS; ++m) total += moving_marginal[m];

    float bins_in_unit = bin_of(1.0) - bin_of(0.0), fisher = 0.0;
    for (int m = 0; m < BINS; ++m) {
        float rise = cost_of(own, m + 1, row_sum, total) - cost_of(own, m - 1, row_sum, total);
        float slope = 0.5 * bins_in_unit * rise;
        table.at[own * BINS + m].xy = vec2(cost_of(own, m, row_sum, total), slope);
        fisher += joint[own][m] * slope * slope;
    }
    for (int m = 0; m < BINS; ++m) table.at[own * BINS + m].z = fisher / max(row_sum, 1.0);
}
