// The joint histogram of mutual information: a row for each fixed intensity.
const int BINS = 32;

// A continuous bin. The range keeps a margin, for the outliers and the Parzen window.
float bin_of(float intensity) {
    return clamp(2.0 + intensity * float(BINS - 6), 0.0, float(BINS) - 1.001);
}

// The bin at or below a pair, and in `fraction` how far the pair lies towards the next ones.
int joint_bin(float f, float m, out vec2 fraction) {
    vec2 bins = vec2(bin_of(m), bin_of(f));
    ivec2 low = clamp(ivec2(bins), 0, BINS - 2);
    fraction = bins - vec2(low);
    return low.x + BINS * low.y;
}

// The offset of each of a pair's four bins, and its share of the pair.
int joint_offset(int which) {
    return (which & 1) + BINS * (which >> 1);
}

float joint_share(int which, vec2 fraction) {
    vec2 along = mix(1.0 - fraction, fraction, bvec2(which & 1, which & 2));
    return along.x * along.y;
}
