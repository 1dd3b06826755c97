// Between VTK's images and transforms and Voxkiln's. The world is the host's own, RAS or LPS.
// It needs VTK 9.1 or later, with CommonDataModel, CommonTransforms and FiltersHybrid.
// SPDX-License-Identifier: Apache-2.0
#ifndef VOXKILN_VTK_HPP
#define VOXKILN_VTK_HPP

#include <vtkDataArray.h>
#include <vtkFloatArray.h>
#include <vtkGeneralTransform.h>
#include <vtkGridTransform.h>
#include <vtkImageData.h>
#include <vtkMatrix3x3.h>
#include <vtkMatrix4x4.h>
#include <vtkNew.h>
#include <vtkPointData.h>
#include <vtkSmartPointer.h>
#include <vtkTransform.h>

#include <string>
#include <voxkiln.hpp>

namespace voxkiln {

namespace detail {

inline Matrix rows_of(const vtkMatrix4x4 &matrix) { return matrix_from(matrix.GetData()); }

inline Matrix index_to_world_of(vtkImageData &image) {
    if (image.IsA("vtkOrientedImageData")) {
        throw std::invalid_argument(
            "a vtkOrientedImageData keeps its own directions; pass its ImageToWorld matrix too");
    }
    return rows_of(*image.GetIndexToPhysicalMatrix());
}

inline Geometry extent_geometry(vtkImageData &image, const Matrix &ijk_to_world) {
    const int *extent = image.GetExtent();
    std::array<uint64_t, 3> size;
    Point first;
    for (size_t axis = 0; axis < 3; ++axis) {
        const int64_t low = extent[2 * axis], high = extent[2 * axis + 1];
        if (high < low) throw std::invalid_argument("the VTK image is empty; was it updated?");
        size[axis] = static_cast<uint64_t>(high - low + 1);
        first[axis] = static_cast<double>(low);
    }
    return geometry_from(size, product(ijk_to_world, translation(first)));
}

inline vtkDataArray &scalars_of(vtkImageData &image, const Geometry &geometry, int components) {
    vtkDataArray *scalars = image.GetPointData()->GetScalars();
    if (!scalars) throw std::invalid_argument("the VTK image has no point scalars");
    if (scalars->GetNumberOfComponents() != components) {
        throw std::invalid_argument("the VTK image's number of components is " +
                                    std::to_string(scalars->GetNumberOfComponents()) +
                                    ", and must be " + std::to_string(components));
    }
    if (static_cast<size_t>(scalars->GetNumberOfTuples()) != voxel_count(geometry))
        throw std::invalid_argument("the VTK image's scalars do not match its extent");
    return *scalars;
}

// Where two of VTK's types are one of ours, results get the first.
inline constexpr std::pair<int, voxkiln_type> vtk_types[] = {
    {VTK_UNSIGNED_CHAR, VOXKILN_UINT8},   {VTK_SIGNED_CHAR, VOXKILN_INT8},
    {VTK_UNSIGNED_SHORT, VOXKILN_UINT16}, {VTK_SHORT, VOXKILN_INT16},
    {VTK_UNSIGNED_INT, VOXKILN_UINT32},   {VTK_INT, VOXKILN_INT32},
    {VTK_FLOAT, VOXKILN_FLOAT32},         {VTK_DOUBLE, VOXKILN_FLOAT64},
    {VTK_CHAR, type_of<char>()}};

inline Image upload(const Device &device, vtkImageData &image, const Geometry &geometry) {
    vtkDataArray &scalars = scalars_of(image, geometry, 1);
    for (const auto &[theirs, ours] : vtk_types) {
        if (theirs == scalars.GetDataType())
            return Image(device, geometry, ours, image.GetScalarPointer());
    }
    throw std::invalid_argument(std::string("the VTK image has voxels of type ") +
                                scalars.GetDataTypeAsString() +
                                "; cast them to char, short, int, float or double");
}

inline vtkSmartPointer<vtkImageData> allocate(const Geometry &geometry, int type, int components,
                                              const std::array<int, 3> &first = {}) {
    const auto last = [&](size_t axis) { return first[axis] + int(geometry.size[axis]) - 1; };
    auto result = vtkSmartPointer<vtkImageData>::New();
    result->SetExtent(first[0], last(0), first[1], last(1), first[2], last(2));
    result->AllocateScalars(type, components);
    return result;
}

// The voxels alone, with origin 0 and spacing 1.
inline vtkSmartPointer<vtkImageData> download(const Image &image,
                                              const std::array<int, 3> &first = {}) {
    const voxkiln_type type = image.type();
    const auto types = std::find_if(std::begin(vtk_types), std::end(vtk_types),
                                    [&](const auto &pair) { return pair.second == type; });
    auto result = allocate(image.geometry(), types->first, 1, first);
    image.read(type, result->GetScalarPointer());
    return result;
}

inline void place(vtkImageData &image, const Geometry &geometry) {
    const Frame frame(geometry);
    image.SetOrigin(frame.origin.data());
    image.SetSpacing(frame.spacing.data());
    image.SetDirectionMatrix(frame.direction.data());
}

}  // namespace detail

// The grid of an image's extent. Its index (0, 0, 0) is the extent's first voxel.
inline Geometry geometry_of(vtkImageData &image) {
    return detail::extent_geometry(image, detail::index_to_world_of(image));
}

// Likewise, with a matrix that replaces the image's own origin, spacing and direction.
inline Geometry geometry_of(vtkImageData &image, const vtkMatrix4x4 &ijk_to_world) {
    return detail::extent_geometry(image, detail::rows_of(ijk_to_world));
}

// Copies an image to the device, straight from VTK's array.
inline Image from_vtk(const Device &device, vtkImageData &image) {
    return detail::upload(device, image, geometry_of(image));
}

inline Image from_vtk(const Device &device, vtkImageData &image, const vtkMatrix4x4 &ijk_to_world) {
    return detail::upload(device, image, geometry_of(image, ijk_to_world));
}

// Copies an image from the device, straight to a new VTK array. The extent starts at 0.
inline vtkSmartPointer<vtkImageData> to_vtk(const Image &image) {
    auto result = detail::download(image);
    detail::place(*result, image.geometry());
    return result;
}

// Likewise, with origin 0 and spacing 1. The geometry is written to `ijk_to_world`.
inline vtkSmartPointer<vtkImageData> to_vtk(const Image &image, vtkMatrix4x4 &ijk_to_world) {
    auto result = detail::download(image);
    ijk_to_world.DeepCopy(image.geometry().index_to_world);
    return result;
}

// For a result on the voxels of `like`, or on a box of them. It gets that image's origin, spacing
// and direction, and the extent that gives each voxel the same index in both.
inline vtkSmartPointer<vtkImageData> to_vtk_on(const Image &image, vtkImageData &like) {
    auto result = detail::download(
        image, detail::first_index(image.geometry(), detail::index_to_world_of(like)));
    result->SetOrigin(like.GetOrigin());
    result->SetSpacing(like.GetSpacing());
    result->SetDirectionMatrix(like.GetDirectionMatrix()->GetData());
    return result;
}

// Likewise, with origin 0 and spacing 1, and the extent that is right under `ijk_to_world`.
inline vtkSmartPointer<vtkImageData> to_vtk_on(const Image &image,
                                               const vtkMatrix4x4 &ijk_to_world) {
    return detail::download(image,
                            detail::first_index(image.geometry(), detail::rows_of(ijk_to_world)));
}

// A transform's field `u` without its matrix: three floats along the world's axes for each node.
inline vtkSmartPointer<vtkImageData> field_to_vtk(const Transform &transform) {
    if (!transform.has_field()) throw std::invalid_argument("a linear transform has no field");
    const Geometry grid = transform.field_grid();
    auto field = detail::allocate(grid, VTK_FLOAT, 3);
    transform.read_field(static_cast<float *>(field->GetScalarPointer()), 3 * voxel_count(grid));
    detail::place(*field, grid);
    return field;
}

namespace detail {

inline Transform upload_field(const Device &device, vtkImageData &field, const Geometry &grid,
                              const Matrix &after, double scale = 1, double shift = 0) {
    vtkDataArray &scalars = scalars_of(field, grid, 3);
    auto *floats = vtkFloatArray::FastDownCast(&scalars);
    if (floats && scale == 1 && shift == 0)
        return Transform(device, after, &grid, floats->GetPointer(0));
    std::vector<float> vectors(3 * voxel_count(grid));
    for (size_t i = 0; i < vectors.size(); ++i)
        vectors[i] = float(scalars.GetComponent(vtkIdType(i / 3), int(i % 3)) * scale + shift);
    return Transform(device, after, &grid, vectors.data());
}

}  // namespace detail

// The transform `x -> after(x + field(x))`. Floats go to the device straight from VTK's array.
inline Transform field_from_vtk(const Device &device, vtkImageData &field,
                                const Matrix &after = identity) {
    return detail::upload_field(device, field, geometry_of(field), after);
}

// `x -> x + u(x)` by Voxkiln's and ITK's rules: the grid may be oblique, and `u` is zero more than
// half a cell outside it. vtkGridTransform ignores the direction, and continues the edge.
class VtkFieldTransform : public vtkWarpTransform {
public:
    static VtkFieldTransform *New() {
        auto *transform = new VtkFieldTransform;
        transform->InitializeObjectBase();
        return transform;
    }
    vtkAbstractTransform *MakeTransform() override { return New(); }

