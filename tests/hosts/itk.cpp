// The ITK adapter against ITK's own geometry, transforms and resampling, in 2D and 3D.
#include <itkBSplineTransform.h>
#include <itkImageRegionIteratorWithIndex.h>
#include <itkResampleImageFilter.h>
#include <itkScaleTransform.h>
#include <itkTranslationTransform.h>
#include <itkVectorNearestNeighborInterpolateImageFunction.h>

#include <voxkiln_itk.hpp>

#include "support.hpp"

using voxkiln::from_itk;
using voxkiln::to_itk;

namespace {

template <class T, unsigned D>
using Field = itk::Image<itk::Vector<T, D>, D>;

template <class Image, class Visit>
void for_each_index(Image &image, Visit visit) {
    itk::ImageRegionIteratorWithIndex<Image> voxel(&image, image.GetBufferedRegion());
    for (; !voxel.IsAtEnd(); ++voxel) visit(voxel.GetIndex());
}

template <unsigned D>
Point world(const itk::ImageBase<D> &image, const itk::Index<D> &index) {
    itk::Point<double, D> point;
    image.TransformIndexToPhysicalPoint(index, point);
    return {point[0], point[1], D == 3 ? point[D - 1] : 0};
}

template <class T, unsigned D>
Point mapped(const itk::Transform<T, D, D> &transform, const Point &from) {
    const auto point = transform.TransformPoint(itk::Point<T, D>(from.data()));
    return {point[0], point[1], D == 3 ? point[D - 1] : 0};
}

template <unsigned D, class T = double>
auto random_affine(Random &random) {
    const voxkiln::Matrix rows = random.affine(D);
    auto affine = itk::AffineTransform<T, D>::New();
    auto parameters = affine->GetParameters();
    for (unsigned i = 0; i < D * D; ++i) parameters[i] = T(rows[i / D * 4 + i % D]);
    for (unsigned i = 0; i < D; ++i) parameters[D * D + i] = T(rows[4 * i + 3]);
    affine->SetParameters(parameters);
    affine->SetCenter(itk::Point<T, D>(random.point(-20, 20).data()));
    return affine;
}

// Its buffer starts away from index 0, and is only a part of its largest region.
template <class Image>
typename Image::Pointer blank_image(Random &random) {
    constexpr unsigned D = Image::ImageDimension;
    typename Image::RegionType region;
    for (unsigned axis = 0; axis < D; ++axis) {
        region.SetIndex(axis, random.whole(1, 9) * (axis == 1 ? -1 : 1));
        region.SetSize(axis, random.whole(5, 9));
    }
    auto image = Image::New();
    image->SetRegions(region);
    region.PadByRadius(3);
    image->SetLargestPossibleRegion(region);
    image->SetOrigin(random.point(-100, 100).data());
    image->SetSpacing(random.point(0.5, 2).data());
    image->SetDirection(random_affine<D>(random)->GetMatrix());
    image->Allocate();
    return image;
}

template <class T, unsigned D>
auto random_image(Random &random, double low = 0, double high = 100) {
    auto image = blank_image<itk::Image<T, D>>(random);
    for_each_index(*image, [&](auto at) { image->SetPixel(at, T(random.real(low, high))); });
    return image;
}

template <unsigned D, class T = double>
auto random_displacement(Random &random) {
    auto field = blank_image<Field<T, D>>(random);
    for_each_index(*field, [&](auto at) {
        for (T &component : field->GetPixel(at)) component = T(random.real(-2, 2));
    });
    auto transform = itk::DisplacementFieldTransform<T, D>::New();
    transform->SetDisplacementField(field);
    return transform;
}

// The parts in the order in which they are applied.
template <unsigned D, class T = double>
auto chain(const std::vector<typename itk::Transform<T, D, D>::Pointer> &parts) {
    auto all = itk::CompositeTransform<T, D>::New();
    for (const auto &part : parts) all->PrependTransform(part);
    return all;
}

template <class T, unsigned D>
double gap(const itk::Transform<T, D, D> &theirs, const voxkiln::Transform &ours,
           const voxkiln::Geometry &grid, Random &random) {
    return ::gap([&](const Point &point) { return mapped(theirs, point); }, ours, grid, random, D);
}

template <class T, unsigned D>
void expect_round_trip(Random &random, double low, double high, double tolerance = 0) {
    const auto image = random_image<T, D>(random, low, high);
    const voxkiln::Image ours = from_itk(device(), *image);
    const auto back = to_itk<T, D>(ours);
    const auto kept = voxkiln::to_itk_on<T>(ours, *image);
    ASSERT_EQ(back->GetBufferedRegion().GetSize(), image->GetBufferedRegion().GetSize());
    ASSERT_EQ(kept->GetBufferedRegion(), image->GetBufferedRegion());
    for_each_index(*image, [&](auto at) {
        const auto own = itk::Index<D>::Filled(0) + (at - image->GetBufferedRegion().GetIndex());
        const Point index{double(own[0]), double(own[1]), D == 3 ? double(own[D - 1]) : 0};
        ASSERT_LT(distance(times(ours.geometry().index_to_world, index), world(*image, at)), EXACT);
        ASSERT_LT(distance(world(*back, own), world(*image, at)), EXACT);
        ASSERT_EQ(world(*kept, at), world(*image, at));
        ASSERT_NEAR(back->GetPixel(own), image->GetPixel(at), tolerance);
        ASSERT_EQ(kept->GetPixel(at), back->GetPixel(own));
    });
}

template <class Dimensions>
class Itk : public testing::Test {
protected:
    Random random{Dimensions::value};
};
using Dimensions =
    testing::Types<std::integral_constant<unsigned, 2>, std::integral_constant<unsigned, 3>>;
TYPED_TEST_SUITE(Itk, Dimensions, );

}  // namespace

