#include "scenes.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <random>

using namespace voxkiln;
using Complex = std::complex<float>;

namespace {

template <class Array>
Bits bits_of(const Array &values) {
    for (const auto value : values) CHECK(std::isfinite(std::abs(value + 0.0f)));
    return {reinterpret_cast<const char *>(values.data()), values.size() * sizeof values[0]};
}

Bits bits_of(const Matrix &matrix) { return bits_of(std::vector(matrix.begin(), matrix.end())); }

template <voxkiln_model MODEL, voxkiln_metric METRIC, voxkiln_preset PRESET,
          voxkiln_deformation DEFORMATION>
Bits registration(const Device &device, const Size &size, const Caller &how) {
    RegistrationOptions options;
    options.model = MODEL, options.metric = METRIC;
    options.preset = PRESET, options.deformation = DEFORMATION;
    // The search takes most of a small job's time, and is the same whatever follows it.
    options.search = MODEL == VOXKILN_MODEL_RIGID;
    const Geometry grid = unit_grid(size);
    Image moving;
    std::optional<Registration> job;
    Bits bits;
    how.attempt([&] { moving = Image(device, grid, waves(size, 1.3).data()); });
    how.attempt([&] { job.emplace(Image(device, grid, waves(size, 0).data()), options); });
    how.attempt([&] {
        job->start(moving);
        how.run([&](auto &progress) { job->run(progress); }, [&] { job->transform(); });
    });
    how.attempt([&] {
        const Transform found = job->transform();
        const Point centre{size[0] / 2.0, size[1] / 2.0, size[2] / 2 * 1.0};
        CHECK(std::abs(found.map({centre})[0][0] - centre[0] + 1.3) < 0.3);
        bits = bits_of(found.matrix()) + bits_of(found.resample(moving, grid).voxels<float>()) +
               std::to_string(job->report().iterations);
        if (!found.has_field()) return;
        const Transform back = found.inverse(grid);
        bits += bits_of(back.jacobian(grid).voxels<float>());
        bits += bits_of(found.then(back, &grid).field());
    });
    return bits;
}

template <voxkiln_front FRONT>
Bits segmentation(const Device &device, const Size &size, const Caller &how) {
    // An ellipsoid that reaches a little past each face of the image.
    std::vector<int16_t> voxels;
    const auto square = [&](uint64_t i, int axis) {
        return std::pow((i + 0.5) / size[axis] - 0.5, 2);
    };
    for (uint64_t k = 0; k < size[2]; ++k)
        for (uint64_t j = 0; j < size[1]; ++j)
            for (uint64_t i = 0; i < size[0]; ++i)
                voxels.push_back(square(i, 0) + square(j, 1) + square(k, 2) < 0.27 ? 100 : 0);
    SegmentationOptions options;
    options.front = FRONT;
    const voxkiln_seed click{{int64_t(size[0] / 2), int64_t(size[1] / 2), int64_t(size[2] / 2)}, 0};
    std::optional<Segmentation> job;
    Bits bits;
    how.attempt([&] { job.emplace(Image(device, unit_grid(size), voxels.data())); });
    how.attempt([&] {
        job->start({click}, options);
        how.run([&](auto &progress) { job->run(progress); }, [&] { job->mask(); });
    });
    how.attempt([&] {
        const double inside = static_cast<double>(std::count(voxels.begin(), voxels.end(), 100));
        CHECK(std::abs(static_cast<double>(job->report().voxels) / inside - 1) < 0.05);
        bits = bits_of(job->mask().voxels<uint8_t>());
    });
    // No change is lost, from the first call or from a later one.
    how.attempt([&] { CHECK(job->take_changes().size[0] == size[0]); });
    how.attempt([&] { job->reset(); });
    how.attempt([&] { job->start({click}, options); });
    how.attempt([&] { CHECK(job->take_changes().size[0] == size[0]); });
    return bits;
}

// A scan with a sample for each voxel, denser at the centre of k-space.
struct Scan {
    Nufft nufft;
    Buffer images, samples;

