// Correlates blocks of one image with the other: where a transform puts them, and shifted from
// there each way along each axis. An invocation owns one block under one shift.
#include "registration/metric.glsl"
#include "registration/patches.glsl"
LINE_GROUP;

PARAMETERS {
    Vec4s centres;
    Uints source;
    Uints target;
    Floats results;  // [block][shift]: the squared correlation, or −1 where too little overlaps
    ivec3 source_size;
    uint count;
    ivec3 target_size;
    float faint;
    ivec3 points;  // along each side of a block
    uint shifts;
    Affine lattice;  // from a point's index to its offset from the centre
    Affine shift;    // whose columns are the shifts
    Affine to_source;
    Affine to_target;
};

void main() {
    uint own = linear_index(), which = own % shifts;
    if (own >= count) return;
    vec3 centre = centres.at[own / shifts].xyz, direction = vec3(0.0);
    UNROLLED(axis, 3)
        if (which > 0 && axis == (which - 1) / 2) direction[axis] = which % 2 == 1 ? -1.0 : 1.0;
    vec3 moved = map_vector(shift, direction);
    Moments moments = NO_MOMENTS;
    uint total = points.x * points.y * points.z;
    for (uint i = 0; i < total; ++i) {
        vec3 position = centre + map_point(lattice, vec3(unflatten(i, points)));
        float value = sample_frame(source, source_size, to_source, position).w;
        float other = sample_frame(target, target_size, to_target, position + moved).w;
        if (is_present(value) && is_present(other))
            observe(moments, centres, value, vec4(vec3(0.0), other));
    }
    results.at[own] = 3.0 * moments.n < float(total) ? -1.0 : squared_correlation(moments, faint);
}