TYPED_TEST(Itk, VoxelsKeepTheirValueAndPlaceBothWays) {
    constexpr unsigned D = TypeParam::value;
    for (unsigned round = 0; round < SEEDS; ++round) {
        expect_round_trip<int16_t, D>(this->random, -32768, 32767);
        expect_round_trip<double, D>(this->random, -1, 1, 1e-7);
    }
}

TYPED_TEST(Itk, LinearTransformsAgreeBothWays) {
    constexpr unsigned D = TypeParam::value;
    Random &random = this->random;
    for (unsigned round = 0; round < SEEDS; ++round) {
        const auto shift = itk::TranslationTransform<double, D>::New();
        shift->SetOffset(itk::Vector<double, D>(random.point(-9, 9).data()));
        const auto scale = itk::ScaleTransform<double, D>::New();
        scale->SetScale(itk::FixedArray<double, D>(random.point(0.5, 2).data()));
        const auto theirs = chain<D>({shift, chain<D>({random_affine<D>(random), scale})});
        const voxkiln::Geometry grid = voxkiln::geometry_of(*random_image<float, D>(random));
        const voxkiln::Transform ours = from_itk(device(), *theirs);
        EXPECT_LT(gap(*theirs, ours, grid, random), EXACT);
        EXPECT_LT(gap(*to_itk<D>(ours), ours, grid, random), EXACT);
        EXPECT_FALSE(from_itk(device(), *theirs, grid).has_field());
        EXPECT_EQ(from_itk(device(), *chain<D>({})).matrix(), voxkiln::identity);
    }
}

TYPED_TEST(Itk, FieldsAgreeBothWaysInsideOnTheRimAndOutside) {
    constexpr unsigned D = TypeParam::value;
    Random &random = this->random;
    for (unsigned round = 0; round < SEEDS; ++round) {
        const auto field = random_displacement<D>(random);
        const voxkiln::Geometry grid = voxkiln::geometry_of(*field->GetDisplacementField());
        EXPECT_LT(gap(*field, from_itk(device(), *field), grid, random), ROUNDED);

        const auto theirs =
            chain<D>({chain<D>({field, random_affine<D>(random)}), random_affine<D>(random)});
        const voxkiln::Transform ours = from_itk(device(), *theirs);
        EXPECT_LT(gap(*theirs, ours, grid, random), ROUNDED);
        EXPECT_LT(gap(*to_itk<D>(ours), ours, grid, random), ROUNDED);
        EXPECT_EQ(theirs->GetNumberOfTransforms(), 2u);

        const auto late = chain<D>({random_affine<D>(random), theirs});
        const voxkiln::Transform moved = from_itk(device(), *late);
        EXPECT_LT(gap(*late, moved, moved.field_grid(), random), ROUNDED);
        EXPECT_LT(gap(*to_itk<D>(moved), moved, moved.field_grid(), random), ROUNDED);
    }
}

TYPED_TEST(Itk, OtherTransformsAreRefusedUnlessSampledOnAGrid) {
    constexpr unsigned D = TypeParam::value;
    Random &random = this->random;
    const auto field = random_displacement<D>(random), nearest = random_displacement<D>(random);
    nearest->SetInterpolator(
        itk::VectorNearestNeighborInterpolateImageFunction<Field<double, D>>::New());
    const auto twice = chain<D>({field, field});
    const auto spline = chain<D>({itk::BSplineTransform<double, D>::New()});
    EXPECT_TRUE(refuses("linearly", [&] { from_itk(device(), *nearest); }));
    EXPECT_TRUE(refuses("neither linear", [&] { from_itk(device(), *spline); }));
    EXPECT_TRUE(refuses("several displacement fields", [&] { from_itk(device(), *twice); }));
    EXPECT_TRUE(refuses("no field", [&] {
        from_itk(device(), *itk::DisplacementFieldTransform<double, D>::New());
    }));

    auto &nodes = *field->GetModifiableDisplacementField();
    const voxkiln::Transform ours = from_itk(device(), *twice, voxkiln::geometry_of(nodes));
    for_each_index(nodes, [&](auto at) {
        const Point centre = world(nodes, at);
        ASSERT_LT(distance(ours.map({centre})[0], mapped(*twice, centre)), ROUNDED);
    });
}

