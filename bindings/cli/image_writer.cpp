// Writes image files.
#include <voxkiln_itk.hpp>

#include "apart.hpp"
#include "image_file.hpp"
#include "image_formats.hpp"

namespace {

using Floats = ImageOutput::Floats;

constexpr char ADVICE[] = "; try .nii.gz, .nrrd or .mha";
// A format may round a grid's axes and origin by this share of a voxel, as NIfTI's floats do.
constexpr double GRID_TOLERANCE = 2e-3;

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

// The image as the format of `io` takes it.
HostImage fitted(const itk::ImageIOBase &io, HostImage image, Floats floats) {
    if (!is_picture(io)) return image;
    if (image.geometry.size[2] > 1)
        throw std::runtime_error(std::string("this format holds one slice, and the image is 3D") +
                                 ADVICE);
    if (image.type == VOXKILN_FLOAT32 && floats != Floats::REFUSED)
        image = as_picture(image, floats == Floats::STRETCHED);
    else if (is_kind(io, {"JPEG"}))
        throw std::runtime_error(std::string("JPEG would change the voxels' values") + ADVICE);
    if (image.type != VOXKILN_UINT8 && !(image.type == VOXKILN_UINT16 && is_kind(io, {"PNG"})))
        throw std::runtime_error(std::string("this format cannot hold the voxels' type") + ADVICE);
    image.dimensions = 2;
    return image;
}

void write_file(const std::string &path, const HostImage &image) {
    // Some writers close their file only when they are destroyed.
    const auto writer = io_for(path, itk::IOFileModeEnum::WriteMode);
    itk::ImageIOBase &io = *writer;
    const auto grid = itk::ImageBase<3>::New();
    voxkiln::set_geometry<3>(*grid, image.geometry);
    io.SetNumberOfDimensions(image.dimensions);
    for (unsigned axis = 0; axis < image.dimensions; ++axis) {
        const auto direction = grid->GetDirection().GetVnlMatrix().get_column(axis);
        io.SetDimensions(axis, image.geometry.size[axis]);
        io.SetOrigin(axis, grid->GetOrigin()[axis]);
        io.SetSpacing(axis, grid->GetSpacing()[axis]);
        io.SetDirection(
            axis, std::vector<double>(direction.begin(), direction.begin() + image.dimensions));
    }
    io.SetComponentType(name_of(image.type).component);
    io.SetFileName(path);
    select_everything(io);
    io.Write(image.voxels.get());
}

bool same_place(const HostImage &image, const voxkiln::Geometry &read) {
    const double *ours = image.geometry.index_to_world, *theirs = read.index_to_world;
    for (unsigned axis = 0; axis < image.dimensions; ++axis) {
        const double slack =
            GRID_TOLERANCE * std::hypot(ours[axis], ours[4 + axis], ours[8 + axis]);
        const auto differs = [&](unsigned at) { return std::abs(ours[at] - theirs[at]) > slack; };
        if (differs(axis) || differs(4 + axis) || differs(8 + axis) || differs(4 * axis + 3))
            return false;
    }
    return true;
}

// Writes a corner of a blank image and reads it back, which shows what the format would lose.
void rehearse(const std::string &path, HostImage corner, Floats floats) {
    for (uint64_t &side : corner.geometry.size) side = std::min<uint64_t>(side, 2);
    corner.voxels = std::make_shared<std::array<double, 8>>();
    const auto io = io_for(path, itk::IOFileModeEnum::WriteMode);
    corner = fitted(*io, corner, floats);
    const bool has_place = !is_picture(*io) && !is_kind(*io, {"TIFF"});
    const Written written = write_apart([&] {
        write_file(path, corner);
        const bool stays = same_place(corner, read_image(path).geometry);
        return stays || !has_place ? Written::WHOLE : Written::MISPLACED;
    });
    if (written == Written::INCOMPLETE)
        throw std::runtime_error("this format cannot hold such an image, or the disk is full");
    if (written == Written::MISPLACED) {
        throw std::runtime_error(
            "this format would lose the image's position, orientation or shear; try .nrrd or .mha");
    }
}

}  // namespace

bool names_image(const std::string &path) {
    return io_for(path, itk::IOFileModeEnum::WriteMode) != nullptr;
}

ImageOutput::ImageOutput(Session &session, const std::string &path,
                         const voxkiln::Geometry &geometry, unsigned dimensions, voxkiln_type type,
                         Floats floats)
    : outputs_(session.outputs), path_(path), dimensions_(dimensions), floats_(floats) {
    if (path.empty()) return;
    if (!names_image(path))
        throw std::runtime_error(path + ": ITK writes no image with this ending" + ADVICE);
    session.device();  // The rehearsal forks, which must wait for the thread that opens it.
    outputs_.reserve(path, [&](const std::string &staged) {
        rehearse(staged, {"", geometry, dimensions, type, nullptr, 0}, floats);
    });
}

HostImage ImageOutput::download(const voxkiln::Image &image) const {
    const TypeName &name = name_of(image.type());
    const auto voxels =
        allocate(voxkiln::voxel_count(image.geometry()) * static_cast<size_t>(name.bytes));
    voxkiln::check(voxkiln_image_read(image.get(), name.type, voxels.get(), nullptr));
    return {"", image.geometry(), dimensions_, name.type, voxels, name.bytes};
}

void ImageOutput::write(const HostImage &image) const {
    if (!*this) return;
    outputs_.write(path_, [&](const std::string &staged) {
        const auto io = io_for(staged, itk::IOFileModeEnum::WriteMode);
        const HostImage written = fitted(*io, image, floats_);
        require_written_apart([&] {
            write_file(staged, written);
            return voxkiln::voxel_count(read_image(staged).geometry) ==
                   voxkiln::voxel_count(image.geometry);
        });
    });
}
