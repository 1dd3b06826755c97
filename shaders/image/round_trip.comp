// Maps the centre of each cell of a field forward and back. Sums the distance from the start (x)
// over those that land on the inverse field (y), with the greatest (w). A workgroup owns one
// partial result.
#include "common/reduce.glsl"
#include "image/mapping.glsl"

PARAMETERS {
    Quads field;
    Quads inverse_field;
    Vec4s partials;
    Mapping forward;  // from the field's indices to the inverse field's
    Mapping back;     // and back
    Affine to_world;
};

void main() {
    ivec3 cells = max(forward.field_size.xyz - 1, 1);
    vec3 offset = 0.5 * vec3(greaterThan(forward.field_size.xyz, ivec3(1)));
    vec4 total = vec4(0.0);
    FOR_EACH(i, cells.x * cells.y * cells.z) {
        vec3 start = vec3(unflatten(i, cells)) + offset, there = map_through(forward, field, start);
        if (!covers(back.field_size.xyz, there)) continue;
        float miss = length(map_vector(to_world, map_through(back, inverse_field, there) - start));
        total = combine(total, vec4(miss, 1.0, 0.0, miss));
    }
    store_partial(partials, total);
}
