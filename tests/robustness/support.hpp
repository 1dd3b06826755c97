// What the robustness tests share. They see the library through its public headers alone.
#ifndef SUPPORT_HPP
#define SUPPORT_HPP

#include <functional>
#include <string>
#include <vector>
#include <voxkiln.hpp>

#include "loader.hpp"

// Ends the process if the condition does not hold.
#define CHECK(...) check_that(static_cast<bool>(__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)
// Defines a test, which `voxkiln-robustness NAME [NUMBER]...` runs.
#define TEST(name)                                        \
    static void name();                                   \
    static const bool has_##name = add_test(#name, name); \
    static void name()

void check_that(bool holds, const char *text, const char *file, int line);
bool add_test(const char *name, void (*run)());
// A number after the test's name.
long argument(size_t index, long otherwise);
// Says what is being tried, for the message of a failed check.
extern thread_local std::string doing;

// Puts loader.cpp in the place of the Vulkan loader. Call it before any device is made.
Loader &loader();
// Checks that a call fails with this status and these words.
void check_fails(voxkiln_status status, const std::string &words,
                 const std::function<void()> &call);
// A device with the kernels of a GPU or of a CPU, whatever it poses as.
voxkiln::Device shaped(voxkiln_kernel_shapes shapes);
// The bytes in a device's buffers: now, and at most since the last call.
std::pair<uint64_t, uint64_t> memory_usage(const voxkiln::Device &device);

// A field of /proc/self/status, in bytes.
uint64_t process_bytes(const std::string &field);

#endif
