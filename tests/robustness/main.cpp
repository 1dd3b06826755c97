// Runs the test that is named.
#include <dlfcn.h>

#include <fstream>
#include <iostream>
#include <map>

#include "support.hpp"

namespace {

std::vector<long> numbers;

auto &tests() {
    static std::map<std::string, void (*)()> all;
    return all;
}

// The validation layer's messages and the library's panics come here.
void fail_on_error(void *, voxkiln_log_level, const char *message) {
    check_that(false, message, __FILE__, __LINE__);
}

}  // namespace

thread_local std::string doing;

void check_that(bool holds, const char *text, const char *file, int line) {
    if (holds) return;
    std::cerr << file << ':' << line << ": " << text << "\n  doing: " << doing
              << "\n  last error: " << voxkiln_last_error() << std::endl;
    std::_Exit(1);
}

bool add_test(const char *name, void (*run)()) { return tests().emplace(name, run).second; }

long argument(size_t index, long otherwise) {
    return index < numbers.size() ? numbers[index] : otherwise;
}

Loader &loader() {
    // The library asks for libvulkan.so.1, and gets this one because it is already loaded.
    static void *const getter = dlsym(dlopen(TEST_LOADER, RTLD_NOW), "test_loader");
    CHECK(getter);
    return *reinterpret_cast<Loader *(*)()>(getter)();
}

void check_fails(voxkiln_status status, const std::string &words,
                 const std::function<void()> &call) {
    try {
        call();
    } catch (const voxkiln::Error &error) {
        return CHECK(error.status() == status && std::string(error.what()).find(words) + 1);
    }
    check_that(false, ("nothing failed with " + words).c_str(), __FILE__, __LINE__);
}

voxkiln::Device shaped(voxkiln_kernel_shapes shapes) {
    voxkiln::DeviceOptions options;
    options.kernel_shapes = shapes;
    return voxkiln::Device(options);
}

std::pair<uint64_t, uint64_t> memory_usage(const voxkiln::Device &device) {
    std::pair<uint64_t, uint64_t> bytes;
    voxkiln::check(voxkiln_device_take_memory_usage(device.get(), &bytes.first, &bytes.second));
    return bytes;
}

uint64_t process_bytes(const std::string &field) {
    std::ifstream status("/proc/self/status");
    uint64_t kibibytes = 0;
    for (std::string word; status >> word && word != field + ':';) continue;
    CHECK(status >> kibibytes);
    return kibibytes << 10;
}

int main(int argc, char **argv) {
    CHECK(argc > 1 && tests().count(argv[1]));
    for (int i = 2; i < argc; ++i) numbers.push_back(std::stol(argv[i]));
    voxkiln_set_log_callback(fail_on_error, nullptr, VOXKILN_LOG_ERROR);
    try {
        tests()[argv[1]]();
    } catch (const std::exception &error) {
        check_that(false, error.what(), __FILE__, __LINE__);
    }
}
