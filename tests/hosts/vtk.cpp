// The VTK adapter against VTK's own geometry, transforms and resampling.
#include <vtkImageReslice.h>
#include <vtkObjectFactory.h>
#include <vtkPerspectiveTransform.h>
#include <vtkPoints.h>
#include <vtkThinPlateSplineTransform.h>

#include <voxkiln_vtk.hpp>

#include "support.hpp"

using voxkiln::from_vtk;
using voxkiln::to_vtk;
using ImageData = vtkSmartPointer<vtkImageData>;
using Index = std::array<int, 3>;

namespace {

template <class Visit>
void for_each_index(vtkImageData &image, Visit visit) {
    const int *extent = image.GetExtent();
    for (int k = extent[4]; k <= extent[5]; ++k)
        for (int j = extent[2]; j <= extent[3]; ++j)
            for (int i = extent[0]; i <= extent[1]; ++i) visit(Index{i, j, k});
}

Point world(vtkImageData &image, const Index &index) {
    Point point;
    image.TransformIndexToPhysicalPoint(index.data(), point.data());
    return point;
}

double value(vtkImageData &image, const Index &at) {
    return image.GetScalarComponentAsDouble(at[0], at[1], at[2], 0);
}

Index from_zero(vtkImageData &image, const Index &at) {
    const int *extent = image.GetExtent();
    return {at[0] - extent[0], at[1] - extent[2], at[2] - extent[4]};
}

Point as_point(const Index &at) { return {double(at[0]), double(at[1]), double(at[2])}; }

Point mapped(vtkAbstractTransform &transform, Point point) {
    transform.TransformPoint(point.data(), point.data());
    return point;
}

ImageData random_image(Random &random, int type = VTK_FLOAT, int components = 1, double low = 0,
                       double high = 100) {
    auto image = ImageData::New();
    int extent[6];
    for (int axis = 0; axis < 3; ++axis) {
        extent[2 * axis] = random.whole(-9, 9);
        extent[2 * axis + 1] = extent[2 * axis] + random.whole(4, 8);
    }
    const voxkiln::Matrix m = random.affine();
    image->SetExtent(extent);
    image->SetOrigin(m[3], m[7], m[11]);
    image->SetSpacing(random.real(0.5, 2), -random.real(0.5, 2), random.real(0.5, 2));
    image->SetDirectionMatrix(m[0], m[1], m[2], m[4], m[5], m[6], m[8], m[9], m[10]);
    image->AllocateScalars(type, components);
    vtkDataArray *scalars = image->GetPointData()->GetScalars();
    for (vtkIdType i = 0; i < scalars->GetNumberOfValues(); ++i)
        scalars->SetComponent(i / components, int(i % components), random.real(low, high));
    return image;
}

vtkSmartPointer<vtkTransform> linear(const double *rows) {
    auto transform = vtkSmartPointer<vtkTransform>::New();
    transform->SetMatrix(rows);
    return transform;
}

// The parts in the order in which they are applied.
vtkSmartPointer<vtkGeneralTransform> chain(std::initializer_list<vtkAbstractTransform *> parts) {
    auto all = vtkSmartPointer<vtkGeneralTransform>::New();
    all->PostMultiply();
    for (vtkAbstractTransform *part : parts) all->Concatenate(part);
    return all;
}

voxkiln::Transform random_warp(Random &random, double reach = 2) {
    const ImageData field = random_image(random, VTK_FLOAT, 3, -reach, reach);
    return voxkiln::field_from_vtk(device(), *field, random.affine());
}

vtkSmartPointer<vtkGridTransform> grid_transform(Random &random, int type, double edge) {
    const ImageData field = random_image(random, type, 3, -2, 2);
    const int *size = field->GetDimensions();
    for_each_index(*field, [&](Index at) {
        const Index node = from_zero(*field, at);
        for (int axis = 0; axis < 3; ++axis) {
            for (int c = 0; c < 3 && node[axis] % (size[axis] - 1) == 0; ++c)
                field->SetScalarComponentFromDouble(at[0], at[1], at[2], c, edge);
        }
    });
    auto transform = vtkSmartPointer<vtkGridTransform>::New();
    transform->SetDisplacementGridData(field);
    return transform;
}

double gap(vtkAbstractTransform &theirs, const voxkiln::Transform &ours,
           const voxkiln::Geometry &grid, Random &random) {
    return ::gap([&](const Point &point) { return mapped(theirs, point); }, ours, grid, random, 3);
}

// They stand for Slicer's subclasses, which keep directions where VTK does not look.
struct vtkOrientedImageData : vtkImageData {
    static vtkOrientedImageData *New() { VTK_STANDARD_NEW_BODY(vtkOrientedImageData); }
    vtkTypeMacro(vtkOrientedImageData, vtkImageData)
};
struct vtkOrientedGridTransform : vtkGridTransform {
    static vtkOrientedGridTransform *New() { VTK_STANDARD_NEW_BODY(vtkOrientedGridTransform); }
    vtkTypeMacro(vtkOrientedGridTransform, vtkGridTransform)
};

class Vtk : public testing::TestWithParam<unsigned> {
protected:
    Random random{GetParam()};
};
INSTANTIATE_TEST_SUITE_P(Seed, Vtk, testing::Range(0u, SEEDS));

}  // namespace

