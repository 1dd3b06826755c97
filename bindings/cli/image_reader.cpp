// Reads image files and DICOM folders.
#include <gdcmMediaStorage.h>
#include <gdcmReader.h>
#include <gdcmTrace.h>
#include <itkGDCMImageIO.h>
#include <itkGDCMSeriesFileNames.h>
#include <itkImageSeriesReader.h>

#include <algorithm>
#include <cstring>
#include <iostream>
#include <set>
#include <sstream>
#include <voxkiln_itk.hpp>

#include "image_file.hpp"
#include "image_formats.hpp"
#include "itk_errors.hpp"
#include "whole_file.hpp"

namespace fs = std::filesystem;

namespace {

// DICOM slices that are further than this share of their spacing from an even stack are refused.
constexpr double SLICE_TOLERANCE = 0.02;
constexpr char INCOMPLETE_DICOM[] = "Incomplete Pixel Data";
// A DICOM file has "DICM" just before this byte.
constexpr size_t DICOM_MARK_END = 132;

// The MetaImage and DICOM readers tell of missing voxels on std::cerr alone, and go on. Any
// complaint of theirs that holds `fatal` becomes an error.
void heeding(const std::string &fatal, const std::function<void()> &read) {
    std::ostringstream complaints;
    const auto restore = [](std::streambuf *before) { std::cerr.rdbuf(before); };
    const std::unique_ptr<std::streambuf, decltype(restore)> redirection(
        std::cerr.rdbuf(complaints.rdbuf()), restore);
    read();
    if (complaints.str().find(fatal) != std::string::npos)
        throw std::runtime_error(std::string(TRUNCATED) + ": voxels are missing");
}

voxkiln::Geometry geometry_of(const itk::ImageIOBase &io) {
    voxkiln::Geometry geometry{{1, 1, 1}, {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1}};
    const unsigned axes = std::min(io.GetNumberOfDimensions(), 3u);
    for (unsigned axis = 0; axis < axes; ++axis) {
        geometry.size[axis] = io.GetDimensions(axis);
        geometry.index_to_world[4 * axis + 3] = io.GetOrigin(axis);
        for (unsigned row = 0; row < axes; ++row)
            geometry.index_to_world[4 * row + axis] =
                io.GetDirection(axis)[row] * io.GetSpacing(axis);
    }
    return geometry;
}

// Grey pictures are often saved as RGB, or with alpha.
void require_grey(const itk::ImageIOBase &io, const char *voxels) {
    const size_t bytes = io.GetComponentSize(), components = io.GetNumberOfComponents();
    bool grey = is_picture(io) || io.GetPixelType() == itk::IOPixelEnum::RGB ||
                io.GetPixelType() == itk::IOPixelEnum::RGBA;
    for (size_t at = 0;
         grey && components > 2 && at < static_cast<size_t>(io.GetImageSizeInBytes());
         at += components * bytes) {
        grey = std::memcmp(voxels + at, voxels + at + bytes, 2 * bytes) == 0;
    }
    if (!grey)
        throw std::runtime_error(
            "it is a colour, complex or vector image; give one with a single component");
}

HostImage read_file(const std::string &path) {
    require_whole_picture(path);
    const auto io = io_for(path, itk::IOFileModeEnum::ReadMode);
    if (!io)
        throw std::runtime_error(
            "it is not an image in a format that ITK reads, or it is truncated or damaged");
    io->SetFileName(path);
    io->ReadImageInformation();
    HostImage image{path, geometry_of(*io), std::clamp(io->GetNumberOfDimensions(), 2u, 3u),
                    0,    nullptr,          0};
    const size_t count = voxkiln::voxel_count(image.geometry),
                 frames = count == 0 ? 1 : io->GetImageSizeInPixels() / count;
    if (frames != 1)
        throw std::runtime_error("it has " + std::to_string(frames) +
                                 " frames; give a file with one");
    require_whole_voxels(*io);
    image.voxels = allocate(io->GetImageSizeInBytes());
    select_everything(*io);
    const auto read = [&] { io->Read(image.voxels.get()); };
    if (is_kind(*io, {"Meta", "GDCM"}))
        heeding(is_kind(*io, {"Meta"}) ? " " : INCOMPLETE_DICOM, read);
    else
        read();

    image.voxel_stride = static_cast<int64_t>(io->GetComponentSize() * io->GetNumberOfComponents());
    if (io->GetNumberOfComponents() > 1)
        require_grey(*io, static_cast<const char *>(image.voxels.get()));
    for (const auto &name : TYPES) {
        if (name.component == io->GetComponentType()) image.type = name.type;
    }
    if (image.type == 0) {
        // NumPy's default integers have 64 bits, of which images use no more than 32.
        auto *values = static_cast<int64_t *>(image.voxels.get());
        const auto fits = [](int64_t value) { return value == static_cast<int32_t>(value); };
        if (image.voxel_stride != 8 || !std::all_of(values, values + count, fits))
            throw std::runtime_error("its voxels do not fit in 32 bits");
        const std::shared_ptr<int32_t[]> narrow(new int32_t[count]);
        std::copy(values, values + count, narrow.get());
        image = {path, image.geometry, image.dimensions, VOXKILN_INT32, narrow, 4};
    }
    return image;
}

// Whether a file that ITK left out of a series is what remains of a slice like `sibling`, and
// neither a foreign file nor DICOM without pixels, such as a report or contours.
bool is_broken_slice(const fs::path &file, const fs::path &sibling) {
    const std::string start = start_of(file, DICOM_MARK_END);
    if (start.size() < DICOM_MARK_END)
        return file.extension() == sibling.extension() && file.filename().string()[0] != '.' &&
               start_of(sibling, start.size()) == start;
    if (start.substr(DICOM_MARK_END - 4) != "DICM") return false;
    gdcm::Reader reader;
    reader.SetFileName(file.c_str());
    reader.Read();
    gdcm::MediaStorage kind;
    return !kind.SetFromHeader(reader.GetFile().GetHeader()) || gdcm::MediaStorage::IsImage(kind);
}

// In order.
std::vector<std::string> slices_in(const std::string &folder) {
    const auto names = itk::GDCMSeriesFileNames::New();
    names->SetDirectory(folder);
    const auto series = names->GetSeriesUIDs();
    if (series.size() != 1) {
        throw std::runtime_error("the folder has " + std::to_string(series.size()) +
                                 " DICOM series; give one with a single series");
    }
    const auto slices = names->GetFileNames(series[0]);
    std::set<fs::path> listed;
    for (const fs::path slice : slices) listed.insert(slice.filename());
    for (const auto &entry : fs::directory_iterator(folder)) {
        const fs::path name = entry.path().filename();
        if (!entry.is_regular_file() || listed.count(name) != 0) continue;
        about(name, [&] {
            if (is_broken_slice(entry, slices[0])) throw std::runtime_error(TRUNCATED);
        });
    }
    return slices;
}

HostImage read_series(const std::string &folder) {
    const auto files = slices_in(folder);
    if (files.size() == 1) return read_file(files[0]);
    const auto io = itk::GDCMImageIO::New();
    std::vector<std::array<double, 3>> origins;
    for (const auto &file : files) {
        io->SetFileName(file);
        io->ReadImageInformation();
        if (io->GetNumberOfComponents() != 1 || io->GetDimensions(2) != 1)
            throw std::runtime_error("its slices have colour or several frames");
        origins.push_back({io->GetOrigin(0), io->GetOrigin(1), io->GetOrigin(2)});
    }
    // Each slice may have its own scaling, which floats hold whatever it is.
    using Volume = itk::Image<float, 3>;
    const auto reader = itk::ImageSeriesReader<Volume>::New();
    reader->SetImageIO(io);
    reader->SetFileNames(files);
    reader->MetaDataDictionaryArrayUpdateOff();
    gdcm::Trace::WarningOn();  // Listing the folder has turned them off.
    heeding(INCOMPLETE_DICOM, [&] { reader->Update(); });
    const Volume::Pointer volume = reader->GetOutput();

    // The step between the slices themselves keeps a tilted gantry's shear, which ITK drops.
    voxkiln::Geometry geometry = voxkiln::geometry_of<3>(*volume);
    for (size_t row = 0; row < 3; ++row) {
        const double step =
            (origins.back()[row] - origins[0][row]) / static_cast<double>(files.size() - 1);
        geometry.index_to_world[4 * row + 2] = step;
        for (size_t slice = 0; slice < files.size(); ++slice) {
            if (std::abs(origins[slice][row] - origins[0][row] -
                         step * static_cast<double>(slice)) >
                SLICE_TOLERANCE * volume->GetSpacing()[2]) {
                throw std::runtime_error(
                    "its slices are not evenly spaced; one may be missing or repeated");
            }
        }
    }
    return {folder,
            geometry,
            3,
            VOXKILN_FLOAT32,
            std::shared_ptr<void>(volume->GetBufferPointer(), [volume](void *) {}),
            4};
}

}  // namespace

voxkiln::Image HostImage::upload(const voxkiln::Device &device) const {
    if (!voxels) return {};
    const auto row = voxel_stride * static_cast<int64_t>(geometry.size[0]);
    const int64_t strides[] = {voxel_stride, row, row * static_cast<int64_t>(geometry.size[1])};
    return about(path,
                 [&] { return voxkiln::Image(device, geometry, type, voxels.get(), strides); });
}

HostImage read_image(const std::string &path) {
    if (path.empty()) return {};
    return reading_with_itk(
        path, [&] { return fs::is_directory(path) ? read_series(path) : read_file(path); });
}

std::future<HostImage> read_image_later(const std::string &path) {
    // Of the slow readers, only NIfTI's is safe beside another.
    const bool is_safe = std::regex_search(path, std::regex(R"(\.nii(\.gz)?$)"));
    return std::async(is_safe ? std::launch::async : std::launch::deferred, read_image, path);
}
