// Voxkiln for C++17: the C API with ownership and exceptions. voxkiln.h describes each call.
// SPDX-License-Identifier: Apache-2.0
#ifndef VOXKILN_HPP
#define VOXKILN_HPP

#include <voxkiln.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <exception>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

namespace voxkiln {

// A call that failed, with the library's message.
class Error : public std::runtime_error {
public:
    explicit Error(voxkiln_status status)
        : std::runtime_error(voxkiln_last_error()), status_(status) {}
    voxkiln_status status() const noexcept { return status_; }

private:
    voxkiln_status status_;
};

inline void check(voxkiln_status status) {
    if (status != VOXKILN_OK) throw Error(status);
}

using Geometry = voxkiln_geometry;
using Matrix = std::array<double, 16>;  // row by row
using Point = std::array<double, 3>;
// Hears how much of a job is done, from 0 to 1, and returns false to cancel. It may throw.
using Progress = std::function<bool(double)>;

// An option struct that starts with its defaults.
template <class Raw, voxkiln_status (*init)(Raw *, size_t)>
struct Options : Raw {
    Options() : Raw() { check(init(this, sizeof(Raw))); }
};
using DeviceOptions = Options<voxkiln_device_options, voxkiln_device_options_init>;
using RegistrationOptions =
    Options<voxkiln_registration_options, voxkiln_registration_options_init>;
using SegmentationOptions =
    Options<voxkiln_segmentation_options, voxkiln_segmentation_options_init>;
using NufftOptions = Options<voxkiln_nufft_options, voxkiln_nufft_options_init>;
using ReconstructionOptions =
    Options<voxkiln_reconstruction_options, voxkiln_reconstruction_options_init>;

// The options with what each default stands for.
inline RegistrationOptions resolved(RegistrationOptions options) {
    check(voxkiln_registration_options_resolve(&options));
    return options;
}

template <class T>
constexpr voxkiln_type type_of() {
    static_assert(std::is_arithmetic_v<T> && sizeof(T) <= (std::is_integral_v<T> ? 4 : 8),
                  "voxels are integers of up to 32 bits, float or double");
    if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? VOXKILN_FLOAT32 : VOXKILN_FLOAT64;
    if (sizeof(T) == 1) return std::is_signed_v<T> ? VOXKILN_INT8 : VOXKILN_UINT8;
    if (sizeof(T) == 2) return std::is_signed_v<T> ? VOXKILN_INT16 : VOXKILN_UINT16;
    return std::is_signed_v<T> ? VOXKILN_INT32 : VOXKILN_UINT32;
}

inline size_t voxel_count(const Geometry &geometry) {
    return static_cast<size_t>(geometry.size[0] * geometry.size[1] * geometry.size[2]);
}

inline constexpr Matrix identity{1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1};

namespace detail {

inline Matrix translation(const Point &by) {
    return {1, 0, 0, by[0], 0, 1, 0, by[1], 0, 0, 1, by[2], 0, 0, 0, 1};
}

inline Matrix product(const Matrix &after, const Matrix &before) {
    Matrix result{};
    for (size_t entry = 0; entry < 16; ++entry) {
        for (size_t term = 0; term < 4; ++term)
            result[entry] += after[entry / 4 * 4 + term] * before[4 * term + entry % 4];
    }
    return result;
}

inline Point map_point(const Matrix &affine, const Point &point) {
    const auto along = [&](const double *row) {
        return row[0] * point[0] + row[1] * point[1] + row[2] * point[2] + row[3];
    };
    return {along(&affine[0]), along(&affine[4]), along(&affine[8])};
}

inline Matrix inverse(const Matrix &affine) {
    const auto at = [&](size_t row, size_t column) { return affine[row % 3 * 4 + column % 3]; };
    const auto cofactor = [&](size_t row, size_t column) {
        return at(row + 1, column + 1) * at(row + 2, column + 2) -
               at(row + 1, column + 2) * at(row + 2, column + 1);
    };
    const double determinant =
        at(0, 0) * cofactor(0, 0) + at(0, 1) * cofactor(0, 1) + at(0, 2) * cofactor(0, 2);
    if (!std::isnormal(determinant))
        throw std::invalid_argument("the matrix is singular or not finite");
    Matrix linear = identity;
    for (size_t row = 0; row < 3; ++row) {
        for (size_t column = 0; column < 3; ++column)
            linear[4 * row + column] = cofactor(column, row) / determinant;
    }
    return product(linear, translation({-affine[3], -affine[7], -affine[11]}));
}

inline Matrix matrix_from(const double *rows) {
    Matrix matrix;
    std::copy_n(rows, matrix.size(), matrix.begin());
    return matrix;
}

inline Geometry geometry_from(const std::array<uint64_t, 3> &size, const Matrix &index_to_world) {
    Geometry geometry{{size[0], size[1], size[2]}, {}};
    std::copy(index_to_world.begin(), index_to_world.end(), geometry.index_to_world);
    return geometry;
}

// The world position of a voxel, which is counted with i fastest.
inline Point centre_of(const Geometry &grid, uint64_t voxel) {
    const uint64_t row = voxel / grid.size[0];
    return map_point(
        matrix_from(grid.index_to_world),
        {double(voxel % grid.size[0]), double(row % grid.size[1]), double(row / grid.size[1])});
}

// The index that a grid's first voxel has under another matrix, whose voxels it must share.
inline std::array<int, 3> first_index(const Geometry &geometry, const Matrix &ijk_to_world) {
    constexpr double tolerance = 1e-3;  // in voxels
    const Matrix to_ijk = product(inverse(ijk_to_world), matrix_from(geometry.index_to_world));
    std::array<int, 3> first;
    for (size_t row = 0; row < 3; ++row) {
        const double start = std::round(to_ijk[4 * row + 3]);
        double error = std::abs(to_ijk[4 * row + 3] - start);
        for (size_t axis = 0; axis < 3; ++axis) {
            error += std::abs(to_ijk[4 * row + axis] - identity[4 * row + axis]) *
                     static_cast<double>(geometry.size[axis]);
        }
        if (!(error < tolerance && std::abs(start) < (1 << 30)))
            throw std::invalid_argument("the image is not on that grid; resample it first");
        first[row] = static_cast<int>(start);
    }
    return first;
}

// A grid as ITK and VTK state it. Under shear, the direction's columns are not orthogonal.
struct Frame {
    Point origin, spacing;
    std::array<double, 9> direction;  // row by row

