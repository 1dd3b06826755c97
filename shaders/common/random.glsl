// Three repeatable numbers between 0 and 1 for each seed.
vec3 random3(uint seed) {
    // Rounds of multiplying by the golden ratio's bits and folding the high half down.
    UNROLLED(turn, 3) {
        seed = (seed + 1) * 0x9e3779b1u;
        seed ^= seed >> 15;
    }
    return (vec3(seed & 2047, seed >> 11 & 2047, (seed >> 22) * 2) + 0.5) / 2048.0;
}