TEST_P(Vtk, VoxelsKeepTheirValueAndPlaceBothWays) {
    const std::tuple<int, double, double> types[] = {{VTK_CHAR, VTK_CHAR_MIN, VTK_CHAR_MAX},
                                                     {VTK_SIGNED_CHAR, -128, 127},
                                                     {VTK_UNSIGNED_CHAR, 0, 255},
                                                     {VTK_SHORT, -32768, 32767},
                                                     {VTK_UNSIGNED_SHORT, 0, 65535},
                                                     {VTK_INT, -2e9, 2e9},
                                                     {VTK_UNSIGNED_INT, 0, 4e9},
                                                     {VTK_FLOAT, -1, 1},
                                                     {VTK_DOUBLE, -1, 1}};
    for (const auto &[type, low, high] : types) {
        const ImageData image = random_image(random, type, 1, low, high);
        const voxkiln::Image ours = from_vtk(device(), *image);
        const ImageData back = to_vtk(ours);
        ASSERT_EQ(back->GetNumberOfPoints(), image->GetNumberOfPoints());
        for_each_index(*image, [&, type = type](Index at) {
            const Index own = from_zero(*image, at);
            const Point place = world(*image, at);
            ASSERT_LT(distance(times(ours.geometry().index_to_world, as_point(own)), place), EXACT);
            ASSERT_LT(distance(world(*back, own), place), EXACT);
            ASSERT_NEAR(value(*back, own), value(*image, at), type == VTK_DOUBLE ? 1e-7 : 0);
        });
    }
}

TEST_P(Vtk, AMatrixReplacesTheImagesOwnGeometry) {
    const ImageData image = random_image(random);
    vtkNew<vtkMatrix4x4> given, found;
    given->DeepCopy(random.affine().data());
    const voxkiln::Image ours = from_vtk(device(), *image, *given);
    const ImageData moved = to_vtk(ours, *found), kept = voxkiln::to_vtk_on(ours, *given);
    for_each_index(*image, [&](Index at) {
        const Index own = from_zero(*image, at);
        ASSERT_LT(distance(times(found->GetData(), world(*moved, own)),
                           times(given->GetData(), as_point(at))),
                  EXACT);
        ASSERT_EQ(value(*moved, own), value(*image, at));
        ASSERT_EQ(world(*kept, at), as_point(at));
        ASSERT_EQ(value(*kept, at), value(*image, at));
    });
}