    explicit Frame(const Geometry &geometry) {
        const double *matrix = geometry.index_to_world;
        for (size_t axis = 0; axis < 3; ++axis) {
            origin[axis] = matrix[4 * axis + 3];
            spacing[axis] = std::hypot(matrix[axis], matrix[4 + axis], matrix[8 + axis]);
            for (size_t row = 0; row < 3; ++row)
                direction[3 * row + axis] = matrix[4 * row + axis] / spacing[axis];
        }
    }
};

[[noreturn]] inline void refuse_without_grid(const std::string &cause) {
    throw std::invalid_argument(cause + "; it can only be sampled on a grid");
}

// What a function writes to its last parameter.
template <class Result, class Function, class... Arguments>
Result get(Function function, Arguments... arguments) {
    Result result{};
    check(function(arguments..., &result));
    return result;
}

template <class Result, class Function, class... Arguments>
Result get_sized(Function function, Arguments... arguments) {
    Result result{};
    check(function(arguments..., &result, sizeof result));
    return result;
}

template <class Function, class Raw>
std::vector<uint32_t> get_list(Function function, Raw *handle) {
    std::vector<uint32_t> list(get<uint64_t>(function, handle, nullptr, uint64_t{0}));
    get<uint64_t>(function, handle, list.data(), list.size());
    return list;
}

// Stands between a C callback and a function that returns false to cancel, or throws. An exception
// must not cross the library, so it cancels the call and is thrown again by `check`.
template <class News>
struct Listener {
    std::function<bool(News)> hear;
    std::exception_ptr thrown = nullptr;

    static int32_t callback(void *user, News news) noexcept {
        auto &listener = *static_cast<Listener *>(user);
        try {
            return !listener.hear(news);
        } catch (...) {
            listener.thrown = std::current_exception();
            return 1;
        }
    }
    void check(voxkiln_status status) const {
        if (thrown) std::rethrow_exception(thrown);
        voxkiln::check(status);
    }
};

// Owns one of the library's objects. It can be moved, and is empty by default.
template <class Raw, void (*destroy)(Raw *)>
class Handle {
public:
    Handle() = default;
    explicit Handle(Raw *raw) : raw_(raw) {}
    Raw *get() const noexcept { return raw_.get(); }
    explicit operator bool() const noexcept { return raw_ != nullptr; }

private:
    struct Deleter {
        void operator()(Raw *raw) const noexcept { destroy(raw); }
    };
    std::unique_ptr<Raw, Deleter> raw_;
};

template <class Raw, void (*destroy)(Raw *),
          voxkiln_status (*advance)(Raw *, const voxkiln_run_options *, int32_t *)>
class Job : public Handle<Raw, destroy> {
public:
    using Handle<Raw, destroy>::Handle;

