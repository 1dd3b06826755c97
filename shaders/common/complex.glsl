// Complex numbers as (real, imaginary).
vec2 times(vec2 a, vec2 b) {
    return vec2(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}

vec2 conjugate(vec2 a) {
    return vec2(a.x, -a.y);
}

// |a|, without the overflow or underflow of squaring it.
float modulus(vec2 a) {
    float larger = max(abs(a.x), abs(a.y));
    return larger > 0.0 ? larger * length(a / larger) : abs(a.x + a.y);
}
