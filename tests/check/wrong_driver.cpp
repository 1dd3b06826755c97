// A stand-in loader whose driver reports success and computes wrongly, in the way that FAULT names.
#include <cstdlib>
#include <vector>

#include "stand_in.hpp"

namespace {

// From SPIR-V's specification.
constexpr size_t HEADER_WORDS = 5;
constexpr uint32_t OPCODE_BITS = 16, OP_COPY_OBJECT = 83, OP_F_NEGATE = 127;

bool has(const std::string &fault) { return fault == std::getenv("FAULT"); }

VkResult create_module(VkDevice device, const VkShaderModuleCreateInfo *given,
                       const VkAllocationCallbacks *callbacks, VkShaderModule *module) {
    std::vector code(given->pCode, given->pCode + given->codeSize / sizeof(uint32_t));
    for (size_t at = HEADER_WORDS; at < code.size(); at += code[at] >> OPCODE_BITS) {
        if (has("no-negation") && code[at] % (1 << OPCODE_BITS) == OP_F_NEGATE)
            code[at] += OP_COPY_OBJECT - OP_F_NEGATE;
    }
    VkShaderModuleCreateInfo info = *given;
    info.pCode = code.data();
    return REAL(vkCreateShaderModule)(device, &info, callbacks, module);
}

}  // namespace

#define DROPPED(name, when)              \
    REPLACE(name, [](auto... all) {      \
        if (!(when)) REAL(name)(all...); \
    })

const Replacements REPLACEMENTS = {
    REPLACE(vkCreateShaderModule, create_module),
    DROPPED(vkCmdDispatch, has("no-dispatch")),
    DROPPED(vkCmdDispatchBase, has("no-dispatch")),
    DROPPED(vkCmdDispatchIndirect, has("no-dispatch") || has("no-indirect-dispatch")),
};