    // Shares the field's array, and takes its geometry as it is now.
    void SetField(vtkImageData &field) {
        const Geometry grid = geometry_of(field);
        vtkNew<vtkImageData> nodes;
        nodes->SetDimensions(field.GetDimensions());
        nodes->GetPointData()->SetScalars(&detail::scalars_of(field, grid, 3));
        to_index_ = detail::inverse(detail::matrix_from(grid.index_to_world));
        grid_ = grid;
        by_index_->SetDisplacementGridData(nodes);
        by_index_->Update();
        Modified();
    }

    // This transform, followed by a matrix. It does not look at the inverse flag.
    Transform Upload(const Device &device, const Matrix &after) {
        vtkImageData *nodes = by_index_->GetDisplacementGrid();
        return nodes ? detail::upload_field(device, *nodes, grid_, after)
                     : Transform(device, after);
    }

protected:
    VtkFieldTransform() = default;

    void InternalDeepCopy(vtkAbstractTransform *transform) override {
        const auto &other = *static_cast<VtkFieldTransform *>(transform);
        InverseFlag = other.InverseFlag;
        InverseTolerance = other.InverseTolerance;
        InverseIterations = other.InverseIterations;
        grid_ = other.grid_;
        to_index_ = other.to_index_;
        by_index_->SetDisplacementGridData(other.by_index_->GetDisplacementGrid());
        by_index_->Update();
    }

