// voxkiln register, apply and map.
#include <algorithm>

#include "commands.hpp"
#include "image_file.hpp"
#include "session.hpp"
#include "transform_file.hpp"

namespace {

ImageOutput resampled_output(Session &session, const std::string &path, const HostImage &grid,
                             const HostImage &source, const Resampling &resampling) {
    const bool keeps_type = resampling.interpolation == VOXKILN_INTERPOLATION_NEAREST ||
                            resampling.interpolation == VOXKILN_INTERPOLATION_LABEL;
    return {session,
            path,
            grid.geometry,
            grid.dimensions,
            keeps_type ? source.type : VOXKILN_FLOAT32,
            ImageOutput::Floats::ROUNDED};
}

}  // namespace

void RegisterCommand::run(Session &session) const {
    const bool has_field = options.model == VOXKILN_MODEL_DEFORMABLE;
    const TransformOutput forward_file(session.outputs, output, has_field),
        inverse_file(session.outputs, inverse, has_field);
    auto reading = read_image_later(moving);
    const HostImage fixed_host = read_image(fixed), moving_host = reading.get();
    const HostImage masks[] = {read_image(fixed_mask), read_image(moving_mask)};
    const auto &grid = fixed_host.geometry;
    const auto resampled_file =
        resampled_output(session, resampled, fixed_host, moving_host, resampling);
    const ImageOutput jacobian_file(session, jacobian, grid, fixed_host.dimensions,
                                    VOXKILN_FLOAT32);
    const auto &device = session.device();
    std::optional<voxkiln::Matrix> start;
    if (!initial.empty()) {
        const auto given = read_transform(device, initial);
        if (given.has_field())
            throw std::runtime_error(initial + ": an initial transform must be linear");
        start = given.matrix();
    }

    session.start_clock();
    voxkiln::Registration registration(fixed_host.upload(device), options, masks[0].upload(device));
    const auto moving_image = moving_host.upload(device);
    registration.start(moving_image, masks[1].upload(device), start ? &*start : nullptr);
    registration.run(session.progress());
    const auto transform = registration.transform();
    const unsigned dimensions = std::max(fixed_host.dimensions, moving_host.dimensions);
    std::vector<std::function<void()>> writers{forward_file.download(transform, dimensions)};
    voxkiln_residual residual{};
    if (inverse_file)
        writers.push_back(
            inverse_file.download(transform.inverse(moving_host.geometry, &residual), dimensions));
    HostImage warped, determinant;
    if (resampled_file)
        warped = resampled_file.download(
            transform.resample(moving_image, grid, resampling.interpolation, resampling.outside));
    if (jacobian_file) determinant = jacobian_file.download(transform.jacobian(grid));
    const auto report = registration.report();
    session.stop_clock();

    for (const auto &write : writers) write();
    resampled_file.write(warped);
    jacobian_file.write(determinant);
    session.report("iterations", uint64_t{report.iterations});
    session.report("converged", report.converged != 0);
    session.report("metric_before", report.metric_before);
    session.report("metric_after", report.metric_after);
    session.report("overlap", report.overlap);
    session.report("least_jacobian", report.least_jacobian);
    if (inverse_file) {
        session.report("inverse_residual_mean", residual.mean);
        session.report("inverse_residual_max", residual.max);
    }
}

void ApplyCommand::run(Session &session) const {
    auto reading = read_image_later(moving);
    const HostImage grid = read_image(reference), source = reading.get();
    const auto file = resampled_output(session, output, grid, source, resampling);
    const auto mapping = read_transform(session.device(), transform);
    session.start_clock();
    const auto result = mapping.resample(source.upload(session.device()), grid.geometry,
                                         resampling.interpolation, resampling.outside);
    const HostImage warped = file.download(result);
    session.stop_clock();
    file.write(warped);
}

void MapCommand::run(Session &session) const {
    const auto mapping = read_transform(session.device(), transform);
    std::vector<voxkiln::Point> padded(points.size());
    for (size_t i = 0; i < points.size(); ++i)
        std::copy(points[i].begin(), points[i].end(), padded[i].begin());
    session.start_clock();
    padded = mapping.map(padded);
    session.stop_clock();
    auto mapped = points;
    for (size_t i = 0; i < points.size(); ++i)
        std::copy_n(padded[i].begin(), mapped[i].size(), mapped[i].begin());
    session.report("points", mapped);
}