TEST_P(Vtk, ACroppedMaskLandsOnTheClickedVoxels) {
    const ImageData image = random_image(random, VTK_SHORT, 1, 0, 0);
    const int *e = image->GetExtent();
    const int box[6] = {e[0] + 1, e[0] + 3, e[2] + 2, e[2] + 4, e[4] + 1, e[4] + 4};
    vtkNew<vtkImageData> bright;
    bright->SetExtent(box[0], box[1], box[2], box[3], box[4], box[5]);
    for_each_index(*bright, [&](Index at) {
        image->SetScalarComponentFromDouble(at[0], at[1], at[2], 0, 100);
    });

    voxkiln::SegmentationOptions options;
    options.speed = VOXKILN_SPEED_WINDOW;
    options.window[0] = 50;
    options.window[1] = 150;
    options.surface_smoothness = options.leak_radius = 0.01;
    voxkiln::Segmentation fill(from_vtk(device(), *image));
    const Point click = world(*image, {box[0] + 1, box[2] + 1, box[4] + 1});
    fill.start({voxkiln::seed_at(voxkiln::geometry_of(*image), click)}, options);
    fill.run();
    const voxkiln_box bounds = fill.report().bounds;
    const ImageData mask = voxkiln::to_vtk_on(fill.mask(&bounds), *image);

    for (int i = 0; i < 6; ++i) ASSERT_EQ(mask->GetExtent()[i], box[i]);
    for_each_index(*mask, [&](Index at) {
        ASSERT_EQ(world(*mask, at), world(*image, at));
        ASSERT_EQ(value(*mask, at), 1);
    });
}

TEST_P(Vtk, LinearTransformsAgreeBothWays) {
    const auto first = linear(random.affine().data()), second = linear(random.affine().data());
    const auto theirs = chain({chain({first, second->GetInverse()})});
    theirs->SetInput(linear(random.affine().data()));
    theirs->RotateX(20);
    if (GetParam() % 2) theirs->Inverse();
    const voxkiln::Geometry grid = voxkiln::geometry_of(*random_image(random));
    const voxkiln::Transform ours = from_vtk(device(), *theirs);
    EXPECT_LT(gap(*theirs, ours, grid, random), EXACT);
    EXPECT_LT(gap(*to_vtk(ours), ours, grid, random), EXACT);
    EXPECT_TRUE(to_vtk(ours)->IsA("vtkTransform"));
    EXPECT_FALSE(from_vtk(device(), *theirs, grid).has_field());
}

TEST_P(Vtk, AFieldDisplacesItsNodesAlongTheWorldsAxes) {
    const ImageData field = random_image(random, GetParam() % 2 ? VTK_FLOAT : VTK_DOUBLE, 3, -2, 2);
    const auto transform = to_vtk(voxkiln::field_from_vtk(device(), *field));
    for_each_index(*field, [&](Index at) {
        Point expected = world(*field, at);
        for (int c = 0; c < 3; ++c)
            expected[c] += field->GetScalarComponentAsDouble(at[0], at[1], at[2], c);
        ASSERT_LT(distance(mapped(*transform, world(*field, at)), expected), ROUNDED);
    });
}

TEST_P(Vtk, AnObliqueFieldAgreesInsideOnTheRimAndOutside) {
    const voxkiln::Transform ours = random_warp(random);
    const auto theirs = to_vtk(ours);
    const auto copy = vtk::TakeSmartPointer(theirs->MakeTransform());
    copy->DeepCopy(theirs);
    EXPECT_LT(gap(*theirs, ours, ours.field_grid(), random), ROUNDED);
    EXPECT_LT(gap(*copy, ours, ours.field_grid(), random), ROUNDED);
    EXPECT_LT(gap(*theirs, from_vtk(device(), *theirs), ours.field_grid(), random), ROUNDED);
}

TEST_P(Vtk, VtkDifferentiatesAndInvertsAField) {
    const voxkiln::Transform ours = random_warp(random, 0.05);
    const auto theirs = to_vtk(ours);
    const Point point = times(ours.field_grid().index_to_world, random.point(2.3, 2.7));
    EXPECT_LT(distance(mapped(*theirs->GetInverse(), mapped(*theirs, point)), point), 2e-3);

    Point centre;
    double slopes[3][3];
    theirs->InternalTransformDerivative(point.data(), centre.data(), slopes);
    for (int column = 0; column < 3; ++column) {
        constexpr double step = 0.02;  // VTK rounds an index to 16 binary places
        Point before = point, after = point;
        before[column] -= step / 2;
        after[column] += step / 2;
        for (int row = 0; row < 3; ++row) {
            const double rise = mapped(*theirs, after)[row] - mapped(*theirs, before)[row];
            EXPECT_NEAR(slopes[row][column], rise / step, 1e-3);
        }
    }
}

