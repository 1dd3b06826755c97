// Memory is kept between jobs, given back on need, and found elsewhere when a heap is full.
#include "gpus.hpp"
#include "scenes.hpp"

using namespace voxkiln;

namespace {

const Size SMALL{30, 26, 1};

// Each of its rows ends in `mark`.
Image marked(const Device &device, uint64_t mebibytes, uint8_t mark) {
    std::vector<uint8_t> row(1024);
    row.back() = mark;
    const int64_t repeated[] = {1, 0, 0};
    return Image(device, unit_grid({1024, 1024, mebibytes}), row.data(), repeated);
}

bool has_mark(const Image &image, uint8_t mark) { return image.voxels<uint8_t>().back() == mark; }

}  // namespace

TEST(warm_runs) {
    const Device device = discrete_gpu(2048 * MIB);
    const auto check_warm = [&](const std::function<void()> &job) {
        device.release_memory();
        CHECK(loader().allocated[0] + loader().allocated[1] + loader().allocated[2] == 0);
        job();
        const long allocations = loader().allocations;
        job();
        CHECK(allocations > 0 && loader().allocations == allocations);
    };
    for (const Scene &scene : SCENES) check_warm([&] { scene(device, SMALL); });
    for (const char *name : {"fill", "nufft"})
        check_warm([&] { scene(name)(device, {64, 64, 64}); });
    check_warm([&] { std::array{marked(device, 200, 1), marked(device, 50, 2)}; });

    // No more than a quarter of the heap is kept, and what is in use is not released.
    const Image held = marked(device, 1, 7);
    const uint64_t before = loader().allocated[0];
    std::array{marked(device, 300, 1), marked(device, 301, 2)};
    CHECK(loader().allocated[0] <= before + 512 * MIB);
    device.release_memory();
    CHECK(has_mark(held, 7));
}

// Four CTs, and then each job beside them.
TEST(small_heap) {
    std::vector<Bits> expected;
    {
        const Device roomy = apple_gpu(8192 * MIB);
        for (const Scene &scene : SCENES) expected.push_back(scene(roomy, SMALL));
    }
    for (const auto &[own, fitting] : {std::pair<uint64_t, uint64_t>{512, 3}, {240, 1}}) {
        const Device device = integrated_amd_gpu(own * MIB);
        std::vector<Image> scans;
        for (uint8_t i = 0; i < 4; ++i) scans.push_back(marked(device, 130, i));
        CHECK(loader().allocated[0] / (130 * MIB) == fitting);
        // The viewer takes the rest.
        loader().taken[0] = own * MIB - loader().allocated[0];
        for (size_t i = 0; i < SCENES.size(); ++i) CHECK(SCENES[i](device, SMALL) == expected[i]);
        for (uint8_t i = 0; i < 4; ++i) CHECK(has_mark(scans[i], i));
        loader().taken[0] = 0;
    }
}

TEST(full_heaps) {
    const Device device = discrete_gpu(4096 * MIB, 256 * MIB);
    const Bits expected = scene("elastic")(device, SMALL);
    const auto leave = [&](uint64_t own, uint64_t bar) {
        device.release_memory();
        loader().taken[0] = (4096 - own) * MIB, loader().taken[2] = (256 - bar) * MIB;
    };
    // Parameters do without the BAR, and then everything does without the GPU's memory.
    for (const uint64_t own : {4096, 0}) {
        leave(own, 0);
        CHECK(scene("elastic")(device, SMALL) == expected);
    }
    check_fails(VOXKILN_ERROR_OUT_OF_MEMORY, "cannot hold", [&] { marked(device, 300, 1); });
    // The last resort is the whole of a heap.
    CHECK(has_mark(marked(device, 230, 1), 1));

    // A block that is kept makes way for a larger one.
    leave(400, 0);
    marked(device, 140, 1);
    CHECK(loader().allocated[0] == 140 * MIB);
    CHECK(has_mark(marked(device, 300, 2), 2));
}
