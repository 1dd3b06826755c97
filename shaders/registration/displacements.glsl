// The displacements that the discrete search tries: whole blocks, up to a radius along each axis.
// A cost volume has a plane of cells for each.
#include "registration/cells.glsl"
#include "registration/field_state.glsl"

// `radii` has that of the first pass, and that of the later ones.
ivec3 radius_of(ivec2 radii, FieldStatePointer state) {
    int radius = state.it.evaluations == 0 ? radii.x : radii.y;
    return ivec3(radius, radius, DIMENSIONS == 3 ? radius : 0);
}
