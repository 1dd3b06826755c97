#include "image_file.hpp"

#include <itkGDCMImageIO.h>
#include <itkGDCMSeriesFileNames.h>
#include <itkImageIOFactory.h>
#include <itkImageSeriesReader.h>
#include <itkMetaDataObject.h>
#include <zlib.h>

#include <algorithm>
#include <cstring>
#include <iostream>
#include <mutex>
#include <sstream>
#include <voxkiln_itk.hpp>

#include "itk_errors.hpp"

namespace fs = std::filesystem;
using Component = itk::IOComponentEnum;

namespace {

// DICOM slices that are further than this share of their spacing from an even stack are refused.
constexpr double SLICE_TOLERANCE = 0.02;

struct TypeName {
    voxkiln_type type;
    Component component;
    int64_t bytes;
};
constexpr TypeName TYPES[] = {
    {VOXKILN_UINT8, Component::UCHAR, 1},   {VOXKILN_INT8, Component::CHAR, 1},
    {VOXKILN_UINT16, Component::USHORT, 2}, {VOXKILN_INT16, Component::SHORT, 2},
    {VOXKILN_UINT32, Component::UINT, 4},   {VOXKILN_INT32, Component::INT, 4},
    {VOXKILN_FLOAT32, Component::FLOAT, 4}, {VOXKILN_FLOAT64, Component::DOUBLE, 8},
};

const TypeName &name_of(voxkiln_type type) {
    return *std::find_if(std::begin(TYPES), std::end(TYPES),
                         [&](const TypeName &name) { return name.type == type; });
}

std::shared_ptr<void> allocate(size_t bytes) { return std::shared_ptr<char[]>(new char[bytes]); }

itk::ImageIOBase::Pointer io_for(const std::string &path, itk::IOFileModeEnum mode) {
    // Some of the readers that ITK tries, such as HDF5's, are not safe on two threads.
    static std::mutex mutex;
    const std::lock_guard<std::mutex> lock(mutex);
    return itk::ImageIOFactory::CreateImageIO(path.c_str(), mode);
}

bool is_kind(const itk::ImageIOBase &io, std::initializer_list<std::string> kinds) {
    return std::any_of(kinds.begin(), kinds.end(), [&](const std::string &kind) {
        return io.GetNameOfClass() == kind + "ImageIO";
    });
}

bool is_picture(const itk::ImageIOBase &io) { return is_kind(io, {"PNG", "JPEG", "BMP"}); }

void select_everything(itk::ImageIOBase &io) {
    itk::ImageIORegion region(io.GetNumberOfDimensions());
    for (unsigned axis = 0; axis < io.GetNumberOfDimensions(); ++axis)
        region.SetSize(axis, io.GetDimensions(axis));
    io.SetIORegion(region);
}

// ITK's NIfTI reader fills what is missing from a file with zeros, and goes on.
void require_whole_nifti(const itk::ImageIOBase &io, std::string path) {
    const auto number = [&](const char *key) {
        std::string text;
        itk::ExposeMetaData(io.GetMetaDataDictionary(), key, text);
        return static_cast<z_off_t>(std::stod(text));
    };
    const z_off_t needed = number("vox_offset") +
                           number("bitpix") / 8 * static_cast<z_off_t>(io.GetImageSizeInPixels());
    if (const size_t ending = path.rfind(".hdr");
        ending != std::string::npos && path.size() - ending <= 7)
        path.replace(ending, 4, ".img");
    const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rb"), gzclose);
    if (!file || gzseek(file.get(), needed - 1, SEEK_SET) < 0 || gzgetc(file.get()) < 0) {
        throw std::runtime_error("the file is truncated or damaged: it ends before its last voxel");
    }
}

// ITK's MetaImage reader tells of missing or damaged voxels on std::cerr alone, and goes on.
void read_meta_image(itk::ImageIOBase &io, void *voxels) {
    std::ostringstream complaints;
    const auto restore = [](std::streambuf *before) { std::cerr.rdbuf(before); };
    const std::unique_ptr<std::streambuf, decltype(restore)> redirection(
        std::cerr.rdbuf(complaints.rdbuf()), restore);
    io.Read(voxels);
    if (!complaints.str().empty())
        throw std::runtime_error("the file is truncated or damaged: " + complaints.str());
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
    const auto io = io_for(path, itk::IOFileModeEnum::ReadMode);
    if (!io)
        throw std::runtime_error(
            "it is not an image in a format that ITK reads, or its header is damaged");
    io->SetFileName(path);
    io->ReadImageInformation();
    HostImage image{path, geometry_of(*io), std::clamp(io->GetNumberOfDimensions(), 2u, 3u),
                    0,    nullptr,          0};
    const size_t count = voxkiln::voxel_count(image.geometry),
                 frames = count == 0 ? 1 : io->GetImageSizeInPixels() / count;
    if (frames != 1)
        throw std::runtime_error("it has " + std::to_string(frames) +
                                 " frames; give a file with one");
    if (is_kind(*io, {"Nifti"})) require_whole_nifti(*io, path);
    image.voxels = allocate(io->GetImageSizeInBytes());
    select_everything(*io);
    is_kind(*io, {"Meta"}) ? read_meta_image(*io, image.voxels.get())
                           : io->Read(image.voxels.get());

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

HostImage read_series(const std::string &folder) {
    const auto names = itk::GDCMSeriesFileNames::New();
    names->SetDirectory(folder);
    const auto series = names->GetSeriesUIDs();
    if (series.size() != 1) {
        throw std::runtime_error("the folder has " + std::to_string(series.size()) +
                                 " DICOM series; give one with a single series");
    }
    const auto files = names->GetFileNames(series[0]);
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
    reader->Update();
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

// Floats as the narrowest unsigned integers that hold them, or stretched over 8 bits.
HostImage as_picture(const HostImage &image, bool stretched) {
    const auto *first = static_cast<const float *>(image.voxels.get()),
               *end = first + voxkiln::voxel_count(image.geometry);
    const float greatest = *std::max_element(first, end),
                scale = stretched && greatest > 0 ? 255 / greatest : 1;
    const auto convert = [&](auto limit) {
        using T = decltype(limit);
        const std::shared_ptr<T[]> pixels(new T[static_cast<size_t>(end - first)]);
        std::transform(first, end, pixels.get(), [&](float value) {
            return static_cast<T>(std::clamp<float>(scale * value + 0.5f, 0, limit));
        });
        return HostImage{image.path, image.geometry, 2, voxkiln::type_of<T>(), pixels, sizeof(T)};
    };
    // Cubic interpolation of 8 bits overshoots 255 by up to a quarter.
    return scale * greatest < 320 ? convert(uint8_t{255}) : convert(uint16_t{65535});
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
    return about_itk(path, [&] {
        if (!fs::exists(path)) throw std::runtime_error("there is no such file");
        return fs::is_directory(path) ? read_series(path) : read_file(path);
    });
}

std::future<HostImage> read_image_later(const std::string &path) {
    const auto io =
        fs::is_regular_file(path) ? io_for(path, itk::IOFileModeEnum::ReadMode) : nullptr;
    const bool is_safe = io && is_kind(*io, {"Nifti"});
    return std::async(is_safe ? std::launch::async : std::launch::deferred, read_image, path);
}

HostImage download(const voxkiln::Image &image, unsigned dimensions) {
    const TypeName &name = name_of(image.type());
    const auto voxels =
        allocate(voxkiln::voxel_count(image.geometry()) * static_cast<size_t>(name.bytes));
    voxkiln::check(voxkiln_image_read(image.get(), name.type, voxels.get(), nullptr));
    return {"", image.geometry(), dimensions, name.type, voxels, name.bytes};
}

bool names_image(const std::string &path) {
    return io_for(path, itk::IOFileModeEnum::WriteMode) != nullptr;
}

ImageOutput::ImageOutput(Outputs &outputs, const std::string &path) : path_(path) {
    if (path.empty()) return;
    if (!names_image(path))
        throw std::runtime_error(
            path + ": ITK writes no image with this ending; try .nii.gz, .nrrd or .mha");
    staged_ = outputs.stage(path);
}

void ImageOutput::expect(const voxkiln::Geometry &geometry) const {
    if (*this && geometry.size[2] > 1 &&
        is_picture(*io_for(path_, itk::IOFileModeEnum::WriteMode))) {
        throw std::runtime_error(
            path_ +
            ": this format holds one slice, and the image is 3D; try .nii.gz, .nrrd or .mha");
    }
}

void ImageOutput::write(HostImage image, Floats floats) const {
    if (!*this) return;
    expect(image.geometry);
    about_itk(path_, [&] {
        const auto io = io_for(staged_, itk::IOFileModeEnum::WriteMode);
        if (is_picture(*io)) {
            if (image.type == VOXKILN_FLOAT32 && floats != Floats::REFUSED)
                image = as_picture(image, floats == Floats::STRETCHED);
            const bool fits = image.type == VOXKILN_UINT8 ||
                              (image.type == VOXKILN_UINT16 && is_kind(*io, {"PNG"}));
            if (!fits)
                throw std::runtime_error(
                    "this format cannot hold the voxels' type; try .nii.gz, .nrrd or .mha");
            image.dimensions = 2;
        }
        const auto grid = itk::ImageBase<3>::New();
        voxkiln::set_geometry<3>(*grid, image.geometry);
        io->SetNumberOfDimensions(image.dimensions);
        for (unsigned axis = 0; axis < image.dimensions; ++axis) {
            const auto direction = grid->GetDirection().GetVnlMatrix().get_column(axis);
            io->SetDimensions(axis, image.geometry.size[axis]);
            io->SetOrigin(axis, grid->GetOrigin()[axis]);
            io->SetSpacing(axis, grid->GetSpacing()[axis]);
            io->SetDirection(
                axis, std::vector<double>(direction.begin(), direction.begin() + image.dimensions));
        }
        io->SetComponentType(name_of(image.type).component);
        io->SetFileName(staged_);
        select_everything(*io);
        io->Write(image.voxels.get());
    });
}
