// What reading and writing image files share.
#pragma once

#include <itkImageIOFactory.h>

#include <algorithm>
#include <memory>
#include <mutex>
#include <voxkiln.hpp>

using Component = itk::IOComponentEnum;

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

inline const TypeName &name_of(voxkiln_type type) {
    return *std::find_if(std::begin(TYPES), std::end(TYPES),
                         [&](const TypeName &name) { return name.type == type; });
}

inline std::shared_ptr<void> allocate(size_t bytes) {
    return std::shared_ptr<char[]>(new char[bytes]);
}

inline itk::ImageIOBase::Pointer io_for(const std::string &path, itk::IOFileModeEnum mode) {
    // Some of the readers that ITK tries, such as HDF5's, are not safe on two threads.
    static std::mutex mutex;
    const std::lock_guard<std::mutex> lock(mutex);
    return itk::ImageIOFactory::CreateImageIO(path.c_str(), mode);
}

inline bool is_kind(const itk::ImageIOBase &io, std::initializer_list<std::string> kinds) {
    return std::any_of(kinds.begin(), kinds.end(), [&](const std::string &kind) {
        return io.GetNameOfClass() == kind + "ImageIO";
    });
}

inline bool is_picture(const itk::ImageIOBase &io) { return is_kind(io, {"PNG", "JPEG", "BMP"}); }

inline void select_everything(itk::ImageIOBase &io) {
    itk::ImageIORegion region(io.GetNumberOfDimensions());
    for (unsigned axis = 0; axis < io.GetNumberOfDimensions(); ++axis)
        region.SetSize(axis, io.GetDimensions(axis));
    io.SetIORegion(region);
}
