// Describes a recorded pipeline to Vulkan.
#ifndef PIPELINE_HPP
#define PIPELINE_HPP

#include <vulkan/vulkan.h>

#include <vector>

using Words = std::vector<uint32_t>;

inline VkShaderModuleCreateInfo module_info(const Words &code) {
    return {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, nullptr, 0, code.size() * sizeof(uint32_t),
            code.data()};
}

struct Specialisation {
    std::vector<VkSpecializationMapEntry> entries;
    VkSpecializationInfo info;

    // `constants` has an id and then its value, for each, and must outlive this.
    explicit Specialisation(const Words &constants) {
        constexpr uint32_t WORD = sizeof(uint32_t);
        for (uint32_t i = 0; i < constants.size(); i += 2)
            entries.push_back({constants[i], (i + 1) * WORD, WORD});
        info = {static_cast<uint32_t>(entries.size()), entries.data(), constants.size() * WORD,
                constants.data()};
    }
    Specialisation(const Specialisation &) = delete;
};

#endif
