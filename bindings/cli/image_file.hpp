// Image files, through ITK.
#pragma once

#include <future>
#include <memory>
#include <string>
#include <voxkiln.hpp>

#include "outputs.hpp"

// An image in host memory, in the type that its file has. It is empty for an empty path.
struct HostImage {
    std::string path;
    voxkiln::Geometry geometry{};
    unsigned dimensions = 0;  // that files made from it get: 2 or 3
    voxkiln_type type = 0;
    std::shared_ptr<void> voxels;
    int64_t voxel_stride = 0;

    voxkiln::Image upload(const voxkiln::Device &device) const;
};

// Reads a file, or a folder with one DICOM series.
HostImage read_image(const std::string &path);
// The same on another thread, as decompression takes longer than some jobs.
std::future<HostImage> read_image_later(const std::string &path);
HostImage download(const voxkiln::Image &image, unsigned dimensions);

// Whether ITK writes images under this name.
bool names_image(const std::string &path);

// An image to be written. With an empty path, nothing is.
class ImageOutput {
public:
    // Checks the name, and that the file can be made.
    ImageOutput(Outputs &outputs, const std::string &path);
    explicit operator bool() const { return !path_.empty(); }
    // Checks that the format holds an image of this size.
    void expect(const voxkiln::Geometry &geometry) const;

    // What becomes of floats in a format of pictures, which has only integers.
    enum class Floats { REFUSED, ROUNDED, STRETCHED };
    void write(HostImage image, Floats floats = Floats::REFUSED) const;

private:
    std::string path_, staged_;
};
