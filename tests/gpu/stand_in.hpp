// Makes its includer a libvulkan.so.1 that replaces some functions and passes on the rest.
#ifndef STAND_IN_HPP
#define STAND_IN_HPP

#include <dlfcn.h>
#include <vulkan/vulkan.h>

#include <map>
#include <string>

#define EXPORTED extern "C" __attribute__((visibility("default")))
#define REAL(name) reinterpret_cast<PFN_##name>(dlsym(real_loader(), #name))
#define REPLACE(name, ...) \
    {#name, reinterpret_cast<PFN_vkVoidFunction>(static_cast<PFN_##name>(__VA_ARGS__))}

using Replacements = std::map<std::string, PFN_vkVoidFunction>;

// The includer defines this, with a REPLACE for each entry.
extern const Replacements REPLACEMENTS;

inline void *real_loader() {
    static void *const handle = dlopen(REAL_LOADER, RTLD_NOW);
    return handle;
}

inline PFN_vkVoidFunction replaced(const char *name, PFN_vkVoidFunction real) {
    const auto found = REPLACEMENTS.find(name);
    return real && found != REPLACEMENTS.end() ? found->second : real;
}

inline PFN_vkVoidFunction device_function(VkDevice device, const char *name) {
    return replaced(name, REAL(vkGetDeviceProcAddr)(device, name));
}

EXPORTED PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance instance, const char *name) {
    if (name == std::string("vkGetDeviceProcAddr"))
        return reinterpret_cast<PFN_vkVoidFunction>(device_function);
    return replaced(name, REAL(vkGetInstanceProcAddr)(instance, name));
}

#endif
