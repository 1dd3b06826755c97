// Between ITK's images and transforms and Voxkiln's. The world is ITK's own, LPS.
// SPDX-License-Identifier: Apache-2.0
#ifndef VOXKILN_ITK_HPP
#define VOXKILN_ITK_HPP

#include <itkAffineTransform.h>
#include <itkCompositeTransform.h>
#include <itkDisplacementFieldTransform.h>
#include <itkImage.h>

#include <cmath>
#include <voxkiln.hpp>

namespace voxkiln {

// The grid of the voxels that an image holds in memory.
template <unsigned D>
Geometry geometry_of(const itk::ImageBase<D> &image) {
    static_assert(D == 2 || D == 3);
    Geometry geometry{{1, 1, 1}, {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1}};
    typename itk::ImageBase<D>::PointType first;
    image.TransformIndexToPhysicalPoint(image.GetBufferedRegion().GetIndex(), first);
    for (unsigned row = 0; row < D; ++row) {
        geometry.size[row] = image.GetBufferedRegion().GetSize(row);
        geometry.index_to_world[4 * row + 3] = first[row];
        for (unsigned axis = 0; axis < D; ++axis) {
            geometry.index_to_world[4 * row + axis] =
                image.GetDirection()(row, axis) * image.GetSpacing()[axis];
        }
    }
    return geometry;
}

// Gives an image a grid. It does not allocate.
template <unsigned D>
void set_geometry(itk::ImageBase<D> &image, const Geometry &geometry) {
    if (D == 2 && geometry.size[2] != 1)
        throw std::invalid_argument("a 3D grid does not fit a 2D ITK image");
    typename itk::ImageBase<D>::SizeType size;
    typename itk::ImageBase<D>::PointType origin;
    typename itk::ImageBase<D>::SpacingType spacing;
    typename itk::ImageBase<D>::DirectionType direction;
    const double *matrix = geometry.index_to_world;
    for (unsigned axis = 0; axis < D; ++axis) {
        size[axis] = geometry.size[axis];
        origin[axis] = matrix[4 * axis + 3];
        spacing[axis] = std::hypot(matrix[axis], matrix[4 + axis], matrix[8 + axis]);
        for (unsigned row = 0; row < D; ++row)
            direction(row, axis) = matrix[4 * row + axis] / spacing[axis];
    }
    image.SetRegions(size);
    image.SetOrigin(origin);
    image.SetSpacing(spacing);
    image.SetDirection(direction);
}

// Copies an image to the device, straight from ITK's buffer.
template <class T, unsigned D>
Image from_itk(const Device &device, const itk::Image<T, D> &image) {
    return Image(device, geometry_of<D>(image), image.GetBufferPointer());
}

// Copies an image from the device, straight to a new ITK buffer of its own voxel type.
template <class T, unsigned D>
typename itk::Image<T, D>::Pointer to_itk(const Image &image) {
    auto result = itk::Image<T, D>::New();
    set_geometry<D>(*result, image.geometry());
    result->Allocate();
    image.read(result->GetBufferPointer());
    return result;
}

// An AffineTransform or, with a field, a CompositeTransform of that and a
// DisplacementFieldTransform.
template <unsigned D>
typename itk::Transform<double, D, D>::Pointer to_itk(const Transform &transform) {
    const Matrix rows = transform.matrix();
    auto affine = itk::AffineTransform<double, D>::New();
    itk::Matrix<double, D, D> matrix;
    itk::Vector<double, D> offset;
    for (unsigned row = 0; row < D; ++row) {
        offset[row] = rows[4 * row + 3];
        for (unsigned column = 0; column < D; ++column)
            matrix(row, column) = rows[4 * row + column];
    }
    affine->SetMatrix(matrix);
    affine->SetOffset(offset);
    if (!transform.has_field()) return affine.GetPointer();

    auto field = itk::Image<itk::Vector<double, D>, D>::New();
    set_geometry<D>(*field, transform.field_grid());
    field->Allocate();
    const std::vector<float> vectors = transform.field();
    for (size_t node = 0; 3 * node < vectors.size(); ++node) {
        for (unsigned axis = 0; axis < D; ++axis)
            field->GetBufferPointer()[node][axis] = vectors[3 * node + axis];
    }
    auto displacement = itk::DisplacementFieldTransform<double, D>::New();
    displacement->SetDisplacementField(field);
    // The transform that is added last is applied first.
    auto composite = itk::CompositeTransform<double, D>::New();
    composite->AddTransform(affine);
    composite->AddTransform(displacement);
    return composite.GetPointer();
}

// Takes any linear transform, a DisplacementFieldTransform, or a CompositeTransform in which one
// such field is applied before linear transforms.
template <unsigned D>
Transform from_itk(const Device &device, const itk::Transform<double, D, D> &transform) {
    auto linear = itk::CompositeTransform<double, D>::New();
    linear->AddTransform(transform.Clone());
    linear->FlattenTransformQueue();
    using Displacement = itk::DisplacementFieldTransform<double, D>;
    const bool is_empty = linear->IsTransformQueueEmpty();
    const typename Displacement::ConstPointer displacement =
        is_empty ? nullptr : dynamic_cast<const Displacement *>(linear->GetBackTransform());
    if (displacement) linear->RemoveTransform();
    if (!linear->IsLinear()) {
        throw std::invalid_argument(
            "the transform is neither linear, nor a displacement field before a linear transform");
    }

    Matrix rows{1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1};
    const itk::Point<double, D> origin(0.0), offset = linear->TransformPoint(origin);
    for (unsigned column = 0; column < D; ++column) {
        auto unit = origin;
        unit[column] = 1;
        rows[4 * column + 3] = offset[column];
        for (unsigned row = 0; row < D; ++row)
            rows[4 * row + column] = linear->TransformPoint(unit)[row] - offset[row];
    }
    if (!displacement) return Transform(device, rows);

    const auto &field = *displacement->GetDisplacementField();
    const Geometry grid = geometry_of<D>(field);
    std::vector<float> vectors(3 * voxel_count(grid));
    for (size_t node = 0; 3 * node < vectors.size(); ++node) {
        for (unsigned axis = 0; axis < D; ++axis)
            vectors[3 * node + axis] = static_cast<float>(field.GetBufferPointer()[node][axis]);
    }
    return Transform(device, rows, &grid, vectors.data());
}

}  // namespace voxkiln

#endif
