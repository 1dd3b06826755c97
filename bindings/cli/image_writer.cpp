// Writes image files.
#include <voxkiln_itk.hpp>

#include "image_file.hpp"
#include "image_formats.hpp"
#include "itk_errors.hpp"

namespace {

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