    // Runs to the end.
    void run(const Progress &progress = {}) { step(0, progress); }

    // Takes some steps, and returns whether the job has finished.
    bool step(uint64_t steps, const Progress &progress = {}) {
        Listener<double> listener{std::cref(progress)};
        Options<voxkiln_run_options, voxkiln_run_options_init> options;
        options.max_steps = steps;
        options.user = &listener;
        if (progress) options.progress = listener.callback;
        int32_t finished = 0;
        listener.check(advance(this->get(), &options, &finished));
        return finished != 0;
    }
};

}  // namespace detail

// The seed in the voxel that holds a world point.
inline voxkiln_seed seed_at(const Geometry &geometry, const Point &world, double radius = 0) {
    const Point index =
        detail::map_point(detail::inverse(detail::matrix_from(geometry.index_to_world)), world);
    voxkiln_seed seed{{}, radius};
    for (size_t axis = 0; axis < 3; ++axis) {
        const double nearest = std::floor(index[axis] + 0.5);
        if (!(nearest >= 0 && nearest < static_cast<double>(geometry.size[axis])))
            throw std::invalid_argument("the seed's world position is outside the image");
        seed.index[axis] = static_cast<int64_t>(nearest);
    }
    return seed;
}

inline std::vector<voxkiln_device_info> devices() {
    std::vector<voxkiln_device_info> list(detail::get<uint32_t>(voxkiln_device_count));
    for (uint32_t i = 0; i < list.size(); ++i)
        list[i] = detail::get_sized<voxkiln_device_info>(voxkiln_device_describe, i);
    return list;
}

class Device : public detail::Handle<voxkiln_device, voxkiln_device_destroy> {
public:
    explicit Device(const DeviceOptions &options = {})
        : Handle(detail::get<voxkiln_device *>(voxkiln_device_create, &options)) {}
    voxkiln_device_info info() const {
        return detail::get_sized<voxkiln_device_info>(voxkiln_device_get_info, get());
    }
    void release_memory() const { voxkiln::check(voxkiln_device_release_memory(get())); }
    // Runs each job on a case whose answer is known, and throws unless all are right. `each` hears
    // of a job as it ends, and may throw.
    void check(const std::function<void(const voxkiln_check_result &)> &each = {}) const {
        detail::Listener<const voxkiln_check_result *> listener{[&](auto result) {
            if (each) each(*result);
            return true;
        }};
        listener.check(voxkiln_device_check(get(), listener.callback, &listener));
    }
};

class Image : public detail::Handle<voxkiln_image, voxkiln_image_destroy> {
public:
    using Handle::Handle;
    Image(const Device &device, const Geometry &geometry, voxkiln_type type, const void *voxels,
          const int64_t *strides = nullptr)
        : Handle(detail::get<voxkiln_image *>(voxkiln_image_create, device.get(), &geometry, type,
                                              voxels, strides)) {}
    template <class T>
    Image(const Device &device, const Geometry &geometry, const T *voxels,
          const int64_t *strides = nullptr)
        : Image(device, geometry, type_of<T>(), voxels, strides) {}

    Geometry geometry() const { return detail::get<Geometry>(voxkiln_image_get_geometry, get()); }
    voxkiln_type type() const { return detail::get<voxkiln_type>(voxkiln_image_get_type, get()); }
    void read(voxkiln_type type, void *voxels, const int64_t *strides = nullptr) const {
        check(voxkiln_image_read(get(), type, voxels, strides));
    }
    template <class T>
    void read(T *voxels, const int64_t *strides = nullptr) const {
        read(type_of<T>(), voxels, strides);
    }
    template <class T>
    std::vector<T> voxels() const {
        std::vector<T> packed(voxel_count(geometry()));
        read(packed.data());
        return packed;
    }
};

// `T` is float or std::complex<float>, and `count` counts those. Null values are zeros.
class Buffer : public detail::Handle<voxkiln_buffer, voxkiln_buffer_destroy> {
public:
    using Handle::Handle;
    template <class T>
    Buffer(const Device &device, const T *values, size_t count)
        : Handle(detail::get<voxkiln_buffer *>(voxkiln_buffer_create, device.get(),
                                               reinterpret_cast<const float *>(values),
                                               floats<T>(count))) {}
    template <class T>
    Buffer(const Device &device, const std::vector<T> &values)
        : Buffer(device, values.data(), values.size()) {}