    void ForwardTransformPoint(const float in[3], float out[3]) override { map(in, out); }
    void ForwardTransformPoint(const double in[3], double out[3]) override { map(in, out); }
    void ForwardTransformDerivative(const float in[3], float out[3], float slopes[3][3]) override {
        map(in, out, slopes);
    }
    void ForwardTransformDerivative(const double in[3], double out[3],
                                    double slopes[3][3]) override {
        map(in, out, slopes);
    }

private:
    template <class T>
    void map(const T in[3], T out[3], T (*slopes)[3] = nullptr) {
        const Point index = detail::map_point(to_index_, {in[0], in[1], in[2]});
        bool covered = true;
        for (size_t axis = 0; axis < 3; ++axis)
            covered &= index[axis] >= -0.5 && index[axis] < double(grid_.size[axis]) - 0.5;
        Point moved = index;
        double by_index[3][3] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
        if (covered && slopes)
            by_index_->InternalTransformDerivative(index.data(), moved.data(), by_index);
        else if (covered)
            by_index_->InternalTransformPoint(index.data(), moved.data());

        for (size_t row = 0; row < 3; ++row) {
            out[row] = static_cast<T>(in[row] + (moved[row] - index[row]));
            for (size_t column = 0; slopes && column < 3; ++column) {
                double slope = row == column;
                for (size_t axis = 0; axis < 3; ++axis)
                    slope += (by_index[row][axis] - (row == axis)) * to_index_[4 * axis + column];
                slopes[row][column] = static_cast<T>(slope);
            }
        }
    }

    Geometry grid_{};
    Matrix to_index_ = identity;
    vtkNew<vtkGridTransform> by_index_;  // maps an index to itself plus the world displacement

public:
    vtkTypeMacro(VtkFieldTransform, vtkWarpTransform)
};

// A vtkTransform or, with a field, a vtkGeneralTransform of a VtkFieldTransform and then that. It
// maps fixed to moving points, which is what vtkImageReslice takes.
inline vtkSmartPointer<vtkAbstractTransform> to_vtk(const Transform &transform) {
    auto linear = vtkSmartPointer<vtkTransform>::New();
    linear->SetMatrix(transform.matrix().data());
    if (!transform.has_field()) return linear;

    vtkNew<VtkFieldTransform> field;
    field->SetField(*field_to_vtk(transform));
    auto both = vtkSmartPointer<vtkGeneralTransform>::New();
    both->PostMultiply();
    both->Concatenate(field);
    both->Concatenate(linear);
    return both;
}

namespace detail {

// Transforms in the order of application: a matrix after at most one warp, if `has_form`.
struct Chain {
    Matrix matrix = identity;
    vtkAbstractTransform *warp = nullptr;
    bool has_form = true;

