// How a test steers loader.cpp, which stands between the library and the real Vulkan loader.
#ifndef LOADER_HPP
#define LOADER_HPP

#include <vulkan/vulkan.h>

#include <atomic>
#include <cstdint>

struct Loader {
    // Which calls count towards a failure.
    enum Calls { ALLOCATIONS = 1, SUBMISSIONS = 2, WAITS = 4, RECORDINGS = 8 };
    // Where a buffer touches a page that ends the process when it is read or written.
    enum Fence { NO_FENCE, AFTER, BEFORE, EITHER };

    // The counted call that brings `countdown` to 0 returns `failure`.
    int counted = 0;
    std::atomic<long> countdown{0};
    VkResult failure = VK_SUCCESS;

    // With a fence, the host cannot see the device's memory, as on a GPU.
    Fence fence = NO_FENCE;
    bool poses_as_gpu = false;
    // Multiplies the time that the device reports for its work.
    float slowdown = 1;
    // These replace what the device reports, unless they are 0.
    uint64_t largest_allocation = 0;
    uint32_t api_version = 0, shared_memory = 0;
    bool hides_addresses = false, hides_int64 = false;

    // What is alive, and how many dispatches were parts of a cut one.
    std::atomic<long> objects{0}, cut_dispatches{0};
};

#endif
