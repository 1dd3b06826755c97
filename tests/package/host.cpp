// A C++ host of an installed Voxkiln: it fills a square, and sees an error as an exception.
#include <voxkiln.hpp>

int main() {
    const voxkiln::Geometry grid{{32, 32, 1}, {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1}};
    std::vector<int16_t> pixels(32 * 32);
    for (size_t i = 0; i < pixels.size(); ++i) pixels[i] = i % 32 < 16 && i / 32 < 16 ? 100 : -100;
    voxkiln::Segmentation segmentation(voxkiln::Image(voxkiln::Device(), grid, pixels.data()));
    segmentation.start({{{8, 8, 0}, 0}});
    segmentation.run();
    if (segmentation.report().voxels != 16 * 16) return 1;
    try {
        segmentation.start({{{32, 0, 0}, 0}});
    } catch (const voxkiln::Error &error) {
        return error.status() == VOXKILN_ERROR_ARGUMENT ? 0 : 1;
    }
    return 1;
}
