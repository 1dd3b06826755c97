// How a test steers loader.cpp, which stands between the library and the real Vulkan loader.
#ifndef LOADER_HPP
#define LOADER_HPP

#include <vulkan/vulkan.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <vector>

struct Loader {
    // Which calls count towards a failure.
    enum Calls { ALLOCATIONS = 1, SUBMISSIONS = 2, WAITS = 4, RECORDINGS = 8 };
    // Where a buffer touches a page that ends the process when it is read or written.
    enum Fence { NO_FENCE, AFTER, BEFORE, EITHER };
    // When the device runs a submission: as it likes, before the host goes on, or once it waits.
    enum Schedule { FREELY, AT_ONCE, LATE };

    // The counted call that brings `countdown` to 0 returns `failure`.
    int counted = 0;
    std::atomic<long> countdown{0};
    VkResult failure = VK_SUCCESS;
    // If that call was for a block of memory, so does every such call until this is cleared.
    bool is_exhausted = false;

    // With a fence, the host cannot see the device's memory, as on a GPU.
    Fence fence = NO_FENCE;
    // A discrete one, unless it is integrated.
    bool poses_as_gpu = false, is_integrated = false;
    // Unless they are empty, these replace the device's memory. No heap gives more than its size,
    // less what another program has taken.
    std::vector<VkMemoryType> memory_types;
    std::vector<VkMemoryHeap> heaps;
    uint64_t taken[VK_MAX_MEMORY_HEAPS] = {};
    // Multiplies the time that the device reports for its work.
    float slowdown = 1;
    // The device poses as MoltenVK of this version.
    const char *moltenvk = nullptr;
    // These replace what the device reports, unless they are 0.
    uint64_t largest_allocation = 0;
    uint32_t api_version = 0, shared_memory = 0;
    bool hides_addresses = false, hides_int64 = false;

    // These are for one thread. `on_pending` hears when a submission is made, and waited for.
    Schedule schedule = FREELY;
    std::function<void(bool)> on_pending;
    // Gives a dispatch's time from its workgroup, if the device chose that. Nothing else takes any.
    std::function<double(uint32_t lanes)> seconds_of;

    // What is alive, and how many dispatches were parts of a cut one.
    std::atomic<long> objects{0}, cut_dispatches{0};
    // Calls of vkAllocateMemory, copies between buffers, and those of them not in whole words.
    std::atomic<long> allocations{0}, copies{0}, odd_copies{0};
    // The bytes that are allocated in each heap.
    std::atomic<uint64_t> allocated[VK_MAX_MEMORY_HEAPS] = {};
};

#endif
