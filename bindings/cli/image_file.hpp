// Image files, through ITK.
#pragma once

#include <future>
#include <memory>
#include <string>
#include <voxkiln.hpp>

#include "session.hpp"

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

// Whether ITK writes images under this name.
bool names_image(const std::string &path);

// An image to be written. With an empty path, nothing is.
class ImageOutput {
public:
    // What becomes of floats in a format of pictures, which has only integers.
    enum class Floats { REFUSED, ROUNDED, STRETCHED };

    // Checks that the files can be made, and that their format holds an image with this grid,
    // number of dimensions and type.
    ImageOutput(Session &session, const std::string &path, const voxkiln::Geometry &geometry,
                unsigned dimensions, voxkiln_type type, Floats floats = Floats::REFUSED);
    explicit operator bool() const { return !path_.empty(); }
    HostImage download(const voxkiln::Image &image) const;
    void write(const HostImage &image) const;

private:
    Outputs &outputs_;
    std::string path_;
    unsigned dimensions_;
    Floats floats_;
};
