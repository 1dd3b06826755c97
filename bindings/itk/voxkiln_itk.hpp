// Between ITK's images and transforms and Voxkiln's. The world is ITK's own, LPS. What has two
// dimensions in ITK lies in the plane z = 0.
// SPDX-License-Identifier: Apache-2.0
#ifndef VOXKILN_ITK_HPP
#define VOXKILN_ITK_HPP

#include <itkAffineTransform.h>
#include <itkCompositeTransform.h>
#include <itkDisplacementFieldTransform.h>
#include <itkImage.h>
#include <itkVectorLinearInterpolateImageFunction.h>

#include <string>
#include <voxkiln.hpp>

namespace voxkiln {

namespace detail {

// What a 2D object may have along z, in world units: rounding, and no more.
inline constexpr double off_plane = 1e-6;

inline bool keeps_plane(const double *rows) {
    return std::hypot(rows[8], rows[9], rows[11]) < off_plane;
}

template <unsigned D>
void require_fit(const Geometry &geometry) {
    if (D == 2 && (geometry.size[2] != 1 || !keeps_plane(geometry.index_to_world)))
        throw std::invalid_argument("a 3D grid does not fit a 2D ITK image");
}

// From ITK's own index, which need not be 0 at the first voxel.
template <unsigned D>
Matrix index_to_world_of(const itk::ImageBase<D> &image) {
    static_assert(D == 2 || D == 3, "an image has two or three dimensions");
    Matrix rows = identity;
    for (unsigned row = 0; row < D; ++row) {
        rows[4 * row + 3] = image.GetOrigin()[row];
        for (unsigned axis = 0; axis < D; ++axis)
            rows[4 * row + axis] = image.GetDirection()(row, axis) * image.GetSpacing()[axis];
    }
    return rows;
}

}  // namespace detail

// The grid of the voxels that an image holds in memory. Its index (0, 0, 0) is the first of them.
template <unsigned D>
Geometry geometry_of(const itk::ImageBase<D> &image) {
    std::array<uint64_t, 3> size{1, 1, 1};
    Point first{};
    for (unsigned axis = 0; axis < D; ++axis) {
        size[axis] = image.GetBufferedRegion().GetSize(axis);
        first[axis] = static_cast<double>(image.GetBufferedRegion().GetIndex(axis));
        if (size[axis] == 0) throw std::invalid_argument("the ITK image is empty; was it updated?");
    }
    return detail::geometry_from(
        size, detail::product(detail::index_to_world_of(image), detail::translation(first)));
}

// Gives an image a grid. It does not allocate.
template <unsigned D>
void set_geometry(itk::ImageBase<D> &image, const Geometry &geometry) {
    detail::require_fit<D>(geometry);
    const detail::Frame frame(geometry);
    typename itk::ImageBase<D>::SizeType size;
    typename itk::ImageBase<D>::DirectionType direction;
    for (unsigned axis = 0; axis < D; ++axis) {
        size[axis] = geometry.size[axis];
        for (unsigned row = 0; row < D; ++row)
            direction(row, axis) = frame.direction[3 * row + axis];
    }
    image.SetRegions(size);
    image.SetOrigin(frame.origin.data());
    image.SetSpacing(frame.spacing.data());
    image.SetDirection(direction);
}

namespace detail {

template <class T, unsigned D>
const T *buffer_of(const itk::Image<T, D> &image) {
    if (image.GetPixelContainer()->Size() < image.GetBufferedRegion().GetNumberOfPixels())
        throw std::invalid_argument("the ITK image is not allocated");
    return image.GetBufferPointer();
}

}  // namespace detail

// Copies an image to the device, straight from ITK's buffer.
template <class T, unsigned D>
Image from_itk(const Device &device, const itk::Image<T, D> &image) {
    return Image(device, geometry_of<D>(image), detail::buffer_of(image));
}

// Copies an image from the device, straight to a new ITK buffer of its own voxel type. The region
// starts at 0.
template <class T, unsigned D>
typename itk::Image<T, D>::Pointer to_itk(const Image &image) {
    auto result = itk::Image<T, D>::New();
    set_geometry<D>(*result, image.geometry());
    result->Allocate();
    image.read(result->GetBufferPointer());
    return result;
}

// For a result on the voxels of `like`, or on a box of them. It gets that image's origin, spacing
// and direction, and the region that gives each voxel the same index in both.
template <class T, unsigned D>
typename itk::Image<T, D>::Pointer to_itk_on(const Image &image, const itk::ImageBase<D> &like) {
    const auto first = detail::first_index(image.geometry(), detail::index_to_world_of(like));
    auto result = to_itk<T, D>(image);
    auto region = result->GetBufferedRegion();
    for (unsigned axis = 0; axis < D; ++axis) region.SetIndex(axis, first[axis]);
    result->CopyInformation(&like);
    result->SetRegions(region);
    return result;
}

// A transform's field `u` without its matrix. Floats in 3D go straight to ITK's buffer.
template <unsigned D, class T = double>
typename itk::Image<itk::Vector<T, D>, D>::Pointer field_to_itk(const Transform &transform) {
    if (!transform.has_field()) throw std::invalid_argument("a linear transform has no field");
    const Geometry grid = transform.field_grid();
    auto field = itk::Image<itk::Vector<T, D>, D>::New();
    set_geometry<D>(*field, grid);
    field->Allocate();
    if constexpr (D == 3 && std::is_same_v<T, float>) {
        transform.read_field(field->GetBufferPointer()->GetDataPointer(), 3 * voxel_count(grid));
    } else {
        const std::vector<float> vectors = transform.field();
        for (size_t node = 0; node < voxel_count(grid); ++node) {
            if (D == 2 && std::abs(vectors[3 * node + 2]) >= detail::off_plane)
                throw std::invalid_argument("a field that displaces along z does not fit 2D");
            std::copy_n(&vectors[3 * node], D, field->GetBufferPointer()[node].GetDataPointer());
        }
    }
    return field;
}

// The transform `x -> after(x + field(x))`. Floats in 3D go straight from ITK's buffer.
template <class T, unsigned D>
Transform field_from_itk(const Device &device, const itk::Image<itk::Vector<T, D>, D> &field,
                         const Matrix &after = identity) {
    const Geometry grid = geometry_of<D>(field);
    const itk::Vector<T, D> *nodes = detail::buffer_of(field);
    if constexpr (D == 3 && std::is_same_v<T, float>) {
        return Transform(device, after, &grid, nodes->GetDataPointer());
    } else {
        std::vector<float> vectors(3 * voxel_count(grid));
        for (size_t node = 0; node < voxel_count(grid); ++node) {
            for (unsigned axis = 0; axis < D; ++axis)
                vectors[3 * node + axis] = static_cast<float>(nodes[node][axis]);
        }
        return Transform(device, after, &grid, vectors.data());
    }
}

// An AffineTransform or, with a field, a CompositeTransform of that and a
// DisplacementFieldTransform. It maps fixed to moving points, as ResampleImageFilter takes it.
template <unsigned D, class T = double>
typename itk::Transform<T, D, D>::Pointer to_itk(const Transform &transform) {
    const Matrix rows = transform.matrix();
    if (D == 2 && !detail::keeps_plane(rows.data()))
        throw std::invalid_argument("a transform that leaves the plane z = 0 does not fit 2D");
    auto affine = itk::AffineTransform<T, D>::New();
    itk::Matrix<T, D, D> matrix;
    itk::Vector<T, D> offset;
    for (unsigned row = 0; row < D; ++row) {
        offset[row] = static_cast<T>(rows[4 * row + 3]);
        for (unsigned column = 0; column < D; ++column)
            matrix(row, column) = static_cast<T>(rows[4 * row + column]);
    }
    affine->SetMatrix(matrix);
    affine->SetOffset(offset);
    if (!transform.has_field()) return affine.GetPointer();

    auto displacement = itk::DisplacementFieldTransform<T, D>::New();
    displacement->SetDisplacementField(field_to_itk<D, T>(transform));
    // The transform that is added last is applied first.
    auto composite = itk::CompositeTransform<T, D>::New();
    composite->AddTransform(affine);
    composite->AddTransform(displacement);
    return composite.GetPointer();
}

namespace detail {

template <class T, unsigned D>
Point map_point(const itk::Transform<T, D, D> &transform, Point point) {
    const auto mapped = transform.TransformPoint(itk::Point<T, D>(point.data()));
    std::copy_n(mapped.GetDataPointer(), D, point.begin());
    return point;
}

template <class T, unsigned D>
Matrix matrix_of(const itk::Transform<T, D, D> &linear) {
    constexpr double reach = 1024;  // long, so that the offset's rounding does not tilt the axes
    const Point offset = map_point(linear, {});
    Matrix rows = translation(offset);
    for (unsigned column = 0; column < D; ++column) {
        Point end{};
        end[column] = reach;
        end = map_point(linear, end);
        for (unsigned row = 0; row < D; ++row)
            rows[4 * row + column] = (end[row] - offset[row]) / reach;
    }
    return rows;
}

template <class T, unsigned D>
bool is_linear(const itk::Transform<T, D, D> &transform) {
    using Category = typename itk::Transform<T, D, D>::TransformCategoryEnum;
    return transform.GetTransformCategory() == Category::Linear;
}

}  // namespace detail

// Takes what a Transform can equal at every point: linear transforms and at most one
// DisplacementFieldTransform, in any order. Anything else is refused.
template <unsigned D, class T>
Transform from_itk(const Device &device, const itk::Transform<T, D, D> &transform) {
    if (detail::is_linear(transform)) return Transform(device, detail::matrix_of(transform));
    // It is taken apart in place: a clone would copy its field, and lose the region's start.
    if (auto *composite = dynamic_cast<const itk::CompositeTransform<T, D> *>(&transform)) {
        Transform all(device, identity);
        for (auto part = composite->GetNumberOfTransforms(); part-- > 0;) {
            const Transform next = from_itk(device, *composite->GetNthTransformConstPointer(part));
            if (all.has_field() && next.has_field())
                detail::refuse_without_grid("the transform has several displacement fields");
            all = all.then(next);
        }
        return all;
    }

    using Displacement = itk::DisplacementFieldTransform<T, D>;
    using Linear =
        itk::VectorLinearInterpolateImageFunction<typename Displacement::DisplacementFieldType, T>;
    const auto *displacement = dynamic_cast<const Displacement *>(&transform);
    if (!displacement)
        detail::refuse_without_grid("the transform is neither linear nor a displacement field");
    if (!displacement->GetDisplacementField())
        throw std::invalid_argument("the displacement field transform has no field");
    if (!dynamic_cast<const Linear *>(displacement->GetInterpolator()))
        detail::refuse_without_grid("the displacement field is not interpolated linearly");
    return field_from_itk(device, *displacement->GetDisplacementField());
}

// Takes any transform. Unless it is linear, the result holds at the voxel centres of `grid`, which
// is normally the fixed image's, and displaces nothing outside that grid.
template <unsigned D, class T>
Transform from_itk(const Device &device, const itk::Transform<T, D, D> &transform,
                   const Geometry &grid) {
    if (detail::is_linear(transform)) return from_itk(device, transform);
    detail::require_fit<D>(grid);
    return Transform::sample(
        device, grid, [&](const Point &point) { return detail::map_point(transform, point); });
}

}  // namespace voxkiln

#endif
