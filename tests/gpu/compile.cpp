// Compiles pipelines on the only Vulkan device, and says what its compiler made of them.
//
// A line of input is a quoted path to SPIR-V, and then the id and the value of each constant.
// A line of output is a JSON object of the driver's statistics, with "Subgroup size", and "Seconds"
// of this process's CPU time.
#include <ctime>
#include <filesystem>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <iterator>
#include <sstream>
#include <stdexcept>
#include <string>

#include "pipeline.hpp"

#define CALL(function, ...) check(function(__VA_ARGS__), #function)
#define LOAD(name) \
    const auto name = reinterpret_cast<PFN_##name>(vkGetDeviceProcAddr(device, #name))

namespace {

void check(VkResult result, const std::string &function) {
    if (result != VK_SUCCESS)
        throw std::runtime_error(function + " returned " + std::to_string(result));
}

template <class Struct>
Struct blank(VkStructureType type) {
    Struct made{};
    made.sType = type;
    return made;
}
#define BLANK(Struct, TYPE) blank<Vk##Struct>(VK_STRUCTURE_TYPE_##TYPE)

VkPhysicalDevice find_device() {
    auto application = BLANK(ApplicationInfo, APPLICATION_INFO);
    application.apiVersion = VK_API_VERSION_1_2;
    auto info = BLANK(InstanceCreateInfo, INSTANCE_CREATE_INFO);
    info.pApplicationInfo = &application;
    VkInstance instance;
    CALL(vkCreateInstance, &info, nullptr, &instance);
    VkPhysicalDevice physical;
    uint32_t count = 1;
    CALL(vkEnumeratePhysicalDevices, instance, &count, &physical);
    check(count ? VK_SUCCESS : VK_ERROR_INITIALIZATION_FAILED, "the search for a device");
    return physical;
}

// With the features of src/gpu/device.rs.
VkDevice create_device(VkPhysicalDevice physical) {
    auto statistics = BLANK(PhysicalDevicePipelineExecutablePropertiesFeaturesKHR,
                            PHYSICAL_DEVICE_PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR);
    statistics.pipelineExecutableInfo = VK_TRUE;
    auto required = BLANK(PhysicalDeviceVulkan12Features, PHYSICAL_DEVICE_VULKAN_1_2_FEATURES);
    required.pNext = &statistics;
    required.bufferDeviceAddress = required.uniformBufferStandardLayout = VK_TRUE;
    VkPhysicalDeviceFeatures optional{};
    optional.shaderInt64 = VK_TRUE;

    const float priority = 0;
    auto queue = BLANK(DeviceQueueCreateInfo, DEVICE_QUEUE_CREATE_INFO);
    queue.queueCount = 1;
    queue.pQueuePriorities = &priority;
    const char *const extension = VK_KHR_PIPELINE_EXECUTABLE_PROPERTIES_EXTENSION_NAME;
    auto info = BLANK(DeviceCreateInfo, DEVICE_CREATE_INFO);
    info.pNext = &required;
    info.pEnabledFeatures = &optional;
    info.queueCreateInfoCount = info.enabledExtensionCount = 1;
    info.pQueueCreateInfos = &queue;
    info.ppEnabledExtensionNames = &extension;
    VkDevice device;
    CALL(vkCreateDevice, physical, &info, nullptr, &device);
    return device;
}

// That of src/gpu/pipelines.rs.
VkPipelineLayout create_layout(VkDevice device) {
    const VkDescriptorSetLayoutBinding parameters{0, VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC, 1,
                                                  VK_SHADER_STAGE_COMPUTE_BIT, nullptr};
    auto set_info = BLANK(DescriptorSetLayoutCreateInfo, DESCRIPTOR_SET_LAYOUT_CREATE_INFO);
    set_info.bindingCount = 1;
    set_info.pBindings = &parameters;
    VkDescriptorSetLayout set;
    CALL(vkCreateDescriptorSetLayout, device, &set_info, nullptr, &set);
    auto info = BLANK(PipelineLayoutCreateInfo, PIPELINE_LAYOUT_CREATE_INFO);
    info.setLayoutCount = 1;
    info.pSetLayouts = &set;
    VkPipelineLayout layout;
    CALL(vkCreatePipelineLayout, device, &info, nullptr, &layout);
    return layout;
}

Words read_code(const std::filesystem::path &path) {
    Words code(file_size(path) / sizeof(uint32_t));
    std::ifstream(path, std::ios::binary)
        .read(reinterpret_cast<char *>(code.data()), code.size() * sizeof(uint32_t));
    return code;
}

VkPipeline compile(VkDevice device, VkPipelineLayout layout, const Words &code,
                   const Words &constants) {
    const VkShaderModuleCreateInfo module = module_info(code);
    const Specialisation specialisation(constants);
    auto info = BLANK(ComputePipelineCreateInfo, COMPUTE_PIPELINE_CREATE_INFO);
    info.flags = VK_PIPELINE_CREATE_DISPATCH_BASE | VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR;
    info.layout = layout;
    info.stage = BLANK(PipelineShaderStageCreateInfo, PIPELINE_SHADER_STAGE_CREATE_INFO);
    info.stage.stage = VK_SHADER_STAGE_COMPUTE_BIT;
    info.stage.pName = "main";
    info.stage.pSpecializationInfo = &specialisation.info;
    CALL(vkCreateShaderModule, device, &module, nullptr, &info.stage.module);
    VkPipeline pipeline;
    CALL(vkCreateComputePipelines, device, nullptr, 1, &info, nullptr, &pipeline);
    vkDestroyShaderModule(device, info.stage.module, nullptr);
    return pipeline;
}

void print_statistics(VkDevice device, VkPipeline pipeline, double seconds) {
    LOAD(vkGetPipelineExecutablePropertiesKHR);
    LOAD(vkGetPipelineExecutableStatisticsKHR);
    auto whole = BLANK(PipelineInfoKHR, PIPELINE_INFO_KHR);
    auto part = BLANK(PipelineExecutableInfoKHR, PIPELINE_EXECUTABLE_INFO_KHR);
    whole.pipeline = part.pipeline = pipeline;

    auto properties = BLANK(PipelineExecutablePropertiesKHR, PIPELINE_EXECUTABLE_PROPERTIES_KHR);
    uint32_t count = 1;
    CALL(vkGetPipelineExecutablePropertiesKHR, device, &whole, &count, &properties);
    CALL(vkGetPipelineExecutableStatisticsKHR, device, &part, &count, nullptr);
    std::vector statistics(
        count, BLANK(PipelineExecutableStatisticKHR, PIPELINE_EXECUTABLE_STATISTIC_KHR));
    CALL(vkGetPipelineExecutableStatisticsKHR, device, &part, &count, statistics.data());

    std::cout << "{\"Seconds\": " << seconds << ", \"Subgroup size\": " << properties.subgroupSize;
    for (const auto &statistic : statistics) {
        // Counts are never negative, so signed ones read the same.
        if (statistic.format == VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_UINT64_KHR ||
            statistic.format == VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_INT64_KHR)
            std::cout << ", " << std::quoted(statistic.name) << ": " << statistic.value.u64;
    }
    std::cout << "}" << std::endl;
}

}  // namespace

int main() try {
    const VkDevice device = create_device(find_device());
    const VkPipelineLayout layout = create_layout(device);
    for (std::string line; std::getline(std::cin, line);) {
        std::istringstream fields(line);
        std::filesystem::path path;
        fields >> path;
        const Words code = read_code(path);
        const Words constants(std::istream_iterator<uint32_t>(fields), {});

        const std::clock_t start = std::clock();
        const VkPipeline pipeline = compile(device, layout, code, constants);
        print_statistics(device, pipeline, double(std::clock() - start) / CLOCKS_PER_SEC);
        vkDestroyPipeline(device, pipeline, nullptr);
    }
} catch (const std::exception &error) {
    std::cerr << error.what() << "\n";
    return 1;
}
