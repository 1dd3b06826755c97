// A quick device runs a job in a few submissions, and a slow one cuts even a single step.
#include <algorithm>
#include <iostream>
#include <random>

#include "scenes.hpp"

using namespace voxkiln;

namespace {

uint64_t take_submissions(const Device &device) {
    uint64_t count;
    double longest;
    check(voxkiln_device_take_submissions(device.get(), &count, &longest));
    return count;
}

// Of the second run, which finds the kernels' costs known.
uint64_t warm_submissions(const Device &device, const std::function<void()> &job) {
    job();
    take_submissions(device);
    job();
    const uint64_t count = take_submissions(device);
    std::cout << doing << ": " << count << " submissions\n";
    return count;
}

// A corridor that winds to and fro, so that a front needs many steps.
std::vector<int16_t> corridor(const Size &size) {
    std::vector<int16_t> voxels;
    for (uint64_t k = 0; k < size[2]; ++k)
        for (uint64_t j = 0; j < size[1]; ++j)
            for (uint64_t i = 0; i < size[0]; ++i) {
                const bool is_bend = j / 8 % 2 ? i < 6 : i + 6 >= size[0];
                voxels.push_back(j % 8 < 6 || is_bend ? 100 : 0);
            }
    return voxels;
}

SegmentationOptions bright(voxkiln_front front) {
    SegmentationOptions options;
    options.front = front, options.speed = VOXKILN_SPEED_WINDOW;
    options.window[0] = 50, options.window[1] = 150;
    return options;
}

}  // namespace

TEST(few_submissions) {
    loader().poses_as_gpu = true, loader().slowdown = 1e-4f;
    const Device device;
    const Size size{100, 100, 52};
    const Image fixed(device, unit_grid(size), waves(size, 0).data());
    const Image moving(device, unit_grid(size), waves(size, 1.3).data());
    const auto registering = [&](const RegistrationOptions &options) {
        return warm_submissions(device, [&] {
            Registration job(fixed, options);
            job.start(moving);
            job.run();
            CHECK(std::abs(job.transform().matrix()[3] + 1.3) < 0.3);
        });
    };
    RegistrationOptions options;
    doing = "rigid";
    CHECK(registering(options) <= 4);
    doing = "between subjects";
    options.model = VOXKILN_MODEL_DEFORMABLE, options.preset = VOXKILN_PRESET_INTER_SUBJECT;
    CHECK(registering(options) <= 10);

    doing = "fill";
    const Size maze{96, 64, 8};
    const Image image(device, unit_grid(maze), corridor(maze).data());
    Segmentation job(image);
    const auto fill = [&] {
        job = Segmentation(image);
        job.start({{{3, 3, 3}, 0}}, bright(VOXKILN_FRONT_FILL));
        job.run();
        job.mask();
    };
    CHECK(warm_submissions(device, fill) <= 6);
    CHECK(job.report().steps > 150 && job.report().bounds.size[1] > 60);
}

// A seed mask and many seeds make the first steps as large as the image.
TEST(large_steps) {
    const Size size{32, 24, 16};
    const std::vector<int16_t> voxels = corridor(size);
    std::vector<voxkiln_seed> seeds(1100);
    std::mt19937 random;
    for (voxkiln_seed &seed : seeds)
        for (size_t axis : {0, 1, 2}) seed.index[axis] = int64_t(random() % size[axis]);

    for (const auto shapes : {VOXKILN_KERNEL_SHAPES_CPU, VOXKILN_KERNEL_SHAPES_GPU}) {
        DeviceOptions shaped;
        shaped.kernel_shapes = shapes;
        loader().slowdown = 1e-3f;
        const Device quick(shaped);
        loader().slowdown = 1000;
        const Device slow(shaped);
        for (const voxkiln_front front : {VOXKILN_FRONT_FILL, VOXKILN_FRONT_LEVEL_SET})
            for (const bool from_mask : {true, false}) {
                uint64_t steps = 0, submissions = 0;
                const auto play = [&](const Device &device) {
                    const Image image(device, unit_grid(size), voxels.data());
                    SegmentationOptions options = bright(front);
                    options.seed_mask = from_mask ? image.get() : nullptr;
                    Segmentation job(image);
                    job.start(from_mask ? std::vector<voxkiln_seed>() : seeds, options);
                    take_submissions(device);
                    job.step(1);
                    submissions = take_submissions(device);
                    job.run();
                    steps = job.report().steps;
                    return std::pair(job.field().voxels<float>(), steps);
                };
                // The device learns how slow it is.
                play(slow);
                const auto expected = play(quick);
                CHECK(play(slow) == expected);
                std::cout << submissions << " submissions for the first of " << steps << " steps\n";
                CHECK(submissions > 1);
            }
    }
}
