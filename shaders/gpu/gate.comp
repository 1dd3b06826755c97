// Empties a range of indirect dispatches unless a flag is set. One workgroup does it all.
layout(local_size_x = 8) in;

PARAMETERS {
    Uints flag;
    Uvec4s counts;
    uint first;
    uint end;
};

void main() {
    if (flag.at[0] != 0) return;
    FOR_EACH(i, end - first) counts.at[first + i] = uvec4(0);
}
