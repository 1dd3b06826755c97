// voxkiln nufft, density and recon.
#include <algorithm>
#include <cmath>

#include "cfl_file.hpp"
#include "commands.hpp"
#include "image_file.hpp"
#include "ismrmrd_file.hpp"
#include "session.hpp"

namespace {

using Complex = std::complex<float>;

void require(bool holds, const ComplexArray &array, const std::string &wanted) {
    if (!holds)
        throw std::runtime_error(array.name + " is " + to_string(array.dimensions) + ", but " +
                                 wanted);
}

// `dimensions` with other values for x, y, z and coils.
Dimensions with_frame(Dimensions dimensions, const std::array<size_t, 3> &space, size_t coils) {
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

ComplexArray blank(const Dimensions &dimensions) {
    return {"", dimensions, std::vector<Complex>(product(dimensions))};
}

// One of `parts` equal parts of an array.
voxkiln::Buffer upload_part(Session &session, const ComplexArray &array, size_t part,
                            size_t parts) {
    const size_t count = array.values.size() / parts;
    return about(array.name, [&] {
        return voxkiln::Buffer(session.device(), array.values.data() + part * count, count);
    });
}

void download_part(const voxkiln::Buffer &buffer, ComplexArray &array, size_t part, size_t parts) {
    const size_t count = array.values.size() / parts;
    buffer.read(array.values.data() + part * count, count);
}

// `stated` with another size and field of view, around the same middle. Without one, voxels are 1
// mm.
voxkiln::Geometry placed(const voxkiln::Geometry &stated, const uint64_t *size,
                         const std::vector<double> &field_of_view) {
    const voxkiln::Geometry unit{{size[0], size[1], size[2]},
                                 {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1}};
    voxkiln::Geometry geometry = stated.size[0] == 0 ? unit : stated;
    double *matrix = geometry.index_to_world;
    for (size_t axis = 0; axis < 3; ++axis) {
        const auto before = static_cast<double>(geometry.size[axis]),
                   after = static_cast<double>(size[axis]);
        const double side = before * std::hypot(matrix[axis], matrix[4 + axis], matrix[8 + axis]);
        const double scale =
            (axis < field_of_view.size() ? field_of_view[axis] / side : 1) * before / after;
        if (!(scale > 0)) throw std::runtime_error("--fov: each side must be positive");
        for (size_t row = 0; row < 3; ++row) {
            matrix[4 * row + 3] +=
                matrix[4 * row + axis] * ((stated.size[0] == 0 ? 0 : std::floor(before / 2)) -
                                          scale * std::floor(after / 2));
            matrix[4 * row + axis] *= scale;
        }
        geometry.size[axis] = size[axis];
    }
    return geometry;
}

}  // namespace

void NufftCommand::run(Session &session) const {
    const CflOutput file(session.outputs, output);
    const ComplexArray given = read_cfl(input);
    const auto &frames = given.dimensions;
    Plans plans(session, *this, read_cfl(trajectory), {frames[0], frames[1], frames[2]});
    adjoint ? plans.require_kspace(given) : plans.require_images(given);
    const size_t coils = plans.has_maps() ? plans.map_count() : frames[COILS];
    ComplexArray result =
        blank(adjoint || normal ? plans.images(frames, plans.has_maps() ? 1 : coils)
                                : plans.kspace(frames, coils));

    session.start_clock();
    const size_t count = product(frames, FRAMES);
    voxkiln::Buffer transformed(session.device(), static_cast<const Complex *>(nullptr),
                                result.values.size() / count);
    const auto apply = adjoint  ? &voxkiln::Nufft::adjoint
                       : normal ? &voxkiln::Nufft::normal
                                : &voxkiln::Nufft::forward;
    for (size_t frame = 0; frame < count; ++frame) {
        (plans.at(frame).*apply)(upload_part(session, given, frame, count), transformed);
        download_part(transformed, result, frame, count);
        session.progress()(static_cast<double>(frame + 1) / static_cast<double>(count));
    }
    session.stop_clock();
    file.write(result);
    session.report("plan_bytes", voxkiln::Nufft::query_memory(plans.options(), plans.samples(),
                                                              static_cast<uint32_t>(coils)));
}

void DensityCommand::run(Session &session) const {
    const CflOutput file(session.outputs, output);
    Plans plans(session, *this, read_cfl(trajectory));
    ComplexArray result = blank(plans.kspace(plans.trajectory().dimensions, 1));
    session.start_clock();
    for (size_t frame = 0; frame < product(result.dimensions, FRAMES); ++frame) {
        const auto weights = plans.at(frame).compensate_density().values<float>();
        std::copy(weights.begin(), weights.end(), result.values.data() + frame * weights.size());
    }
    session.stop_clock();
    file.write(result);
}

void ReconCommand::run(Session &session) const {
    const bool is_image = !names_cfl(output) && names_image(output), is_raw = input.empty();
    const ImageOutput image_file(session.outputs, is_image ? output : "");
    const CflOutput array_file(session.outputs, is_image ? "" : output),
        maps_file(session.outputs, saved_maps);
    if (frame && !is_raw) throw std::runtime_error("--frame is for ISMRMRD files");
    RawScan scan = is_raw ? read_ismrmrd(trajectory, units, frame)
                          : RawScan{read_cfl(trajectory), read_cfl(input), {}};
    Encoding encoding = *this;
    if (is_raw) encoding.units.reset();
    Plans plans(session, encoding, std::move(scan.trajectory),
                {scan.geometry.size[0], scan.geometry.size[1], scan.geometry.size[2]});
    plans.require_kspace(scan.kspace);
    const auto &frames = scan.kspace.dimensions;
    const size_t count = product(frames, FRAMES);
    require(!is_image || count == 1, scan.kspace,
            "an image file holds one frame; name a BART pair");
    require(!maps_file || plans.has_maps() || frames[COILS] > 1, scan.kspace,
            "one coil has no maps to save");
    const auto geometry = placed(scan.geometry, plans.options().size, field_of_view);
    image_file.expect(geometry);
    ComplexArray images = blank(plans.images(frames, 1)),
                 coil_maps = blank(plans.images(frames, maps_file ? frames[COILS] : 0));

    session.start_clock();
    HostImage magnitude;
    voxkiln_reconstruction_report worst{0, 0, 1};
    for (size_t part = 0; part < count; ++part) {
        voxkiln::Reconstruction reconstruction(
            plans.at(part), upload_part(session, scan.kspace, part, count), solver);
        reconstruction.run([&](double done) {
            return session.progress()((static_cast<double>(part) + done) /
                                      static_cast<double>(count));
        });
        if (is_image)
            magnitude = download(reconstruction.image().magnitude(geometry),
                                 is_raw || geometry.size[2] > 1 ? 3 : 2);
        else
            download_part(reconstruction.image(), images, part, count);
        if (maps_file) download_part(reconstruction.coil_maps(), coil_maps, part, count);
        const auto report = reconstruction.report();
        worst = {std::max(worst.noise, report.noise), std::max(worst.iterations, report.iterations),
                 worst.converged && report.converged};
    }
    session.stop_clock();

    image_file.write(magnitude, ImageOutput::Floats::STRETCHED);
    array_file.write(images);
    maps_file.write(coil_maps);
    session.report("iterations", uint64_t{worst.iterations});
    session.report("converged", worst.converged != 0);
    if (solver.solver == VOXKILN_SOLVER_TV) session.report("noise", worst.noise);
}