    Scan(const Device &device, const Size &size, size_t coils, const Caller &how) {
        const std::vector<float> voxels = waves(size, 0);
        std::mt19937 random;
        std::uniform_real_distribution<float> quarter(-0.25f, 0.25f);
        std::vector<float> trajectory(3 * voxels.size());
        for (size_t i = 0; i < trajectory.size(); ++i)
            trajectory[i] = (quarter(random) + quarter(random)) * float(size[i % 3] - 1);
        std::vector<Complex> views;
        for (size_t coil = 0; coil < coils; ++coil)
            for (float voxel : voxels) views.emplace_back(voxel, voxel * float(coil));
        NufftOptions options;
        std::copy(size.begin(), size.end(), options.size);
        how.attempt([&] { nufft = Nufft({device, trajectory}, options); });
        how.attempt([&] { images = Buffer(device, views), samples = Buffer(device, views); });
        how.attempt([&] { nufft.forward(images, samples); });
    }
};

Bits nufft(const Device &device, const Size &size, const Caller &how) {
    Scan scan(device, size, 1, how);
    Bits bits;
    how.attempt([&] { scan.nufft.adjoint(scan.samples, scan.images); });
    how.attempt([&] { bits = bits_of(scan.images.values<Complex>()); });
    return bits;
}

// Many samples to a voxel, so that the normal operator is a Toeplitz one and bricks are crowded.
// They lie on one curve, so a volume needs fewer for that than a plane.
Bits normal(const Device &device, const Size &size, const Caller &how) {
    Scan scan(device, size, 1, how);
    const size_t per_voxel = size[2] == 1 ? 40 : 4;
    std::vector<float> trajectory(3 * per_voxel * size[0] * size[1] * size[2]);
    for (size_t i = 0; i < trajectory.size(); ++i)
        trajectory[i] = std::sin(float(i)) * float(size[i % 3] - 1) / 2;
    Bits bits;
    how.attempt([&] { scan.nufft.set_trajectory({device, trajectory}); });
    how.attempt([&] { scan.nufft.set_weights(scan.nufft.compensate_density()); });
    how.attempt([&] { scan.nufft.normal(scan.images, scan.samples); });
    how.attempt([&] { bits = bits_of(scan.samples.values<Complex>()); });
    return bits;
}

template <voxkiln_solver SOLVER, size_t COILS>
Bits reconstruction(const Device &device, const Size &size, const Caller &how) {
    Scan scan(device, size, COILS, how);
    ReconstructionOptions options;
    options.solver = SOLVER, options.max_iterations = 4;
    std::optional<Reconstruction> job;
    Bits bits;
    how.attempt([&] {
        job.emplace(scan.nufft, scan.samples, options);
        how.run([&](auto &progress) { job->run(progress); }, [&] { job->report(); });
    });
    how.attempt([&] { bits = bits_of(job->image().values<Complex>()); });
    return bits;
}

constexpr auto DEFORMABLE = VOXKILN_MODEL_DEFORMABLE, SAME = VOXKILN_PRESET_SAME_SUBJECT,
               DEFAULT = VOXKILN_METRIC_DEFAULT, ELASTIC = VOXKILN_DEFORMATION_ELASTIC;

}  // namespace

const std::vector<Scene> SCENES = {
    {"rigid", registration<VOXKILN_MODEL_RIGID, DEFAULT, SAME, ELASTIC>},
    {"affine", registration<VOXKILN_MODEL_AFFINE, VOXKILN_METRIC_MI, SAME, ELASTIC>},
    {"elastic", registration<DEFORMABLE, DEFAULT, SAME, ELASTIC>},
    {"fluid", registration<DEFORMABLE, DEFAULT, VOXKILN_PRESET_INTER_SUBJECT, ELASTIC>},
    {"flow", registration<DEFORMABLE, DEFAULT, SAME, VOXKILN_DEFORMATION_GRADIENT_FLOW>},
    {"fill", segmentation<VOXKILN_FRONT_FILL>},
    {"level_set", segmentation<VOXKILN_FRONT_LEVEL_SET>},
    {"nufft", nufft},
    {"normal", normal},
    {"gridding", reconstruction<VOXKILN_SOLVER_GRIDDING, 2>},
    {"cg", reconstruction<VOXKILN_SOLVER_CG, 2>},
    {"tv", reconstruction<VOXKILN_SOLVER_TV, 1>},
};

const Scene &scene(const std::string &name) {
    const auto is_it = [&](const Scene &scene) { return scene.name == name; };
    return SCENES.at(size_t(std::find_if(SCENES.begin(), SCENES.end(), is_it) - SCENES.begin()));
}

Geometry unit_grid(const Size &size) {
    return {{size[0], size[1], size[2]}, {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1}};
}

std::vector<float> waves(const Size &size, double shift) {
    // Each wave is a product over the axes, so that a large image is quick to make.
    std::vector<float> voxels(size[0] * size[1] * size[2], 100);
    for (double cycles = 0.9; cycles < 0.2 * double(size[0]); cycles *= 1.43) {
        std::vector<float> along[3];
        for (int axis = 0; axis < 3; ++axis)
            for (uint64_t i = 0; i < size[axis]; ++i) {
                const double turns =
                    (double(i) + shift) / double(size[0]) * cycles * (1 - 0.13 * axis);
                along[axis].push_back(
                    size[axis] > 1 ? float(std::sin(6.28 * turns + 7 * cycles * (axis + 1))) : 1);
            }
        float *voxel = voxels.data();
        for (float z : along[2])
            for (float y : along[1])
                for (float x : along[0]) *voxel++ += float(30 / std::sqrt(cycles)) * x * y * z;
    }
    return voxels;
}
