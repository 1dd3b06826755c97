// A handle can be destroyed at any time, on any thread.
#include <atomic>
#include <future>
#include <thread>

#include "scenes.hpp"

using namespace voxkiln;

namespace {

const Size SIZE{30, 26, 1};
const Geometry GRID = unit_grid(SIZE);

Nufft plan(const Device &device) {
    NufftOptions options;
    std::copy(SIZE.begin(), SIZE.end(), options.size);
    options.components = 2;
    std::vector<float> trajectory(2 * voxel_count(GRID));
    for (size_t i = 0; i < trajectory.size(); ++i) trajectory[i] = 12 * std::sin(float(i * i));
    return Nufft({device, trajectory}, options);
}

// Destroys a job in its first progress callback, on the same thread or on another.
template <class Job>
void destroy_in_run(const Device &device, Job made, std::launch where) {
    auto job = std::make_unique<Job>(std::move(made));
    check_fails(VOXKILN_ERROR_STATE, "has been destroyed", [&] {
        job->run([&](double) {
            CHECK(job);
            std::async(where, [&] { job.reset(); }).get();
            CHECK(memory_usage(device).first > 0);
            return true;
        });
    });
}

}  // namespace

TEST(destroy_in_callback) {
    loader();
    for (const std::launch where : {std::launch::deferred, std::launch::async}) {
        auto device = std::make_unique<Device>();
        const auto image = [&](double shift) {
            return Image(*device, GRID, waves(SIZE, shift).data());
        };
        Registration registration(image(0));
        registration.start(image(1));
        destroy_in_run(*device, std::move(registration), where);

        Segmentation segmentation(image(0));
        segmentation.start({{{15, 13, 0}, 3}});
        destroy_in_run(*device, std::move(segmentation), where);

        const std::vector<std::complex<float>> ones(voxel_count(GRID), 1);
        Reconstruction reconstruction(plan(*device), {*device, ones});
        destroy_in_run(*device, std::move(reconstruction), where);
        CHECK(memory_usage(*device).first == 0);

        check_fails(VOXKILN_ERROR_STATE, "device has been destroyed", [&] {
            device->check([&](auto &) {
                CHECK(device);
                std::async(where, [&] { device.reset(); }).get();
            });
        });
        CHECK(loader().objects == 0);
    }
}

// The calls have no callback, and the handles go at any moment: before, during or after one.
TEST(destroy_during_calls) {
    const Device device;
    const std::vector<std::complex<float>> ones(voxel_count(GRID), 1);
    for (int round = 0; round < 60; ++round) {
        Nufft nufft = plan(device);
        Buffer input(device, ones), output(device, ones);
        std::atomic<int> calls{0};
        std::thread worker([&, own = nufft.get(), from = input.get(), to = output.get()] {
            check_fails(VOXKILN_ERROR_STATE, "has been destroyed", [&] {
                for (;; ++calls) check(voxkiln_nufft_forward(own, from, to));
            });
        });
        while (calls < round % 2) std::this_thread::yield();
        std::this_thread::sleep_for(std::chrono::microseconds(17 * round));
        if (round % 3 == 0) nufft = {};
        if (round % 3 == 1) input = {};
        if (round % 3 == 2) output = {};
        worker.join();
    }
    CHECK(memory_usage(device).first == 0);
}

TEST(stale_handles) {
    const Device device;
    const float values[] = {3, 4};
    voxkiln_buffer *const stale = Buffer(device, values, 2).get();
    const Buffer later(device, values, 2);
    const auto count = [](const void *handle) {
        return [handle] {
            uint64_t floats;
            check(voxkiln_buffer_get_count(static_cast<const voxkiln_buffer *>(handle), &floats));
        };
    };
    check_fails(VOXKILN_ERROR_STATE, "buffer has been destroyed", count(stale));
    check_fails(VOXKILN_ERROR_ARGUMENT, "buffer is a handle of another kind", count(device.get()));
    check_fails(VOXKILN_ERROR_ARGUMENT, "buffer is not a handle", count(values));
    voxkiln_buffer_destroy(stale);
    voxkiln_image_destroy(reinterpret_cast<voxkiln_image *>(later.get()));
    CHECK(later.values<float>()[1] == 4);
}
