// Data crosses in place where it can, and otherwise while the host works on the next piece.
#include <algorithm>
#include <numeric>

#include "gpus.hpp"
#include "scenes.hpp"

using namespace voxkiln;

namespace {

// Four pieces and a bit.
std::vector<float> ramp() {
    std::vector<float> values((4 << 20) + 5);
    std::iota(values.begin(), values.end(), 1.f);
    return values;
}

}  // namespace

TEST(in_place) {
    const std::vector<float> values = ramp();
    const auto check_staging = [&](const Device &device, bool of_writes, bool of_reads) {
        loader().copies = 0;
        const Buffer buffer(device, values);
        CHECK((loader().copies.exchange(0) > 0) == of_writes);
        CHECK(buffer.values<float>() == values);
        CHECK((loader().copies > 0) == of_reads);
    };
    check_staging(apple_gpu(4096 * MIB), false, false);
    check_staging(integrated_amd_gpu(4096 * MIB), false, true);
    check_staging(discrete_gpu(4096 * MIB), true, true);
}

TEST(overlap) {
    const Device device = discrete_gpu(4096 * MIB);
    const std::vector<float> values = ramp();
    // Whether the device is early or late, the host stays out of the piece that it has.
    for (const auto schedule : {Loader::AT_ONCE, Loader::LATE}) {
        loader().schedule = schedule;
        CHECK(Buffer(device, values).values<float>() == values);
    }

    // The source has ones just while a copy is pending. Only the first piece is taken before.
    std::vector<float> host(values.size());
    const auto count = [&](float value) {
        return size_t(std::count(host.begin(), host.end(), value));
    };
    const size_t piece = 4 * MIB / sizeof(float);
    loader().on_pending = [&](bool is_pending) { std::fill(host.begin(), host.end(), is_pending); };
    const Buffer buffer(device, host);
    loader().on_pending = nullptr;
    host = buffer.values<float>();
    CHECK(count(0) == piece && count(1) == host.size() - piece);

    // Only the last piece arrives when no copy is pending.
    std::fill(host.begin(), host.end(), -1);
    size_t unread = 0, overlapped = 0;
    loader().on_pending = [&](bool is_pending) {
        if (!is_pending) overlapped += unread - count(-1);
        unread = count(-1);
    };
    buffer.read(host.data(), host.size());
    CHECK(count(-1) == 0 && overlapped == host.size() - 5);
}

// MoltenVK on Intel Macs is slow at a copy that is not in whole words.
TEST(odd_transfers) {
    const Device device = discrete_gpu(4096 * MIB);
    for (const Size size : {Size{1, 1, 1}, {1021, 1021, 9}}) {
        std::vector<uint8_t> voxels(size[0] * size[1] * size[2]);
        for (size_t i = 0; i < voxels.size(); ++i) voxels[i] = uint8_t(1 + i % 251);
        CHECK(Image(device, unit_grid(size), voxels.data()).voxels<uint8_t>() == voxels);
    }
    CHECK(loader().copies > 0 && loader().odd_copies == 0);
}