TEST_P(Vtk, ResliceMatchesOurResampling) {
    const ImageData fixed = random_image(random), moving = random_image(random);
    // The matrix takes the fixed image's first voxel near the moving image's, and so on.
    const voxkiln::Geometry grid = voxkiln::geometry_of(*fixed);
    vtkNew<vtkTransform> overlay;
    overlay->Concatenate(voxkiln::geometry_of(*moving).index_to_world);
    overlay->RotateWXYZ(10, 1, 2, 3);
    overlay->Concatenate(linear(grid.index_to_world)->GetLinearInverse());
    voxkiln::Matrix matrix;
    vtkMatrix4x4::DeepCopy(matrix.data(), overlay->GetMatrix());
    std::vector<float> field(3 * voxkiln::voxel_count(grid));
    for (float &component : field) component = float(random.real(-0.5, 0.5));
    const voxkiln::Transform transform(device(), matrix, &grid, field.data());
    const ImageData ours = voxkiln::to_vtk_on(
        transform.resample(from_vtk(device(), *moving), grid, VOXKILN_INTERPOLATION_LINEAR, -1),
        *fixed);

    // VTK 9.1's reslice ignores directions, so it works from index to index here.
    vtkNew<vtkImageData> bare;
    bare->SetExtent(moving->GetExtent());
    bare->GetPointData()->ShallowCopy(moving->GetPointData());
    vtkNew<vtkImageReslice> reslice;
    reslice->SetInputData(bare);
    reslice->SetResliceTransform(
        chain({linear(fixed->GetIndexToPhysicalMatrix()->GetData()), to_vtk(transform),
               linear(moving->GetPhysicalToIndexMatrix()->GetData())}));
    reslice->SetOutputOrigin(0, 0, 0);
    reslice->SetOutputSpacing(1, 1, 1);
    reslice->SetOutputExtent(fixed->GetExtent());
    reslice->SetInterpolationModeToLinear();
    reslice->SetBackgroundLevel(-1);
    reslice->Update();
    int inside = 0;
    for_each_index(*fixed, [&](Index at) {
        inside += value(*ours, at) >= 0;
        ASSERT_NEAR(value(*ours, at), value(*reslice->GetOutput(), at), 0.01);  // of 100
    });
    EXPECT_GT(inside, 50);
}

TEST_P(Vtk, AGridTransformWithItsEdgeAtRestAgreesEverywhere) {
    const bool scaled = GetParam() % 3 == 2;
    const int types[] = {VTK_FLOAT, VTK_DOUBLE, VTK_SHORT};
    const auto warp = grid_transform(random, types[GetParam() % 3], scaled ? 1 : 0);
    warp->SetDisplacementScale(scaled ? 0.5 : 1);
    warp->SetDisplacementShift(scaled ? -0.5 : 0);
    const auto theirs = chain({warp, linear(random.affine().data())});
    const voxkiln::Transform ours = from_vtk(device(), *theirs);
    EXPECT_LT(gap(*theirs, ours, ours.field_grid(), random), ROUNDED);
}

