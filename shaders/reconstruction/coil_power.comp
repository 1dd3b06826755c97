// Divides by the coils' power: the maps by its root, or else the image by all of it. An invocation
// owns one voxel.
LINE_GROUP;
layout(constant_id = 0) const bool OF_MAPS = true;

PARAMETERS {
    Vec2s maps;
    Vec2s image;
    uint voxels;
    uint coils;
};

// Where the coils see less than this, there is nothing to recover.
const float LEAST_POWER = 1e-30;

void main() {
    uint own = linear_index();
    if (own >= voxels) return;
    float power = 0.0;
    for (uint i = own; i < coils * voxels; i += voxels) power += dot(maps.at[i], maps.at[i]);
    float factor = power > LEAST_POWER ? inversesqrt(power) : 0.0;
    if (OF_MAPS) {
        for (uint i = own; i < coils * voxels; i += voxels) maps.at[i] *= factor;
    } else {
        image.at[own] *= factor * factor;
    }
}
