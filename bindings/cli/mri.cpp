// voxkiln nufft, density and recon.
#include <algorithm>
#include <cmath>

#include "cfl_file.hpp"
#include "commands.hpp"
#include "image_file.hpp"
#include "ismrmrd_file.hpp"
#include "plans.hpp"
#include "session.hpp"

namespace {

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
    const ImageOutput image_file(session, is_image ? output : "", geometry,
                                 is_raw || geometry.size[2] > 1 ? 3 : 2, VOXKILN_FLOAT32,
                                 ImageOutput::Floats::STRETCHED);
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
            magnitude = image_file.download(reconstruction.image().magnitude(geometry));
        else
            download_part(reconstruction.image(), images, part, count);
        if (maps_file) download_part(reconstruction.coil_maps(), coil_maps, part, count);
        const auto report = reconstruction.report();
        worst = {std::max(worst.noise, report.noise), std::max(worst.iterations, report.iterations),
                 worst.converged && report.converged};
    }
    session.stop_clock();

    image_file.write(magnitude);
    array_file.write(images);
    maps_file.write(coil_maps);
    session.report("iterations", uint64_t{worst.iterations});
    session.report("converged", worst.converged != 0);
    if (solver.solver == VOXKILN_SOLVER_TV) session.report("noise", worst.noise);
}
