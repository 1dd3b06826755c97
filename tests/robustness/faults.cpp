// Each allocation and each submission fails in turn.
#include <iostream>
#include <numeric>

#include "scenes.hpp"

using namespace voxkiln;

namespace {

const Size SIZE{30, 26, 1};

// Calls `play` with the first counted call failing, then the second, and so on to the last.
void fail_each(int counted, VkResult failure, const std::function<void()> &play) {
    static long injected = 0;
    loader().failure = failure;
    for (long call = 1; loader().countdown <= 0; ++call, ++injected) {
        loader().countdown = call, loader().counted = counted;
        play();
        loader().counted = 0;
        CHECK(call > 1 || loader().countdown <= 0);
    }
    loader().countdown = 0;
    std::cout << doing << ": " << --injected << " failures so far\n";
}

// Returns whether the calls failed, which they must do exactly if the failure came during them.
// Only where a new block of memory is refused may they make do with the blocks that they have.
bool fails_with(voxkiln_status status, const std::function<void()> &calls) {
    const bool was_armed = loader().counted && loader().countdown > 0;
    try {
        calls();
    } catch (const Error &error) {
        CHECK(was_armed && loader().countdown <= 0 && error.status() == status);
        loader().is_exhausted = false;
        return true;
    }
    CHECK(!was_armed || loader().countdown > 0 || loader().is_exhausted);
    loader().is_exhausted = false;
    return false;
}

}  // namespace

// The same handles work afterwards, and give the same bits.
TEST(out_of_memory) {
    loader().fence = Loader::AFTER,
    loader().poses_as_gpu = true;  // so that transfers are submissions, as on a GPU
    const Device device = shaped(VOXKILN_KERNEL_SHAPES_CPU);
    Caller again;
    again.attempt = [](auto &calls) {
        if (fails_with(VOXKILN_ERROR_OUT_OF_MEMORY, calls)) calls();
    };
    again.run = [](auto &run, auto &look) {
        if (!fails_with(VOXKILN_ERROR_OUT_OF_MEMORY, [&] { run({}); })) return;
        // Half a step is neither shown nor built on.
        check_fails(VOXKILN_ERROR_OUT_OF_MEMORY, "out of memory", look);
        run({});
        CHECK(!"a broken job ran on");
    };
    for (const Scene &scene : SCENES) {
        const Bits expected = scene(device, SIZE);
        // So that each round allocates its blocks again.
        device.release_memory();
        const long objects = loader().objects;
        fail_each(Loader::ALLOCATIONS | Loader::SUBMISSIONS, VK_ERROR_OUT_OF_DEVICE_MEMORY, [&] {
            CHECK(scene(device, SIZE, again) == expected);
            device.release_memory();
            CHECK(memory_usage(device).first == 0 && loader().objects <= objects);
        });
    }
}

// Loss sticks, all can be destroyed, and a new device works.
TEST(device_lost) {
    loader();
    for (const char *name : {"elastic", "fill", "nufft", "tv"}) {
        const Bits expected = scene(name)(Device(), SIZE);
        for (const int counted : {Loader::SUBMISSIONS, Loader::WAITS}) {
            fail_each(counted, VK_ERROR_DEVICE_LOST, [&] {
                {
                    const Device device;
                    const auto play = [&] { CHECK(scene(name)(device, SIZE) == expected); };
                    if (fails_with(VOXKILN_ERROR_DEVICE_LOST, play))
                        check_fails(VOXKILN_ERROR_DEVICE_LOST, "create a new one", play);
                }
                CHECK(loader().objects == 0);
            });
        }
    }
}

// The host is at work on one piece of a transfer while another is on its way.
TEST(failed_transfers) {
    doing = "transfers";
    loader().fence = Loader::AFTER, loader().poses_as_gpu = true, loader().schedule = Loader::LATE;
    std::vector<float> values(5 << 19);
    std::iota(values.begin(), values.end(), 0.f);
    const auto fail = [&](int counted, VkResult failure, voxkiln_status status) {
        fail_each(counted, failure, [&] {
            {
                const Device device;
                const auto play = [&] { CHECK(Buffer(device, values).values<float>() == values); };
                if (fails_with(status, play) && status != VOXKILN_ERROR_DEVICE_LOST) play();
            }
            CHECK(loader().objects == 0);
        });
    };
    fail(Loader::SUBMISSIONS | Loader::RECORDINGS, VK_ERROR_OUT_OF_HOST_MEMORY,
         VOXKILN_ERROR_OUT_OF_MEMORY);
    fail(Loader::WAITS, VK_ERROR_DEVICE_LOST, VOXKILN_ERROR_DEVICE_LOST);
}

// Everything that is made once: the instance, the device, pools, pipelines and blocks of memory.
TEST(cold_start) {
    doing = "cold start";
    const auto play = [] {
        const float values[] = {3, 4};
        CHECK(Buffer(Device(), values, 2).magnitude(unit_grid({1, 1, 1})).voxels<float>()[0] == 5);
    };
    const int counted = Loader::ALLOCATIONS | Loader::SUBMISSIONS | Loader::RECORDINGS;
    fail_each(counted, VK_ERROR_OUT_OF_HOST_MEMORY, [&] {
        if (fails_with(VOXKILN_ERROR_OUT_OF_MEMORY, play)) play();
        CHECK(loader().objects == 0);
    });
}
