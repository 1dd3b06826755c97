// Between MeVisLab's images, markers and matrices and Voxkiln's. It needs no part of the SDK.
// SPDX-License-Identifier: Apache-2.0
#ifndef VOXKILN_MEVISLAB_HPP
#define VOXKILN_MEVISLAB_HPP

#include <string>
#include <string_view>
#include <voxkiln.hpp>

namespace voxkiln::mevislab {

// An extent or a voxel's index: x, y, z, colour, time and user. In memory, x is fastest.
using Vector6 = std::array<int64_t, 6>;
// A marker's position: x, y and z in the world, then colour, time and user as indices.
using Marker = std::array<double, 6>;
enum Axis { X, Y, Z, C, T, U };

// An ML image at a module's input.
struct Input {
    Vector6 extent;
    Matrix voxel_to_world;  // ML's, in which a voxel's centre is at its index plus 0.5
    std::string type;       // as MLNameFromDataType has it
    // The packed voxels of a box, from its first to its last voxel inclusive.
    std::function<std::shared_ptr<const void>(const Vector6 &first, const Vector6 &last)> tile;
};

// An ML image for a module's output.
struct Output {
    Vector6 extent;
    Matrix voxel_to_world;
    std::string type;
    std::shared_ptr<void> voxels;
    double min, max;  // of the finite voxels, which ML's viewers scale by
};

// From an ml::Matrix4, or anything else with `[row][column]` that acts on column vectors.
template <class Matrix4>
Matrix from_ml(const Matrix4 &matrix) {
    Matrix rows;
    for (size_t entry = 0; entry < 16; ++entry) rows[entry] = matrix[entry / 4][entry % 4];
    return rows;
}

template <class Matrix4>
Matrix4 to_ml(const Matrix &rows) {
    Matrix4 matrix;
    for (size_t entry = 0; entry < 16; ++entry) matrix[entry / 4][entry % 4] = rows[entry];
    return matrix;
}

// Open Inventor acts on row vectors. This takes a matrix there, or back.
inline Matrix transposed(const Matrix &rows) {
    Matrix columns;
    for (size_t entry = 0; entry < 16; ++entry) columns[entry] = rows[entry % 4 * 4 + entry / 4];
    return columns;
}

// What carries the moving image, or a scene in its world, onto the fixed one. A field is left out.
inline Matrix moving_to_fixed(const Transform &transform) {
    return detail::inverse(transform.matrix());
}

inline constexpr std::pair<std::string_view, voxkiln_type> types[] = {
    {"unsigned int8", VOXKILN_UINT8},   {"int8", VOXKILN_INT8},
    {"unsigned int16", VOXKILN_UINT16}, {"int16", VOXKILN_INT16},
    {"unsigned int32", VOXKILN_UINT32}, {"int32", VOXKILN_INT32},
    {"float", VOXKILN_FLOAT32},         {"double", VOXKILN_FLOAT64}};

inline voxkiln_type type_named(const std::string &name) {
    for (const auto &[theirs, ours] : types) {
        if (theirs == name) return ours;
    }
    throw std::invalid_argument("the image has voxels of type " + name +
                                "; convert them to integers of up to 32 bits, float or double");
}

inline Geometry geometry_of(const Input &input) {
    const Vector6 &extent = input.extent;
    if (*std::min_element(extent.begin(), extent.end()) < 1)
        throw std::invalid_argument("the image is empty");
    return detail::geometry_from(
        {uint64_t(extent[X]), uint64_t(extent[Y]), uint64_t(extent[Z])},
        detail::product(input.voxel_to_world, detail::translation({0.5, 0.5, 0.5})));
}

// Copies one time point to the device, straight from ML's tile.
inline Image upload(const Device &device, const Input &input, int64_t time_point = 0) {
    const Geometry geometry = geometry_of(input);
    const voxkiln_type type = type_named(input.type);
    const Vector6 &extent = input.extent;
    if (extent[C] != 1 || extent[U] != 1) {
        throw std::invalid_argument("the image's extent is " + std::to_string(extent[C]) +
                                    " along c and " + std::to_string(extent[U]) +
                                    " along u; select one of each with SubImage");
    }
    if (time_point < 0 || time_point >= extent[T]) {
        throw std::invalid_argument("time point " + std::to_string(time_point) +
                                    " is not from 0 to " + std::to_string(extent[T] - 1));
    }
    const auto voxels = input.tile({0, 0, 0, 0, time_point, 0},
                                   {extent[X] - 1, extent[Y] - 1, extent[Z] - 1, 0, time_point, 0});
    return Image(device, geometry, type, voxels.get());
}

// The seeds in the voxels that hold the markers of one time point.
inline std::vector<voxkiln_seed> seeds_of(const std::vector<Marker> &markers,
                                          const Geometry &geometry, int64_t time_point = 0) {
    std::vector<voxkiln_seed> seeds;
    for (const Marker &marker : markers) {
        if (std::floor(marker[T]) == static_cast<double>(time_point))
            seeds.push_back(seed_at(geometry, {marker[X], marker[Y], marker[Z]}));
    }
    if (seeds.empty())
        throw std::invalid_argument("no marker is at time point " + std::to_string(time_point));
    return seeds;
}

// Takes over `voxels`, which has one volume for each colour channel.
template <class Voxel>
Output output_of(const Geometry &geometry, std::vector<Voxel> voxels) {
    const auto names = std::find_if(std::begin(types), std::end(types), [](const auto &pair) {
        return pair.second == type_of<Voxel>();
    });
    double min = HUGE_VAL, max = -HUGE_VAL;
    for (const double voxel : voxels) {
        if (!std::isfinite(voxel)) continue;
        min = std::min(min, voxel);
        max = std::max(max, voxel);
    }
    if (min > max) min = max = 0;
    const Vector6 extent{int64_t(geometry.size[X]),
                         int64_t(geometry.size[Y]),
                         int64_t(geometry.size[Z]),
                         int64_t(voxels.size() / voxel_count(geometry)),
                         1,
                         1};
    const auto owner = std::make_shared<std::vector<Voxel>>(std::move(voxels));
    return {extent,
            detail::product(detail::matrix_from(geometry.index_to_world),
                            detail::translation({-0.5, -0.5, -0.5})),
            std::string(names->first),
            std::shared_ptr<void>(owner, owner->data()),
            min,
            max};
}

// Copies an image from the device. `Voxel` is its own type.
template <class Voxel>
Output download(const Image &image) {
    return output_of(image.geometry(), image.voxels<Voxel>());
}

// How far the whole transform moves each voxel centre of `grid`: world x, y and z in three colour
// channels.
inline Output displacements(const Transform &transform, const Geometry &grid) {
    const size_t count = voxel_count(grid), slice = count / grid.size[Z];
    std::vector<float> channels(3 * count);
    std::vector<Point> centres(slice);
    for (size_t first = 0; first < count; first += slice) {
        for (size_t i = 0; i < slice; ++i) centres[i] = detail::centre_of(grid, first + i);
        const std::vector<Point> mapped = transform.map(centres);
        for (size_t i = 0; i < slice; ++i) {
            for (size_t axis = 0; axis < 3; ++axis)
                channels[axis * count + first + i] = float(mapped[i][axis] - centres[i][axis]);
        }
    }
    return output_of(grid, std::move(channels));
}

}  // namespace voxkiln::mevislab

#endif
