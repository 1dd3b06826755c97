// No shader reads or writes outside its buffers, or reads what nothing wrote.
#include "scenes.hpp"

// The scenes check their own results, and a stray access ends the process.
TEST(bounds) {
    for (const auto fence : {Loader::AFTER, Loader::BEFORE}) {
        loader().fence = fence, loader().hides_int64 = fence == Loader::BEFORE;
        const voxkiln::Device device;
        CHECK(device.info().kind == VOXKILN_DEVICE_DISCRETE);
        for (const Size size : {Size{33, 31, 1}, {64, 32, 1}, {29, 23, 17}, {32, 16, 16}})
            for (const Scene &scene : SCENES) CHECK(scene(device, size) == scene(device, size));
    }
}
