// Checks BART's arrays against one another, and makes the operator for each frame.
#pragma once

#include <algorithm>

#include "cfl_file.hpp"
#include "commands.hpp"
#include "session.hpp"

using Complex = std::complex<float>;

inline void require(bool holds, const ComplexArray &array, const std::string &wanted) {
    if (!holds)
        throw std::runtime_error(array.name + " is " + to_string(array.dimensions) + ", but " +
                                 wanted);
}

// `dimensions` with other values for x, y, z and coils.
inline Dimensions with_frame(Dimensions dimensions, const std::array<size_t, 3> &space,
                             size_t coils) {
    std::copy(space.begin(), space.end(), dimensions.begin());
    dimensions[COILS] = coils;
    return dimensions;
}

// The operator for each frame of some data. A trajectory or weights may change between frames.
class Plans {
public:
    // `size` counts unless the command gave one.
    Plans(Session &session, const Encoding &encoding, ComplexArray trajectory,
          std::array<size_t, 3> size = {})
        : session_(session),
          options_(encoding.options),
          trajectory_(std::move(trajectory)),
          maps_(read_cfl(encoding.maps)),
          weights_(read_cfl(encoding.weights)),
          size_(size) {
        if (std::any_of(encoding.size.begin(), encoding.size.end(),
                        [](int64_t side) { return side < 1; })) {
            throw std::runtime_error("--size: each side must be at least 1");
        }
        if (!encoding.size.empty()) size_ = {1, 1, 1};
        std::copy(encoding.size.begin(), encoding.size.end(), size_.begin());
        std::copy(size_.begin(), size_.end(), options_.size);
        const auto &given = trajectory_.dimensions;
        require((given[0] == 3 || given[0] == 2) && given[COILS] == 1, trajectory_,
                "a trajectory is 3 x samples x spokes");
        options_.components = static_cast<uint32_t>(given[0]);
        options_.units = encoding.units.value_or(VOXKILN_UNITS_CYCLES_PER_FOV);
        // This refuses a size that is past the limits, before anything of that size is made.
        voxkiln::Nufft::query_memory(options_, samples());
        if (has_maps())
            require(maps_.dimensions == images(dimensions_of({}), maps_.dimensions[COILS]), maps_,
                    "maps are " + image_form());
        if (!weights_.values.empty()) {
            require_samples(weights_);
            require(weights_.dimensions[COILS] == 1, weights_, "the coils share their weights");
        }
    }

    size_t samples() const { return product(trajectory_.dimensions, 1, COILS); }
    bool has_maps() const { return !maps_.values.empty(); }
    size_t map_count() const { return maps_.dimensions[COILS]; }
    const ComplexArray &trajectory() const { return trajectory_; }
    const voxkiln::NufftOptions &options() const { return options_; }
    bool varies() const {
        return product(trajectory_.dimensions, FRAMES) * product(weights_.dimensions, FRAMES) > 1;
    }

    Dimensions images(const Dimensions &frames, size_t coils) const {
        return with_frame(frames, size_, coils);
    }
    Dimensions kspace(const Dimensions &frames, size_t coils) const {
        return with_frame(frames, {1, trajectory_.dimensions[1], trajectory_.dimensions[2]}, coils);
    }

    void require_images(const ComplexArray &array) const {
        require(
            array.dimensions == images(array.dimensions, has_maps() ? 1 : array.dimensions[COILS]),
            array,
            has_maps() ? "with maps it must be one image of their size"
                       : "--size makes it " + image_form());
        require_frames(array);
    }

    void require_kspace(const ComplexArray &array) const {
        require_samples(array);
        require(!has_maps() || array.dimensions[COILS] == map_count(), array,
                "there are " + std::to_string(map_count()) + " coil maps");
        require_frames(array);
    }

    voxkiln::Nufft &at(size_t frame) {
        if (nufft_ && !varies()) return nufft_;
        about(trajectory_.name, [&] {
            const auto points = real_frame(trajectory_, frame);
            if (nufft_) return nufft_.set_trajectory(points);
            nufft_ = voxkiln::Nufft(points, options_);
        });
        if (frame == 0 && has_maps())
            about(maps_.name, [&] { nufft_.set_coil_maps({session_.device(), maps_.values}); });
        if (!weights_.values.empty())
            about(weights_.name, [&] { nufft_.set_weights(real_frame(weights_, frame)); });
        return nufft_;
    }

private:
    std::string image_form() const { return to_string(images(dimensions_of({}), 1)) + " x coils"; }

    // Either may have its spokes run together.
    void require_samples(const ComplexArray &array) const {
        const auto &own = array.dimensions, &points = trajectory_.dimensions;
        const bool matches = own[0] == 1 && own[1] * own[2] == samples() &&
                             (own[1] == points[1] || own[2] == 1 || points[2] == 1);
        require(matches, array,
                "the trajectory makes it 1 x " + std::to_string(points[1]) + " x " +
                    std::to_string(points[2]) + " x coils");
    }

    void require_frames(const ComplexArray &array) const {
        for (const ComplexArray *other : {&trajectory_, &weights_}) {
            const bool same = std::equal(array.dimensions.begin() + FRAMES, array.dimensions.end(),
                                         other->dimensions.begin() + FRAMES);
            require(same || product(other->dimensions, FRAMES) == 1, array,
                    other->name + " is " + to_string(other->dimensions) + ", with other frames");
        }
    }

    voxkiln::Buffer real_frame(const ComplexArray &array, size_t frame) const {
        std::vector<float> reals(product(array.dimensions, 0, FRAMES));
        const Complex *first = array.values.data() + frame * reals.size() % array.values.size();
        if (std::any_of(first, first + reals.size(),
                        [](Complex value) { return value.imag() != 0; }))
            throw std::runtime_error("its values must be real");
        std::transform(first, first + reals.size(), reals.begin(),
                       [](Complex value) { return value.real(); });
        return {session_.device(), reals};
    }

    Session &session_;
    voxkiln::NufftOptions options_;
    ComplexArray trajectory_, maps_, weights_;
    std::array<size_t, 3> size_;
    voxkiln::Nufft nufft_;
};
