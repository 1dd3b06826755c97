// No shader reads or writes outside its buffers, or reads what nothing wrote.
#include "scenes.hpp"

// The scenes check their own results, and a stray access ends the process.
TEST(bounds) {
    for (const bool as_gpu : {false, true}) {
        loader().fence = Loader::AFTER;
        loader().poses_as_gpu = loader().hides_int64 = as_gpu;
        const voxkiln::Device device;
        CHECK(as_gpu == (device.info().kind == VOXKILN_DEVICE_DISCRETE));
        const auto play = [&](const Scene &scene, const Size &size, Loader::Fence fence) {
            loader().fence = fence;
            return scene(device, size);
        };
        for (const Size size : {Size{33, 31, 1}, {64, 32, 1}, {29, 23, 17}, {32, 16, 16}})
            for (const Scene &scene : SCENES)
                CHECK(play(scene, size, Loader::AFTER) == play(scene, size, Loader::BEFORE));
    }
}