    template <class T>
    void write(const T *values, size_t count) {
        check(
            voxkiln_buffer_write(get(), reinterpret_cast<const float *>(values), floats<T>(count)));
    }
    template <class T>
    void read(T *values, size_t count) const {
        check(voxkiln_buffer_read(get(), reinterpret_cast<float *>(values), floats<T>(count)));
    }
    template <class T>
    std::vector<T> values() const {
        std::vector<T> all(detail::get<uint64_t>(voxkiln_buffer_get_count, get()) / floats<T>(1));
        read(all.data(), all.size());
        return all;
    }
    Image magnitude(const Geometry &geometry) const {
        return Image(
            detail::get<voxkiln_image *>(voxkiln_image_create_magnitude, get(), &geometry));
    }

private:
    template <class T>
    static uint64_t floats(size_t count) {
        static_assert(std::is_same_v<T, float> || std::is_same_v<T, std::complex<float>>);
        return std::is_same_v<T, float> ? count : 2 * uint64_t{count};
    }
};

class Transform : public detail::Handle<voxkiln_transform, voxkiln_transform_destroy> {
public:
    using Handle::Handle;
    Transform(const Device &device, const Matrix &matrix, const Geometry *field_grid = nullptr,
              const float *field = nullptr)
        : Handle(detail::get<voxkiln_transform *>(voxkiln_transform_create, device.get(),
                                                  matrix.data(), field_grid, field)) {}

    // A field that agrees with `map`, from Point to Point, at the voxel centres of `grid`.
    template <class Map>
    static Transform sample(const Device &device, const Geometry &grid, Map map) {
        std::vector<float> vectors;
        vectors.reserve(3 * voxel_count(grid));
        for (uint64_t node = 0; node < voxel_count(grid); ++node) {
            const Point from = detail::centre_of(grid, node), to = map(from);
            for (size_t axis = 0; axis < 3; ++axis)
                vectors.push_back(static_cast<float>(to[axis] - from[axis]));
        }
        return Transform(device, identity, &grid, vectors.data());
    }

    Matrix matrix() const {
        Matrix rows;
        check(voxkiln_transform_get_matrix(get(), rows.data()));
        return rows;
    }
    Geometry field_grid() const {
        return detail::get<Geometry>(voxkiln_transform_get_field_grid, get());
    }
    bool has_field() const { return field_grid().size[0] != 0; }
    void read_field(float *vectors, size_t count) const {
        check(voxkiln_transform_read_field(get(), vectors, count));
    }
    std::vector<float> field() const {
        std::vector<float> vectors(3 * voxel_count(field_grid()));
        read_field(vectors.data(), vectors.size());
        return vectors;
    }
    std::vector<Point> map(std::vector<Point> points) const {
        auto *numbers = reinterpret_cast<double *>(points.data());
        check(voxkiln_transform_map_points(get(), numbers, points.size(), numbers));
        return points;
    }
    Image resample(const Image &moving, const Geometry &grid,
                   voxkiln_interpolation interpolation = VOXKILN_INTERPOLATION_LINEAR,
                   double outside = 0) const {
        return Image(detail::get<voxkiln_image *>(voxkiln_transform_resample, get(), moving.get(),
                                                  &grid, interpolation, outside));
    }
    Image jacobian(const Geometry &grid) const {
        return Image(detail::get<voxkiln_image *>(voxkiln_transform_jacobian, get(), &grid));
    }
    Transform inverse(const Geometry &grid, voxkiln_residual *residual = nullptr) const {
        return Transform(
            detail::get<voxkiln_transform *>(voxkiln_transform_invert, get(), &grid, residual));
    }
    // This transform, and then `second`. If both have a field, the result is sampled on `grid`.
    Transform then(const Transform &second, const Geometry *grid = nullptr) const {
        return Transform(
            detail::get<voxkiln_transform *>(voxkiln_transform_compose, get(), second.get(), grid));
    }
};

class Registration : public detail::Job<voxkiln_registration, voxkiln_registration_destroy,
                                        voxkiln_registration_run> {
public:
    explicit Registration(const Image &fixed, const RegistrationOptions &options = {},
                          const Image &mask = {})
        : Job(detail::get<voxkiln_registration *>(voxkiln_registration_create, fixed.get(),
                                                  mask.get(), &options)) {}

    void start(const Image &moving, const Image &mask = {}, const Matrix *initial = nullptr) {
        check(voxkiln_registration_start(get(), moving.get(), mask.get(),
                                         initial ? initial->data() : nullptr));
    }
    Transform transform() const {
        return Transform(
            detail::get<voxkiln_transform *>(voxkiln_registration_get_transform, get()));
    }
    voxkiln_registration_report report() const {
        return detail::get_sized<voxkiln_registration_report>(voxkiln_registration_get_report,
                                                              get());
    }
};

class Segmentation : public detail::Job<voxkiln_segmentation, voxkiln_segmentation_destroy,
                                        voxkiln_segmentation_run> {
public:
    explicit Segmentation(const Image &image)
        : Job(detail::get<voxkiln_segmentation *>(voxkiln_segmentation_create, image.get())) {}

    void start(const std::vector<voxkiln_seed> &seeds, const SegmentationOptions &options = {}) {
        check(voxkiln_segmentation_start(get(), seeds.data(), seeds.size(), &options));
    }
    void reset() { check(voxkiln_segmentation_reset(get())); }
    Image mask(const voxkiln_box *part = nullptr) const {
        return Image(detail::get<voxkiln_image *>(voxkiln_segmentation_get_mask, get(), part));
    }
    Image field(const voxkiln_box *part = nullptr) const {
        return Image(detail::get<voxkiln_image *>(voxkiln_segmentation_get_field, get(), part));
    }
    voxkiln_box take_changes() {
        return detail::get<voxkiln_box>(voxkiln_segmentation_take_changes, get());
    }
    voxkiln_segmentation_report report() const {
        return detail::get_sized<voxkiln_segmentation_report>(voxkiln_segmentation_get_report,
                                                              get());
    }
    std::vector<uint32_t> history() const {
        return detail::get_list(voxkiln_segmentation_get_history, get());
    }
    std::vector<uint32_t> failed_seeds() const {
        return detail::get_list(voxkiln_segmentation_get_failed_seeds, get());
    }
};

class Nufft : public detail::Handle<voxkiln_nufft, voxkiln_nufft_destroy> {
public:
    Nufft() = default;
    Nufft(const Buffer &trajectory, const NufftOptions &options)
        : Handle(detail::get<voxkiln_nufft *>(voxkiln_nufft_create, trajectory.get(), &options)) {}

