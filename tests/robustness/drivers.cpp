// Machines that cannot run the library are told what to install. ctest sets the variables.
#include "scenes.hpp"

namespace {

void check_told(const std::string &words) {
    check_fails(VOXKILN_ERROR_NO_DEVICE, words, [] { voxkiln::devices(); });
    check_fails(VOXKILN_ERROR_NO_DEVICE, words, [] { voxkiln::Device(); });
    CHECK(std::string(voxkiln_last_error()).find("install") != std::string::npos);
}

}  // namespace

TEST(no_loader) { check_told("libvulkan1"); }

// The system's loader is hidden as above, and another lies beside the library.
TEST(packaged_loader) { CHECK(!voxkiln::devices().empty()); }

TEST(no_driver) { check_told("mesa-vulkan-drivers"); }

TEST(lesser_devices) {
    loader().api_version = VK_API_VERSION_1_1;
    check_told("lacks Vulkan 1.2");
    loader().api_version = 0, loader().hides_addresses = true;
    check_told("lacks buffer device addresses");
    loader().hides_addresses = false, loader().shared_memory = 16384;
    check_told("lacks 32 KB of shared memory");
    CHECK(loader().objects == 0);
}

TEST(old_moltenvk) {
    for (const char *version : {"1.2.0", "1.2.11"}) {
        loader().moltenvk = version;
        check_told(std::string("MoltenVK ") + version + ", which ignores");
        check_told("update it to 1.3 or later");
    }
    for (const char *version : {"1.3.0", "1.10.0", "2.0.1+local"}) {
        loader().moltenvk = version;
        CHECK(voxkiln::Device().info().driver == std::string("MoltenVK ") + version);
    }
}
