// Large jobs cost no more than their share, and those past a limit are refused at once.
#include <sys/resource.h>

#include <algorithm>
#include <cmath>
#include <ctime>
#include <iostream>

#include "scenes.hpp"

using namespace voxkiln;

namespace {

const uint64_t GIB = 1 << 30;

// Processor time, which other programs do not add to.
double seconds_of(const std::function<void()> &work) {
    const std::clock_t start = std::clock();
    work();
    return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

// Of the voxels.
Size scaled(Size size, double factor) {
    for (uint64_t &side : size) side = uint64_t(std::lround(double(side) * std::cbrt(factor)));
    return size;
}

}  // namespace

// Each job at a percentage of its usual size, and at ten times that.
TEST(growth) {
    const double share = double(argument(0, 100)) / 100;
    const std::pair<const char *, Size> usual[] = {
        {"rigid", {256, 256, 128}}, {"elastic", {256, 256, 128}},   {"fluid", {256, 256, 128}},
        {"fill", {256, 256, 128}},  {"level_set", {128, 128, 128}}, {"nufft", {128, 128, 128}},
        {"cg", {128, 128, 128}},    {"tv", {128, 128, 128}},
    };
    const Device device;
    for (const auto &[name, size] : usual) {
        const Scene &job = scene(name);
        const Size small = scaled(size, share), large = scaled(size, 10 * share);
        // A short job would mostly time the making of its pipelines.
        job(device, small);
        if (share < 1) job(device, large);
        memory_usage(device);
        const double before = seconds_of([&] { job(device, small); });
        const double held = double(memory_usage(device).second);
        const double time = seconds_of([&] { job(device, large); }) / before;
        const double memory = double(memory_usage(device).second) / held;
        std::cout << name << ": " << time << " times the time and " << memory << " the memory"
                  << std::endl;
        // Caches add to the time. Its square would be 100.
        CHECK(memory < 11 && time < 30);
    }
}

// Shaders reach the far end of a buffer whose offsets need all 32 bits.
TEST(past_two_gibibytes) {
    const Size size{1024, 1024, 257};
    const size_t count = size[0] * size[1] * size[2];
    std::vector<std::complex<float>> values(count);
    values.back() = {3, 4};
    const Device device;
    try {
        const Buffer buffer(device, values);
        const std::vector<float> found = buffer.magnitude(unit_grid(size)).voxels<float>();
        CHECK(found.back() == 5 &&
              size_t(std::count(found.begin(), found.end(), 0.f)) == count - 1);
    } catch (const Error &error) {
        // Lavapipe 22.3 stops here.
        CHECK(std::string(error.what()).find("this device allows 2147483648") != std::string::npos);
    }
    const float *zeros = nullptr;
    check_fails(VOXKILN_ERROR_ARGUMENT, "this device allows",
                [&] { Buffer(device, zeros, GIB + 1); });
}

// Whichever of a job's buffers is the first that the device does not allow, the job says so.
TEST(past_the_device_limit) {
    loader().largest_allocation = 8 << 20;
    const Device device;
    for (const char *name : {"rigid", "level_set", "nufft"})
        check_fails(VOXKILN_ERROR_ARGUMENT, "this device allows",
                    [&] { scene(name)(device, {130, 130, 130}); });
    CHECK(memory_usage(device).first == 0);
}

TEST(memory_cap) {
    const Device device;
    const Size small{30, 26, 1};
    const Bits expected = scene("rigid")(device, small);
    const std::vector<float> voxels = waves({16, 16, 16}, 0);
    const Image image(device, unit_grid({16, 16, 16}), voxels.data());
    const Buffer trajectory(device, std::vector<float>(300));
    const Transform identity(device, {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1});
    std::vector<Point> points(1 << 25);
    const rlimit cap{process_bytes("VmSize") + GIB / 2, RLIM_INFINITY};
    CHECK(setrlimit(RLIMIT_AS, &cap) == 0);

    const auto refused = [](voxkiln_status status, const char *words,
                            const std::function<void()> &call) {
        CHECK(seconds_of([&] { check_fails(status, words, call); }) < 1);
    };
    const auto plan = [&](const Size &size) {
        NufftOptions options;
        std::copy(size.begin(), size.end(), options.size);
        return Nufft(trajectory, options);
    };
    const int64_t repeated[] = {0, 0, 0};
    const auto upload = [&](const Size &size) {
        return Image(device, unit_grid(size), voxels.data(), repeated);
    };
    const auto past_limit = [&](const std::function<void()> &call) {
        refused(VOXKILN_ERROR_ARGUMENT, "limit", call);
    };
    past_limit([&] { upload({16385, 1, 1}); });
    past_limit([&] { upload({1024, 1024, 513}); });
    past_limit([&] { identity.resample(image, unit_grid({16384, 16384, 16384})); });
    past_limit([&] { plan({2049, 16, 1}); });
    past_limit([&] { plan({512, 512, 513}); });
    past_limit([&] { Segmentation(image).start(std::vector<voxkiln_seed>(65001)); });
    past_limit([&] { Segmentation(image).start({{{8, 8, 8}, 257}}); });
    past_limit(
        [&] { Reconstruction(plan({8, 8, 8}), Buffer(device, std::vector<float>(200 * 257, 1))); });

    // These are within the limits, and past the cap.
    refused(VOXKILN_ERROR_OUT_OF_MEMORY, "memory", [&] { upload({1024, 1024, 400}); });
    refused(VOXKILN_ERROR_OUT_OF_MEMORY, "memory",
            [&] { identity.resample(image, unit_grid({1024, 1024, 400})); });
    refused(VOXKILN_ERROR_OUT_OF_MEMORY, "memory", [&] { identity.map(std::move(points)); });
    CHECK(scene("rigid")(device, small) == expected);
}
