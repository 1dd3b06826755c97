// The size of a workgroup changes no bit of a result, and a GPU finds its best one.
#include <set>

#include "scenes.hpp"

using namespace voxkiln;

TEST(workgroups) {
    const Size size{29, 23, 17};
    const auto with = [](const char *lanes, voxkiln_kernel_shapes shapes) {
        CHECK(setenv("VOXKILN_WORKGROUP", lanes, 1) == 0);
        return shaped(shapes);
    };
    for (const auto shapes : {VOXKILN_KERNEL_SHAPES_CPU, VOXKILN_KERNEL_SHAPES_GPU}) {
        const Device least = with("64", shapes), most = with("1024", shapes);
        for (const char *name : {"elastic", "fill", "cg"})
            CHECK(scene(name)(least, size) == scene(name)(most, size));
    }
    for (const char *wrong : {"32", "96", "2048", "many"})
        check_fails(VOXKILN_ERROR_ARGUMENT, "VOXKILN_WORKGROUP",
                    [&] { with(wrong, VOXKILN_KERNEL_SHAPES_DEFAULT); });
}

// The device's clock says that workgroups of 256 are the quickest.
TEST(tuning) {
    const Size size{30, 26, 1};
    std::set<uint32_t> seen;
    double usual_seconds = 1e-4;
    loader().seconds_of = [&](uint32_t lanes) {
        seen.insert(lanes);
        return lanes == 256 ? usual_seconds / 2 : usual_seconds;
    };
    // Returns the sizes that a job had.
    const auto sizes_in = [&](const std::function<void()> &job) {
        seen.clear();
        job();
        return seen;
    };

    // A line, a tile, and the FFT's team among other kernels.
    const Device device = shaped(VOXKILN_KERNEL_SHAPES_GPU);
    const std::vector<float> voxels = waves(size, 0);
    const auto magnitude = [&](const Device &on) {
        return Buffer(on, voxels).magnitude(unit_grid({15, 26, 1})).voxels<float>();
    };
    const auto resample = [&](const Device &on) {
        const Transform shift(on, {1, 0, 0, 0.3, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1});
        return shift.resample(Image(on, unit_grid(size), voxels.data()), unit_grid(size))
            .voxels<float>();
    };
    const auto transform = [&](const Device &on) { return scene("nufft")(on, size); };

    // Short work starts no trial.
    const auto expected = std::tuple(magnitude(device), resample(device), transform(device));
    CHECK(seen == std::set<uint32_t>{128});

    // Any dispatch now repays any compilation, and each trial takes about a hundred.
    usual_seconds = 1e4;
    const auto play = [&](const Device &on) {
        CHECK(std::tuple(magnitude(on), resample(on), transform(on)) == expected);
    };
    CHECK(sizes_in([&] {
              for (int round = 0; round < 150; ++round) play(device);
          }) == std::set<uint32_t>{64, 128, 256});
    CHECK(sizes_in([&] { magnitude(device), resample(device); }) == std::set<uint32_t>{256});
    CHECK(sizes_in([&] { transform(device); }).count(256));

    // A CPU's shapes and a pinned size stay as they are.
    const Device cpu = shaped(VOXKILN_KERNEL_SHAPES_CPU);
    CHECK(setenv("VOXKILN_WORKGROUP", "128", 1) == 0);
    const Device pinned = shaped(VOXKILN_KERNEL_SHAPES_GPU);
    CHECK(sizes_in([&] {
              for (int round = 0; round < 50; ++round) magnitude(cpu), magnitude(pinned);
          }) == std::set<uint32_t>{128});
}
