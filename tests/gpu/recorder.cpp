// A stand-in loader that reports each pipeline, and makes lavapipe pose as a discrete GPU.
//
// Lavapipe takes longer to compile a kernel than to run it on a small case. So it gets a pipeline
// only when that is first run, and dispatches can be left out where no result is needed.
#include <cstdlib>
#include <cstring>
#include <iostream>
#include <vector>

#include "pipeline.hpp"
#include "stand_in.hpp"

namespace {

// `constants` has an id and then its value, for each.
using Listener = void (*)(const uint32_t *code, size_t code_words, const uint32_t *constants,
                          size_t constant_words);

Listener listener;
bool runs_kernels = true;

// What the library's VkPipeline points to. Its VkShaderModule points to Words.
struct Pipeline {
    VkDevice device;
    VkComputePipelineCreateInfo info;
    Words code, constants;
    VkPipeline compiled;
};

void require(bool holds, const char *otherwise) {
    if (holds) return;
    std::cerr << "recorder: " << otherwise << "\n";
    std::abort();
}

VkResult create_module(VkDevice, const VkShaderModuleCreateInfo *info,
                       const VkAllocationCallbacks *, VkShaderModule *module) {
    const uint32_t *const end = info->pCode + info->codeSize / sizeof(uint32_t);
    *module = reinterpret_cast<VkShaderModule>(new Words(info->pCode, end));
    return VK_SUCCESS;
}

void destroy_module(VkDevice, VkShaderModule module, const VkAllocationCallbacks *) {
    delete reinterpret_cast<Words *>(module);
}

Words constants_of(const VkSpecializationInfo &given) {
    Words constants;
    for (uint32_t i = 0; i < given.mapEntryCount; ++i) {
        const VkSpecializationMapEntry &entry = given.pMapEntries[i];
        uint32_t value;
        require(entry.size == sizeof value, "a constant does not have 32 bits");
        std::memcpy(&value, static_cast<const char *>(given.pData) + entry.offset, sizeof value);
        constants.insert(constants.end(), {entry.constantID, value});
    }
    return constants;
}

VkResult create_pipeline(VkDevice device, VkPipelineCache, uint32_t count,
                         const VkComputePipelineCreateInfo *info, const VkAllocationCallbacks *,
                         VkPipeline *handle) {
    require(count == 1 && !info->pNext && !info->stage.pNext,
            "a pipeline has more than code and constants, which compile.cpp would not know");
    const Words &code = *reinterpret_cast<Words *>(info->stage.module);
    const Words constants = constants_of(*info->stage.pSpecializationInfo);
    listener(code.data(), code.size(), constants.data(), constants.size());
    *handle = reinterpret_cast<VkPipeline>(new Pipeline{device, *info, code, constants, nullptr});
    return VK_SUCCESS;
}

void destroy_pipeline(VkDevice device, VkPipeline handle, const VkAllocationCallbacks *) {
    const auto *const pipeline = reinterpret_cast<Pipeline *>(handle);
    if (pipeline) REAL(vkDestroyPipeline)(device, pipeline->compiled, nullptr);
    delete pipeline;
}

void compile(Pipeline &pipeline) {
    const Specialisation specialisation(pipeline.constants);
    const VkShaderModuleCreateInfo code = module_info(pipeline.code);
    VkComputePipelineCreateInfo info = pipeline.info;
    info.stage.pName = "main";
    info.stage.pSpecializationInfo = &specialisation.info;
    require(!REAL(vkCreateShaderModule)(pipeline.device, &code, nullptr, &info.stage.module) &&
                !REAL(vkCreateComputePipelines)(pipeline.device, nullptr, 1, &info, nullptr,
                                                &pipeline.compiled),
            "the driver could not compile a pipeline");
    REAL(vkDestroyShaderModule)(pipeline.device, info.stage.module, nullptr);
}

void bind_pipeline(VkCommandBuffer commands, VkPipelineBindPoint point, VkPipeline handle) {
    if (!runs_kernels) return;
    Pipeline &pipeline = *reinterpret_cast<Pipeline *>(handle);
    if (!pipeline.compiled) compile(pipeline);
    REAL(vkCmdBindPipeline)(commands, point, pipeline.compiled);
}

void describe_device(VkPhysicalDevice device, VkPhysicalDeviceProperties *properties) {
    REAL(vkGetPhysicalDeviceProperties)(device, properties);
    properties->deviceType = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
}

}  // namespace

#define OPTIONAL(name)                        \
    REPLACE(name, [](auto... all) {           \
        if (runs_kernels) REAL(name)(all...); \
    })

const Replacements REPLACEMENTS = {
    REPLACE(vkCreateShaderModule, create_module),
    REPLACE(vkDestroyShaderModule, destroy_module),
    REPLACE(vkCreateComputePipelines, create_pipeline),
    REPLACE(vkDestroyPipeline, destroy_pipeline),
    REPLACE(vkCmdBindPipeline, bind_pipeline),
    REPLACE(vkGetPhysicalDeviceProperties, describe_device),
    OPTIONAL(vkCmdDispatch),
    OPTIONAL(vkCmdDispatchBase),
    OPTIONAL(vkCmdDispatchIndirect),
};

EXPORTED void set_listener(Listener given) { listener = given; }

EXPORTED void set_runs_kernels(bool given) { runs_kernels = given; }
