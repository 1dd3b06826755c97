// Threads, cancelling and the cutting of kernels change no bit of a result.
#include <future>
#include <iostream>

#include "scenes.hpp"

using namespace voxkiln;

namespace {

const Size SIZE{29, 23, 17};

}  // namespace

TEST(threads) {
    const size_t threads = 8;
    const Device shared;
    // Each starts with another scene, and all race to make the pipelines.
    const auto play_all = [&](size_t first) {
        std::vector<Bits> results(SCENES.size());
        for (size_t i = 0; i < SCENES.size(); ++i) {
            const size_t own = (first + i) % SCENES.size();
            results[own] = SCENES[own](shared, SIZE);
        }
        return results;
    };
    std::vector<std::shared_future<std::vector<Bits>>> running;
    for (size_t i = 0; i < threads; ++i)
        running.push_back(std::async(std::launch::async, play_all, i));
    for (const auto &thread : running) thread.wait();
    const auto in_turn = play_all(0);
    for (const auto &thread : running) CHECK(thread.get() == in_turn);
}

// Kernels are still timed, by the host's clock, where a device's timestamps stand still.
TEST(no_timestamps) {
    loader().slowdown = 0;
    DeviceOptions options;
    options.profile = 1;
    const Device device(options);
    scene("elastic")(device, SIZE);
    voxkiln_kernel_time longest;
    uint64_t count;
    check(voxkiln_device_take_profile(device.get(), &longest, 1, &count));
    CHECK(longest.seconds > 0);
}

// The device seems so slow that every step takes many submissions, and each of those is cancelled.
TEST(cancel) {
    loader();
    const Device quick;
    loader().slowdown = 300;
    const Device slow;
    long cancels = 0;
    Caller impatient;
    impatient.run = [&](auto &run, auto &look) {
        for (;; ++cancels) {
            try {
                return run([](double) { return false; });
            } catch (const Error &error) {
                CHECK(error.status() == VOXKILN_ERROR_CANCELLED);
            }
            if (cancels % 7 == 0) look();
        }
    };
    for (const Scene &scene : SCENES) CHECK(scene(slow, SIZE, impatient) == scene(quick, SIZE));
    std::cout << cancels << " cancels and " << loader().cut_dispatches << " parts of kernels\n";
    CHECK(cancels > 200 && loader().cut_dispatches > 1000);

    // A job can be given up in the middle of a step.
    impatient.run = [](auto &run, auto &) {
        run([calls = 0](double) mutable { return ++calls < 3; });
    };
    for (const char *name : {"elastic", "fill", "tv"})
        check_fails(VOXKILN_ERROR_CANCELLED, "", [&] { scene(name)(slow, SIZE, impatient); });
    CHECK(memory_usage(slow).first == 0);
}