TEST_P(Vtk, OtherTransformsAreRefusedUnlessSampledOnAGrid) {
    const auto continued = grid_transform(random, VTK_FLOAT, 1);
    const auto cubic = grid_transform(random, VTK_FLOAT, 0);
    cubic->SetInterpolationModeToCubic();
    const auto gentle = grid_transform(random, VTK_FLOAT, 0);
    gentle->SetDisplacementScale(0.01);
    const auto late = chain({linear(random.affine().data()), gentle});
    const auto twice = chain({gentle, gentle});
    vtkNew<vtkOrientedGridTransform> oriented;
    vtkNew<vtkPerspectiveTransform> perspective;
    const double tilted[16] = {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 1e-4, 0, 0, 1};
    perspective->SetMatrix(tilted);
    vtkNew<vtkThinPlateSplineTransform> spline;
    vtkNew<vtkPoints> sources, targets;
    for (int i = 0; i < 6; ++i) {
        const Point point = random.point(-100, 100);
        sources->InsertNextPoint(point.data());
        targets->InsertNextPoint(point[0] + random.real(-3, 3), point[1], point[2]);
    }
    spline->SetSourceLandmarks(sources);
    spline->SetTargetLandmarks(targets);

    const ImageData fixed = random_image(random);
    std::vector<Point> centres;
    for_each_index(*fixed, [&](Index at) { centres.push_back(world(*fixed, at)); });
    const std::pair<const char *, vtkAbstractTransform *> cases[] = {
        {"edge is displaced", continued},
        {"linearly", cubic},
        {"inverted", gentle->GetInverse()},
        {"after another", late},
        {"after another", twice},
        {"vtkOrientedGridTransform", oriented},
        {"vtkPerspectiveTransform", perspective},
        {"vtkThinPlateSplineTransform", spline}};
    for (const auto &each : cases) {
        vtkAbstractTransform &theirs = *each.second;
        EXPECT_TRUE(refuses(each.first, [&] { from_vtk(device(), theirs); }));
        const auto ours = from_vtk(device(), theirs, voxkiln::geometry_of(*fixed)).map(centres);
        for (size_t i = 0; i < centres.size(); ++i)
            ASSERT_LT(distance(ours[i], mapped(theirs, centres[i])), ROUNDED) << each.first;
    }
}

TEST(VtkImage, BadOnesAreRefusedByName) {
    Random random(0);
    const auto refused = [](const char *cause, vtkImageData *image) {
        return refuses(cause, [&] { from_vtk(device(), *image); });
    };
    EXPECT_TRUE(refused("components is 3", random_image(random, VTK_UNSIGNED_CHAR, 3)));
    EXPECT_TRUE(refused("long long", random_image(random, VTK_LONG_LONG)));
    EXPECT_TRUE(refused("bit", random_image(random, VTK_BIT, 1, 0, 1)));
    EXPECT_TRUE(refused("empty", ImageData::New()));
    EXPECT_TRUE(refused("ImageToWorld", vtkNew<vtkOrientedImageData>()));

    const ImageData image = random_image(random), other = random_image(random);
    const voxkiln::Image ours = from_vtk(device(), *image);
    EXPECT_TRUE(refuses("must be 3", [&] { voxkiln::field_from_vtk(device(), *image); }));
    EXPECT_TRUE(refuses("not on that grid", [&] { voxkiln::to_vtk_on(ours, *other); }));
    Point beside;
    image->TransformContinuousIndexToPhysicalPoint(0.5, 0, 0, beside.data());
    image->SetOrigin(beside.data());
    EXPECT_TRUE(refuses("not on that grid", [&] { voxkiln::to_vtk_on(ours, *image); }));
    image->SetDimensions(20, 20, 20);
    EXPECT_TRUE(refused("do not match its extent", image));
    image->GetPointData()->SetScalars(nullptr);
    EXPECT_TRUE(refused("no point scalars", image));
}

TEST(VtkField, FloatsAreNotCopiedOnTheHost) {
    constexpr size_t nodes = 64 * 64 * 64;
    const auto copies = [](int type) {
        vtkNew<vtkImageData> field;
        field->SetDimensions(64, 64, 64);
        field->AllocateScalars(type, 3);
        field->GetPointData()->GetScalars()->Fill(0);
        vtkNew<vtkGridTransform> theirs;
        theirs->SetDisplacementGridData(field);
        return largest_new([&] { from_vtk(device(), *to_vtk(from_vtk(device(), *theirs))); }) >=
               nodes;
    };
    EXPECT_FALSE(copies(VTK_FLOAT));
    EXPECT_TRUE(copies(VTK_DOUBLE));
}