    void append(const Matrix &linear) { matrix = product(linear, matrix); }
    void append(vtkAbstractTransform &next) {
        has_form &= !warp && matrix == identity;
        warp = &next;
    }
};

inline void append(Chain &chain, vtkAbstractTransform &transform) {
    transform.Update();
    if (auto *general = vtkGeneralTransform::SafeDownCast(&transform)) {
        for (int part = 0; part < general->GetNumberOfConcatenatedTransforms(); ++part)
            append(chain, *general->GetConcatenatedTransform(part));
        return;
    }
    // A vtkGeneralTransform keeps its own matrices in a class that is not a vtkLinearTransform.
    auto *homogeneous = vtkHomogeneousTransform::SafeDownCast(&transform);
    const Matrix rows = homogeneous ? rows_of(*homogeneous->GetMatrix()) : Matrix{};
    const bool is_affine =
        std::hypot(rows[12], rows[13], rows[14]) + std::abs(rows[15] - 1) < 1e-12;
    if (is_affine)
        chain.append(rows);
    else
        chain.append(transform);
}

inline Transform upload_grid(const Device &device, vtkGridTransform &transform,
                             const Matrix &after) {
    vtkImageData *field = transform.GetDisplacementGrid();
    if (!field) return Transform(device, after);
    if (transform.GetInterpolationMode() != VTK_LINEAR_INTERPOLATION)
        refuse_without_grid("the vtkGridTransform does not interpolate linearly");

    // The direction is left out, as vtkGridTransform leaves it out.
    Matrix to_world =
        translation({field->GetOrigin()[0], field->GetOrigin()[1], field->GetOrigin()[2]});
    for (size_t axis = 0; axis < 3; ++axis) to_world[5 * axis] = field->GetSpacing()[axis];
    const Geometry grid = extent_geometry(*field, to_world);
    vtkDataArray &scalars = scalars_of(*field, grid, 3);
    const double scale = transform.GetDisplacementScale(), shift = transform.GetDisplacementShift();
    for (uint64_t node = 0; node < voxel_count(grid); ++node) {
        bool on_edge = false;
        for (uint64_t axis = 0, rest = node; axis < 3; rest /= grid.size[axis++])
            on_edge |= rest % grid.size[axis] == 0 || (rest + 1) % grid.size[axis] == 0;
        for (int axis = 0; on_edge && axis < 3; ++axis) {
            if (scalars.GetComponent(vtkIdType(node), axis) * scale + shift != 0)
                refuse_without_grid(
                    "the vtkGridTransform's edge is displaced, and so is all outside");
        }
    }
    return upload_field(device, *field, grid, after, scale, shift);
}

}  // namespace detail

// Takes what a Transform can equal at every point: linear transforms, after at most one
// VtkFieldTransform or vtkGridTransform whose edge is at rest. Anything else is refused.
inline Transform from_vtk(const Device &device, vtkAbstractTransform &transform) {
    detail::Chain chain;
    detail::append(chain, transform);
    if (!chain.warp) return Transform(device, chain.matrix);
    if (!chain.has_form) detail::refuse_without_grid("a warp comes after another transform");
    auto *warp = vtkWarpTransform::SafeDownCast(chain.warp);
    if (warp && warp->GetInverseFlag()) detail::refuse_without_grid("the warp is inverted");
    if (auto *field = VtkFieldTransform::SafeDownCast(warp))
        return field->Upload(device, chain.matrix);
    // A subclass, such as Slicer's vtkOrientedGridTransform, has rules of its own.
    const std::string kind = chain.warp->GetClassName();
    if (kind != "vtkGridTransform")
        detail::refuse_without_grid("a " + kind + " has no exact counterpart");
    return detail::upload_grid(device, *vtkGridTransform::SafeDownCast(warp), chain.matrix);
}

// Takes any transform. Unless it is linear, the result holds at the voxel centres of `grid`, which
// is normally the fixed image's, and displaces nothing outside that grid.
inline Transform from_vtk(const Device &device, vtkAbstractTransform &transform,
                          const Geometry &grid) {
    detail::Chain chain;
    detail::append(chain, transform);
    if (!chain.warp) return Transform(device, chain.matrix);
    return Transform::sample(device, grid, [&](Point point) {
        transform.InternalTransformPoint(point.data(), point.data());
        return point;
    });
}

}  // namespace voxkiln

#endif
