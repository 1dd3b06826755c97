// A libvulkan.so.1 that passes calls on to the real one, except where a test has it fail, lie or
// fence a buffer. So no fault injection is built into the library.
#include "loader.hpp"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <utility>

#define EXPORTED extern "C" __attribute__((visibility("default")))
#define REAL(name) reinterpret_cast<PFN_##name>(dlsym(real_loader(), #name))

namespace {

Loader loader;

void *real_loader() {
    static void *const handle = dlopen(REAL_LOADER, RTLD_NOW);
    return handle;
}

bool fails(Loader::Calls kind) { return (loader.counted & kind) && --loader.countdown == 0; }

bool lacks_memory() {
    if (fails(Loader::ALLOCATIONS)) loader.is_exhausted = true;
    return loader.is_exhausted;
}

VkResult made(VkResult result) {
    loader.objects += result == VK_SUCCESS;
    return result;
}

// A buffer in memory of its own, between two forbidden pages.
struct Fenced {
    VkDeviceMemory memory;
    char *pages[2];
};
const size_t PAGE = static_cast<size_t>(getpagesize());
std::mutex fencing;
std::set<VkDeviceMemory> hidden_memory;
std::map<VkBuffer, Fenced> fenced;
std::map<VkBuffer, size_t> sizes;
// The heap and the size of each block.
std::map<VkDeviceMemory, std::pair<uint32_t, uint64_t>> blocks;

VkResult bind_fenced(VkDevice device, VkBuffer buffer) {
    const size_t size = sizes[buffer], inside = (size + PAGE - 1) / PAGE * PAGE;
    const VkMemoryAllocateFlagsInfo flags{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO, nullptr,
                                          VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT, 0};
    const VkMemoryAllocateInfo info{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &flags,
                                    inside + 3 * PAGE, 0};
    VkDeviceMemory memory;
    void *start;
    if (const VkResult failed = REAL(vkAllocateMemory)(device, &info, nullptr, &memory))
        return failed;
    if (REAL(vkMapMemory)(device, memory, 0, VK_WHOLE_SIZE, 0, &start)) std::abort();
    const size_t first = -reinterpret_cast<uintptr_t>(start) % PAGE + PAGE;
    char *const bytes = static_cast<char *>(start) + first;
    std::memset(bytes, 0xff, inside);  // NaN, or a wild index
    fenced[buffer] = {memory, {bytes - PAGE, bytes + inside}};
    for (char *page : fenced[buffer].pages)
        if (mprotect(page, PAGE, PROT_NONE)) std::abort();
    const bool at_end =
        loader.fence == Loader::EITHER ? std::rand() % 2 : loader.fence == Loader::AFTER;
    return REAL(vkBindBufferMemory)(device, buffer, memory, first + (at_end ? inside - size : 0));
}

VkResult create_buffer(VkDevice device, const VkBufferCreateInfo *info,
                       const VkAllocationCallbacks *callbacks, VkBuffer *buffer) {
    if (fails(Loader::ALLOCATIONS)) return loader.failure;
    const VkResult result = made(REAL(vkCreateBuffer)(device, info, callbacks, buffer));
    const std::lock_guard lock(fencing);
    if (result == VK_SUCCESS) sizes[*buffer] = info->size;
    return result;
}

void destroy_buffer(VkDevice device, VkBuffer buffer, const VkAllocationCallbacks *callbacks) {
    const std::lock_guard lock(fencing);
    loader.objects -= static_cast<long>(sizes.erase(buffer));
    REAL(vkDestroyBuffer)(device, buffer, callbacks);
    if (const auto own = fenced.extract(buffer)) {
        for (char *page : own.mapped().pages) mprotect(page, PAGE, PROT_READ | PROT_WRITE);
        REAL(vkFreeMemory)(device, own.mapped().memory, nullptr);
    }
}

VkResult allocate_memory(VkDevice device, const VkMemoryAllocateInfo *asked,
                         const VkAllocationCallbacks *callbacks, VkDeviceMemory *memory) {
    ++loader.allocations;
    const std::lock_guard lock(fencing);
    if (lacks_memory()) return loader.failure;
    VkMemoryAllocateInfo info = *asked;
    uint32_t heap = 0;
    if (!loader.heaps.empty()) {
        heap = loader.memory_types.at(info.memoryTypeIndex).heapIndex;
        const uint64_t room = loader.heaps[heap].size - loader.taken[heap];
        if (loader.allocated[heap] + info.allocationSize > room)
            return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    }
    info.memoryTypeIndex = 0;  // lavapipe's only one
    if (const VkResult failed = made(REAL(vkAllocateMemory)(device, &info, callbacks, memory)))
        return failed;
    if (loader.fence && asked->memoryTypeIndex == 0) hidden_memory.insert(*memory);
    blocks[*memory] = {heap, info.allocationSize};
    loader.allocated[heap] += info.allocationSize;
    return VK_SUCCESS;
}

void free_memory(VkDevice device, VkDeviceMemory memory, const VkAllocationCallbacks *callbacks) {
    const std::lock_guard lock(fencing);
    hidden_memory.erase(memory);
    if (const auto own = blocks.extract(memory))
        loader.allocated[own.mapped().first] -= own.mapped().second;
    loader.objects -= memory != VK_NULL_HANDLE;
    REAL(vkFreeMemory)(device, memory, callbacks);
}

VkResult bind_memory(VkDevice device, VkBuffer buffer, VkDeviceMemory memory, VkDeviceSize offset) {
    if (fails(Loader::ALLOCATIONS)) return loader.failure;
    const std::lock_guard lock(fencing);
    if (hidden_memory.count(memory)) return bind_fenced(device, buffer);
    return REAL(vkBindBufferMemory)(device, buffer, memory, offset);
}

void describe_memory(VkPhysicalDevice device, VkPhysicalDeviceMemoryProperties *memory) {
    REAL(vkGetPhysicalDeviceMemoryProperties)(device, memory);
    if (!loader.heaps.empty()) {
        memory->memoryTypeCount = static_cast<uint32_t>(loader.memory_types.size());
        memory->memoryHeapCount = static_cast<uint32_t>(loader.heaps.size());
        std::copy(loader.memory_types.begin(), loader.memory_types.end(), memory->memoryTypes);
        std::copy(loader.heaps.begin(), loader.heaps.end(), memory->memoryHeaps);
    }
    if (!loader.fence) return;
    memory->memoryTypeCount = 2;
    memory->memoryTypes[1] = memory->memoryTypes[0];
    memory->memoryTypes[1].propertyFlags ^= VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
    memory->memoryTypes[0].propertyFlags = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
}

void describe_buffer(VkDevice device, VkBuffer buffer, VkMemoryRequirements *needs) {
    REAL(vkGetBufferMemoryRequirements)(device, buffer, needs);
    if (!loader.heaps.empty()) needs->memoryTypeBits = (1u << loader.memory_types.size()) - 1;
    if (loader.fence) needs->memoryTypeBits = 3;
}

void describe_device(VkPhysicalDevice device, VkPhysicalDeviceProperties *properties) {
    REAL(vkGetPhysicalDeviceProperties)(device, properties);
    if (loader.poses_as_gpu)
        properties->deviceType = loader.is_integrated ? VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU
                                                      : VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
    if (loader.api_version) properties->apiVersion = loader.api_version;
    if (loader.shared_memory) properties->limits.maxComputeSharedMemorySize = loader.shared_memory;
    properties->limits.timestampPeriod *= loader.slowdown;
}

template <class Struct>
Struct *find_in(void *chain, VkStructureType type) {
    auto *link = static_cast<VkBaseOutStructure *>(chain);
    while (link && link->sType != type) link = link->pNext;
    return reinterpret_cast<Struct *>(link);
}

void describe_limits(VkPhysicalDevice device, VkPhysicalDeviceProperties2 *chain) {
    REAL(vkGetPhysicalDeviceProperties2)(device, chain);
    auto *limits = find_in<VkPhysicalDeviceMaintenance3Properties>(
        chain, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES);
    if (limits && loader.largest_allocation)
        limits->maxMemoryAllocationSize = loader.largest_allocation;
    auto *driver = find_in<VkPhysicalDeviceDriverProperties>(
        chain, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES);
    if (driver && loader.moltenvk) {
        driver->driverID = VK_DRIVER_ID_MOLTENVK;
        std::strcpy(driver->driverName, "MoltenVK");
        std::strcpy(driver->driverInfo, loader.moltenvk);
    }
}

void describe_features(VkPhysicalDevice device, VkPhysicalDeviceFeatures2 *chain) {
    REAL(vkGetPhysicalDeviceFeatures2)(device, chain);
    auto *features = find_in<VkPhysicalDeviceVulkan12Features>(
        chain, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES);
    if (features && loader.hides_addresses) features->bufferDeviceAddress = VK_FALSE;
    if (loader.hides_int64) chain->features.shaderInt64 = VK_FALSE;
}

// A submission that has been put off.
std::function<VkResult()> late;

VkResult submit(VkQueue queue, uint32_t count, const VkSubmitInfo *info, VkFence fence) {
    if (fails(Loader::SUBMISSIONS)) return loader.failure;
    VkResult result = VK_SUCCESS;
    if (loader.schedule == Loader::LATE) {
        if (late || count != 1 || info->commandBufferCount != 1) std::abort();
        late = [=, own = *info, commands = *info->pCommandBuffers]() mutable {
            own.pCommandBuffers = &commands;
            return REAL(vkQueueSubmit)(queue, 1, &own, fence);
        };
    } else {
        result = REAL(vkQueueSubmit)(queue, count, info, fence);
        if (loader.schedule == Loader::AT_ONCE) REAL(vkQueueWaitIdle)(queue);
    }
    if (loader.on_pending) loader.on_pending(true);
    return result;
}

VkResult wait(VkDevice device, uint32_t count, const VkFence *fences, VkBool32 all, uint64_t time) {
    if (loader.on_pending) loader.on_pending(false);
    if (late && std::exchange(late, nullptr)()) std::abort();
    if (fails(Loader::WAITS)) return loader.failure;
    return REAL(vkWaitForFences)(device, count, fences, all, time);
}

void copy(VkCommandBuffer commands, VkBuffer from, VkBuffer to, uint32_t count,
          const VkBufferCopy *region) {
    ++loader.copies;
    loader.odd_copies += (region->srcOffset | region->dstOffset | region->size) % 4 != 0;
    REAL(vkCmdCopyBuffer)(commands, from, to, count, region);
}

// The clock that `seconds_of` drives, in lavapipe's ticks of a nanosecond.
std::map<VkPipeline, uint32_t> chosen_lanes;
std::map<uint32_t, uint64_t> stamps;
uint64_t now;

VkResult create_pipeline(VkDevice device, VkPipelineCache cache, uint32_t count,
                         const VkComputePipelineCreateInfo *info,
                         const VkAllocationCallbacks *callbacks, VkPipeline *pipeline) {
    if (fails(Loader::ALLOCATIONS)) return loader.failure;
    const VkResult result =
        made(REAL(vkCreateComputePipelines)(device, cache, count, info, callbacks, pipeline));
    if (!loader.seconds_of) return result;
    // prelude.glsl has the sides of a workgroup under these ids.
    const VkSpecializationInfo &constants = *info->stage.pSpecializationInfo;
    uint32_t lanes = 1;
    for (uint32_t i = 0; i < constants.mapEntryCount; ++i)
        if (const uint32_t id = constants.pMapEntries[i].constantID; id >= 100 && id <= 103)
            lanes *= static_cast<const uint32_t *>(constants.pData)[i];
    chosen_lanes[*pipeline] = lanes;
    return result;
}

void bind_pipeline(VkCommandBuffer commands, VkPipelineBindPoint point, VkPipeline pipeline) {
    if (loader.seconds_of && chosen_lanes[pipeline] > 1)
        now += static_cast<uint64_t>(1e9 * loader.seconds_of(chosen_lanes[pipeline]));
    REAL(vkCmdBindPipeline)(commands, point, pipeline);
}

void write_stamp(VkCommandBuffer commands, VkPipelineStageFlagBits stage, VkQueryPool pool,
                 uint32_t index) {
    if (loader.seconds_of) stamps[index] = ++now;
    REAL(vkCmdWriteTimestamp)(commands, stage, pool, index);
}

VkResult read_stamps(VkDevice device, VkQueryPool pool, uint32_t first, uint32_t count, size_t size,
                     void *data, VkDeviceSize stride, VkQueryResultFlags flags) {
    if (fails(Loader::WAITS)) return loader.failure;
    const VkResult result =
        REAL(vkGetQueryPoolResults)(device, pool, first, count, size, data, stride, flags);
    for (uint32_t i = 0; loader.seconds_of && i < count; ++i)
        static_cast<uint64_t *>(data)[i] = stamps.at(first + i);
    return result;
}

PFN_vkVoidFunction replace(PFN_vkVoidFunction real, const char *name);

// clang-format off
#define AS(name, ...) {#name, reinterpret_cast<PFN_vkVoidFunction>(static_cast<PFN_##name>(__VA_ARGS__))}
#define FALLIBLE(name, kind) \
    AS(name, [](auto... all) { return fails(Loader::kind) ? loader.failure : REAL(name)(all...); })
#define MAKER(name) \
    AS(name, [](auto... all) { return fails(Loader::ALLOCATIONS) ? loader.failure : made(REAL(name)(all...)); })
#define ROOT(Type) MAKER(vkCreate##Type), \
    AS(vkDestroy##Type, [](auto own, auto callbacks) { --loader.objects, REAL(vkDestroy##Type)(own, callbacks); })
#define DESTROYER(name) \
    AS(name, [](auto device, auto own, auto callbacks) { loader.objects -= own != nullptr, REAL(name)(device, own, callbacks); })
#define CHILD(Type) MAKER(vkCreate##Type), DESTROYER(vkDestroy##Type)

const std::map<std::string, PFN_vkVoidFunction> REPLACEMENTS = {
    ROOT(Instance), ROOT(Device),
    CHILD(CommandPool), CHILD(Fence), CHILD(QueryPool), CHILD(ShaderModule),
    CHILD(DescriptorPool), CHILD(DescriptorSetLayout), CHILD(PipelineLayout),
    AS(vkCreateComputePipelines, create_pipeline), DESTROYER(vkDestroyPipeline),
    FALLIBLE(vkAllocateCommandBuffers, ALLOCATIONS), FALLIBLE(vkAllocateDescriptorSets, ALLOCATIONS),
    AS(vkMapMemory, [](auto... all) { return lacks_memory() ? loader.failure : REAL(vkMapMemory)(all...); }),
    AS(vkQueueSubmit, submit), AS(vkWaitForFences, wait), AS(vkCmdCopyBuffer, copy),
    AS(vkCmdBindPipeline, bind_pipeline),
    AS(vkCmdWriteTimestamp, write_stamp), AS(vkGetQueryPoolResults, read_stamps),
    FALLIBLE(vkResetCommandPool, RECORDINGS), FALLIBLE(vkBeginCommandBuffer, RECORDINGS),
    FALLIBLE(vkEndCommandBuffer, RECORDINGS), FALLIBLE(vkResetFences, RECORDINGS),
    AS(vkCreateBuffer, create_buffer), AS(vkDestroyBuffer, destroy_buffer),
    AS(vkAllocateMemory, allocate_memory), AS(vkFreeMemory, free_memory),
    AS(vkBindBufferMemory, bind_memory), AS(vkGetBufferMemoryRequirements, describe_buffer),
    AS(vkGetPhysicalDeviceMemoryProperties, describe_memory),
    AS(vkGetPhysicalDeviceProperties, describe_device),
    AS(vkGetPhysicalDeviceProperties2, describe_limits),
    AS(vkGetPhysicalDeviceFeatures2, describe_features),
    AS(vkCmdDispatchBase, [](auto... all) { ++loader.cut_dispatches, REAL(vkCmdDispatchBase)(all...); }),
    AS(vkGetDeviceProcAddr, [](VkDevice device, const char *name) {
        return replace(REAL(vkGetDeviceProcAddr)(device, name), name);
    }),
};
// clang-format on

PFN_vkVoidFunction replace(PFN_vkVoidFunction real, const char *name) {
    const auto found = REPLACEMENTS.find(name);
    return real && found != REPLACEMENTS.end() ? found->second : real;
}

}  // namespace

EXPORTED Loader *test_loader() { return &loader; }

EXPORTED PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance instance, const char *name) {
    return replace(REAL(vkGetInstanceProcAddr)(instance, name), name);
}
