// Memory stays flat however long a viewer runs, and a viewer can exit at any time.
#include <malloc.h>

#include <iostream>

#include "scenes.hpp"

using namespace voxkiln;

namespace {

const Size SIZE{30, 26, 1};

// Drivers fill caches in the first rounds. After those, a round keeps less than `bytes`.
void check_flat(long rounds, long bytes, const std::function<void(long)> &round) {
    const long warm = rounds / 4;
    const auto heap = [] { return static_cast<long>(mallinfo2().uordblks + mallinfo2().hblkhd); };
    for (long i = 0; i < warm; ++i) round(i);
    const long before = heap(), objects = loader().objects;
    for (long i = warm; i < warm + rounds; ++i) round(i);
    std::cout << "the heap grew by " << heap() - before << " bytes in " << rounds << " rounds\n";
    CHECK(heap() - before < bytes * rounds && loader().objects == objects);
}

}  // namespace

TEST(rounds_of_jobs) {
    loader();
    const Device device;
    const long smallest_allocation = 32;
    check_flat(1000, smallest_allocation, [&](long round) {
        SCENES[size_t(round) % SCENES.size()](device, SIZE);
        CHECK(memory_usage(device).first == 0);
    });
}

TEST(rounds_of_devices) {
    loader();
    // This keeps the driver loaded. Mesa itself loses a few hundred bytes each time it is.
    const Device first;
    // And lavapipe 26.2 loses 3.5 KB with each device. plug_in.c finds smaller leaks of our own.
    check_flat(1000, 4096, [](long) {
        const float values[] = {3, 4};
        CHECK(Buffer(Device(), values, 2).magnitude(unit_grid({1, 1, 1})).voxels<float>()[0] == 5);
    });
}

// The process exits from within a cancelled job, with a device and every kind of handle alive.
TEST(exit_with_live_handles) {
    static Caller leaving;
    leaving.run = [](auto &run, auto &) {
        check_fails(VOXKILN_ERROR_CANCELLED, "", [&] { run([](double) { return false; }); });
        static int depth = 0;
        if (++depth < 3) scene(depth == 1 ? "fill" : "tv")(Device(), SIZE, leaving);
        std::exit(0);
    };
    // This one is destroyed by the exit itself, perhaps after the driver's own handlers.
    static const Device global;
    scene("elastic")(global, SIZE, leaving);
    CHECK(!"the process has ended");
}
