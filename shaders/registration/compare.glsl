// What the kernels that compare patches with the other image share.
#include "image/mapping.glsl"
#include "registration/patches.glsl"

PARAMETERS {
    Vec4s centres;
    Floats values;
    Uints image;
    Quads field;
    Candidates candidates;
    Vec4s table;
    Uints result;
    ivec3 size;
    uint count;
    float radius;
    Affine to_index;
    Mapping deformation;  // which comes before a candidate's transform
    PatchShape shape;
};

// Reads one point of a patch in both images. Returns false if either has nothing there.
bool read_pair(Affine transform, uint which, vec3 centre, int point, out float value,
               out vec4 other) {
    vec3 position = centre + shape.offsets[point].xyz;
    position += displacement(deformation, field, position);
    value = values.at[which * PATCH_POINTS + point];
    other = sample_frame(image, size, to_index, map_point(transform, position));
    return is_present(value) && is_present(other);
}