TYPED_TEST(Itk, ResamplingADeformableResultMatchesOurs) {
    constexpr unsigned D = TypeParam::value;
    using Image = itk::Image<float, D>;
    const auto scan = [&](double shift) {
        const auto image = blank_image<Image>(this->random);
        image->SetRegions({itk::Index<D>::Filled(-12), itk::Size<D>::Filled(24)});
        image->SetOrigin(Point{}.data());
        image->SetSpacing(1.2);
        image->Allocate();
        for_each_index(*image, [&](auto at) {
            Point point = world(*image, at);
            point[0] += shift * (1 + std::sin(point[1] / 8));
            image->SetPixel(at, float(blobs(point)));
        });
        return image;
    };
    const auto fixed = scan(0), moving = scan(1);
    voxkiln::RegistrationOptions options;
    options.model = VOXKILN_MODEL_DEFORMABLE;
    options.metric = VOXKILN_METRIC_SSD;
    options.search = 0;
    voxkiln::Registration registration(from_itk(device(), *fixed), options);
    registration.start(from_itk(device(), *moving));
    registration.run();
    const voxkiln::Transform transform = registration.transform();
    const auto ours = voxkiln::to_itk_on<float>(
        transform.resample(from_itk(device(), *moving), voxkiln::geometry_of(*fixed)), *fixed);

    const auto filter = itk::ResampleImageFilter<Image, Image>::New();
    filter->SetInput(moving);
    filter->SetTransform(to_itk<D>(transform));
    filter->SetOutputParametersFromImage(fixed);
    filter->Update();
    double misfit = 0, power = 0;
    for_each_index(*fixed, [&](auto at) {
        const double theirs = filter->GetOutput()->GetPixel(at);
        ASSERT_NEAR(ours->GetPixel(at), theirs, 0.01);  // of 1000
        misfit += std::pow(theirs - fixed->GetPixel(at), 2);
        power += std::pow(fixed->GetPixel(at), 2);
    });
    EXPECT_LT(std::sqrt(misfit / power), 0.1);
}

TEST(ItkField, FloatsAgreeBothWays) {
    Random random(0);
    const auto field = random_displacement<3, float>(random);
    const auto theirs = chain<3, float>({field, random_affine<3, float>(random)});
    const voxkiln::Transform ours = from_itk(device(), *theirs);
    EXPECT_LT(gap(*theirs, ours, ours.field_grid(), random), 10 * ROUNDED);
    EXPECT_LT(gap(*to_itk<3, float>(ours), ours, ours.field_grid(), random), 10 * ROUNDED);
}

TEST(ItkField, FloatsAreNotCopiedOnTheHost) {
    constexpr size_t nodes = 64 * 64 * 64;
    const auto copies = [](auto zero) {
        using T = decltype(zero);
        const auto field = Field<T, 3>::New();
        field->SetRegions(itk::Size<3>::Filled(64));
        field->Allocate();
        field->FillBuffer(itk::Vector<T, 3>(zero));
        const auto theirs = itk::DisplacementFieldTransform<T, 3>::New();
        theirs->SetDisplacementField(field);
        return largest_new([&] { from_itk(device(), *chain<3, T>({theirs})); }) >= nodes;
    };
    EXPECT_FALSE(copies(0.0f));
    EXPECT_TRUE(copies(0.0));
}

TEST(ItkImage, BadOnesAreRefusedByName) {
    Random random(0);
    const auto image = itk::Image<float, 3>::New();
    EXPECT_TRUE(refuses("empty", [&] { from_itk(device(), *image); }));
    image->SetRegions(itk::Size<3>::Filled(4));
    EXPECT_TRUE(refuses("not allocated", [&] { from_itk(device(), *image); }));
    const voxkiln::Image ours = from_itk(device(), *random_image<float, 3>(random));
    EXPECT_TRUE(refuses("not on that grid", [&] { voxkiln::to_itk_on<float>(ours, *image); }));
    EXPECT_TRUE(refuses("holds F32", [&] { to_itk<int16_t, 3>(ours); }));
}

TEST(ItkPlane, WhatLeavesItDoesNotBecome2D) {
    Random random(0);
    EXPECT_TRUE(refuses("2D", [&] { to_itk<2>(voxkiln::Transform(device(), random.affine())); }));

    voxkiln::Geometry grid{{1, 1, 1}, {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1}};
    const float up[] = {0, 0, 1};
    EXPECT_TRUE(refuses(
        "along z", [&] { to_itk<2>(voxkiln::Transform(device(), voxkiln::identity, &grid, up)); }));
    for (const int entry : {8, 11}) {  // a tilted slice, and a raised one
        voxkiln::Geometry slice = grid;
        slice.index_to_world[entry] = 0.5;
        EXPECT_TRUE(refuses("2D", [&] { to_itk<float, 2>(voxkiln::Image(device(), slice, up)); }));
    }
}
