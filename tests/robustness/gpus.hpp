// The memory of real GPUs, for the loader to pose with. Heap 0 is the GPU's own, and 1 the host's.
#ifndef GPUS_HPP
#define GPUS_HPP

#include "support.hpp"

constexpr uint64_t MIB = 1 << 20;
constexpr VkMemoryPropertyFlags LOCAL = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT,
                                MAPPED = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT |
                                         VK_MEMORY_PROPERTY_HOST_COHERENT_BIT,
                                CACHED = MAPPED | VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
constexpr VkMemoryHeapFlags LOCAL_HEAP = VK_MEMORY_HEAP_DEVICE_LOCAL_BIT;

// These are about memory, and so have the kernels that lavapipe is quick at.
inline voxkiln::Device posing(bool is_integrated, std::vector<VkMemoryType> types,
                              std::vector<VkMemoryHeap> heaps) {
    loader().poses_as_gpu = true, loader().is_integrated = is_integrated;
    loader().memory_types = types, loader().heaps = heaps;
    return shaped(VOXKILN_KERNEL_SHAPES_CPU);
}

// The host sees a third heap of the GPU's, through a small BAR.
inline voxkiln::Device discrete_gpu(uint64_t own, uint64_t host = 8192 * MIB) {
    return posing(false, {{LOCAL, 0}, {MAPPED, 1}, {LOCAL | MAPPED, 2}, {CACHED, 1}},
                  {{own, LOCAL_HEAP}, {host, 0}, {256 * MIB, LOCAL_HEAP}});
}

inline voxkiln::Device integrated_amd_gpu(uint64_t own) {
    return posing(true, {{LOCAL, 0}, {MAPPED, 1}, {LOCAL | MAPPED, 0}, {CACHED, 1}},
                  {{own, LOCAL_HEAP}, {8192 * MIB, 0}});
}

// Intel's are like Apple's, with one more type.
inline voxkiln::Device apple_gpu(uint64_t own) {
    return posing(true, {{LOCAL, 0}, {LOCAL | CACHED, 0}}, {{own, LOCAL_HEAP}});
}

#endif