    static uint64_t query_memory(const NufftOptions &options, uint64_t samples,
                                 uint32_t channels = 1) {
        return detail::get<uint64_t>(voxkiln_nufft_query_memory, &options, samples, channels);
    }
    voxkiln_nufft_info info() const {
        return detail::get_sized<voxkiln_nufft_info>(voxkiln_nufft_get_info, get());
    }
    void set_trajectory(const Buffer &trajectory) {
        check(voxkiln_nufft_set_trajectory(get(), trajectory.get()));
    }
    void set_weights(const Buffer &weights) {
        check(voxkiln_nufft_set_weights(get(), weights.get()));
    }
    void set_coil_maps(const Buffer &maps) {
        check(voxkiln_nufft_set_coil_maps(get(), maps.get()));
    }
    Buffer compensate_density() {
        return Buffer(detail::get<voxkiln_buffer *>(voxkiln_nufft_compensate_density, get()));
    }
    void forward(const Buffer &images, Buffer &samples) {
        check(voxkiln_nufft_forward(get(), images.get(), samples.get()));
    }
    void adjoint(const Buffer &samples, Buffer &images) {
        check(voxkiln_nufft_adjoint(get(), samples.get(), images.get()));
    }
    void normal(const Buffer &images, Buffer &results) {
        check(voxkiln_nufft_normal(get(), images.get(), results.get()));
    }
};

class Reconstruction : public detail::Job<voxkiln_reconstruction, voxkiln_reconstruction_destroy,
                                          voxkiln_reconstruction_run> {
public:
    Reconstruction(const Nufft &nufft, const Buffer &kspace,
                   const ReconstructionOptions &options = {})
        : Job(detail::get<voxkiln_reconstruction *>(voxkiln_reconstruction_create, nufft.get(),
                                                    kspace.get(), &options)) {}

    Buffer image() const {
        return Buffer(detail::get<voxkiln_buffer *>(voxkiln_reconstruction_get_image, get()));
    }
    Buffer coil_maps() const {
        return Buffer(detail::get<voxkiln_buffer *>(voxkiln_reconstruction_get_coil_maps, get()));
    }
    voxkiln_reconstruction_report report() const {
        return detail::get_sized<voxkiln_reconstruction_report>(voxkiln_reconstruction_get_report,
                                                                get());
    }
};

}  // namespace voxkiln

#endif
