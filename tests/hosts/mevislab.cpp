// The MeVisLab conversions, against ML's documented conventions: six axes with x fastest, voxel
// centres at 0.5, column vectors in ML and row vectors in Open Inventor.
#include <voxkiln_mevislab.hpp>

#include "support.hpp"

using namespace voxkiln::mevislab;
using Matrix4 = std::array<std::array<double, 4>, 4>;

namespace {

template <class Visit>
void for_each_index(const Vector6 &first, const Vector6 &last, Visit visit) {
    for (Vector6 at = first;;) {
        visit(at);
        size_t axis = 0;
        for (; axis < 6 && at[axis] == last[axis]; ++axis) at[axis] = first[axis];
        if (axis == 6) return;
        ++at[axis];
    }
}

Point centre(const voxkiln::Matrix &voxel_to_world, const Vector6 &at) {
    return times(voxel_to_world.data(), {at[X] + 0.5, at[Y] + 0.5, at[Z] + 0.5});
}

// Visits the world position, the colour channel and the value of each voxel.
template <class Voxel, class Visit>
void for_each_voxel(const Output &output, Visit visit) {
    Vector6 last = output.extent;
    for (int64_t &index : last) --index;
    const auto *voxel = static_cast<const Voxel *>(output.voxels.get());
    for_each_index({}, last, [&](const Vector6 &at) {
        visit(centre(output.voxel_to_world, at), at[C], *voxel++);
    });
}

// An oblique, sheared image around the origin, of a scene that may change with time.
template <class Voxel>
Input scan(Random &random, const char *type, const Vector6 &extent,
           std::function<double(const Point &, int64_t time)> scene) {
    voxkiln::Matrix matrix = random.affine();
    const Point middle = times(matrix.data(), {extent[X] / 2.0, extent[Y] / 2.0, extent[Z] / 2.0});
    for (size_t row = 0; row < 3; ++row) matrix[4 * row + 3] -= middle[row];
    return {extent, matrix, type, [=](const Vector6 &first, const Vector6 &last) {
                const auto tile = std::make_shared<std::vector<Voxel>>();
                for_each_index(first, last, [&](const Vector6 &at) {
                    tile->push_back(static_cast<Voxel>(scene(centre(matrix, at), at[T])));
                });
                return std::shared_ptr<const void>(tile, tile->data());
            }};
}

template <class Voxel, class OnDevice = Voxel>
void expect_round_trip(Random &random, const char *type, double scale) {
    const auto scene = [=](const Point &world, int64_t time) {
        return scale *
               (0.5 + 0.4 * std::sin(world[0] + 2 * world[1] + 3 * world[2] + double(time)));
    };
    const Input input = scan<Voxel>(random, type, {5, 6, 7, 1, 3, 1}, scene);
    const voxkiln::Image image = upload(device(), input, 2);
    const Vector6 at{4, 2, 3};
    EXPECT_LT(distance(times(image.geometry().index_to_world, {4, 2, 3}),
                       centre(input.voxel_to_world, at)),
              EXACT);

    const Output output = download<OnDevice>(image);
    EXPECT_EQ(output.extent, (Vector6{5, 6, 7, 1, 1, 1}));
    EXPECT_EQ(output.type, (std::is_same_v<Voxel, OnDevice> ? type : "float"));
    std::vector<double> values;
    for_each_voxel<OnDevice>(output, [&](const Point &world, int64_t, double value) {
        ASSERT_NEAR(value, scene(world, 2), std::is_integral_v<Voxel> ? 1 : 1e-6) << type;
        values.push_back(value);
    });
    EXPECT_EQ(output.min, *std::min_element(values.begin(), values.end()));
    EXPECT_EQ(output.max, *std::max_element(values.begin(), values.end()));
}

}  // namespace

TEST(MeVisLab, OneTimePointOfEachTypeKeepsItsValuesAndPlace) {
    Random random(0);
    expect_round_trip<uint8_t>(random, "unsigned int8", 255);
    expect_round_trip<int8_t>(random, "int8", -128);
    expect_round_trip<uint16_t>(random, "unsigned int16", 65535);
    expect_round_trip<int16_t>(random, "int16", -32768);
    expect_round_trip<uint32_t>(random, "unsigned int32", 4e9);
    expect_round_trip<int32_t>(random, "int32", -2e9);
    expect_round_trip<float>(random, "float", 1);
    expect_round_trip<double, float>(random, "double", 1);
}

TEST(MeVisLab, TheRangeLeavesOutVoxelsThatAreNotFinite) {
    const voxkiln::Geometry row{{4, 1, 1}, {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1}};
    const Output output = output_of<float>(row, {NAN, 2, INFINITY, -3});
    EXPECT_EQ(output.min, -3);
    EXPECT_EQ(output.max, 2);
}

TEST(MeVisLab, MatricesActOnColumnsInMlAndOnRowsInInventor) {
    const voxkiln::Matrix rows = Random(0).affine();
    const auto ml = to_ml<Matrix4>(rows), inventor = to_ml<Matrix4>(transposed(rows));
    const double point[4] = {3, -5, 7, 1};
    for (size_t i = 0; i < 3; ++i) {
        double by_columns = 0, by_rows = 0;
        for (size_t j = 0; j < 4; ++j) {
            by_columns += ml[i][j] * point[j];
            by_rows += point[j] * inventor[j][i];
        }
        EXPECT_NEAR(by_columns, times(rows.data(), {3, -5, 7})[i], EXACT);
        EXPECT_NEAR(by_rows, by_columns, EXACT);
    }
    EXPECT_EQ(from_ml(ml), rows);
    EXPECT_TRUE(refuses("last row", [&] { voxkiln::Transform(device(), from_ml(inventor)); }));
}

TEST(MeVisLab, AMarkerSeedsTheVoxelThatHoldsIt) {
    for (unsigned seed = 0; seed < SEEDS; ++seed) {
        Random random(seed);
        const Input input{{5, 6, 7, 1, 2, 1}, random.affine(), "float", {}};
        const auto marker = [&](const Point &voxel, double time) {
            const Point world = times(input.voxel_to_world.data(), voxel);
            return Marker{world[0], world[1], world[2], 0, time, 0};
        };
        const auto seeds =
            seeds_of({marker({1, 1, 1}, 0), marker({0.01, 3.99, 6.99}, 1)}, geometry_of(input), 1);
        ASSERT_EQ(seeds.size(), 1u);
        EXPECT_EQ((Vector6{seeds[0].index[0], seeds[0].index[1], seeds[0].index[2]}),
                  (Vector6{0, 3, 6}));
        for (const Point &outside : {Point{-0.01, 1, 1}, Point{1, 6.01, 1}, Point{1, 1, NAN}})
            EXPECT_TRUE(
                refuses("outside", [&] { seeds_of({marker(outside, 0)}, geometry_of(input)); }));
        EXPECT_TRUE(
            refuses("no marker", [&] { seeds_of({marker({1, 1, 1}, 1)}, geometry_of(input)); }));
    }
}

TEST(MeVisLab, BadImagesAreRefusedByName) {
    const auto refused = [](const char *cause, Vector6 extent, const char *type, int64_t time = 0) {
        return refuses(cause,
                       [&] { upload(device(), {extent, voxkiln::identity, type, {}}, time); });
    };
    EXPECT_TRUE(refused("3 along c", {4, 4, 4, 3, 1, 1}, "float"));
    EXPECT_TRUE(refused("2 along u", {4, 4, 4, 1, 1, 2}, "float"));
    EXPECT_TRUE(refused("time point 2", {4, 4, 4, 1, 2, 1}, "float", 2));
    EXPECT_TRUE(refused("time point -1", {4, 4, 4, 1, 2, 1}, "float", -1));
    EXPECT_TRUE(refused("empty", {4, 0, 4, 1, 1, 1}, "float"));
    EXPECT_TRUE(refused("int64", {4, 4, 4, 1, 1, 1}, "int64"));
    EXPECT_TRUE(refused("complexf", {4, 4, 4, 1, 1, 1}, "complexf"));
}

// The two grids differ, so a mistake of half a voxel would not cancel.
TEST(MeVisLab, ARegistrationFindsAKnownMotion) {
    Random random(1);
    const double c = std::cos(0.15), s = std::sin(0.15);
    const voxkiln::Matrix back{c, -s, 0, 2, s, c, 0, -1.5, 0, 0, 1, 1, 0, 0, 0, 1};
    const auto scene = [&](const Point &world, int64_t time) {
        return blobs(time ? times(back.data(), world) : world);
    };
    const voxkiln::Image fixed =
        upload(device(), scan<float>(random, "float", {36, 34, 32, 1, 1, 1}, scene));
    const voxkiln::Image moving =
        upload(device(), scan<int16_t>(random, "int16", {40, 42, 44, 1, 2, 1}, scene), 1);
    voxkiln::RegistrationOptions options;
    options.metric = VOXKILN_METRIC_SSD;
    voxkiln::Registration registration(fixed, options);
    registration.start(moving);
    registration.run();
    const voxkiln::Transform transform = registration.transform();

    const voxkiln::Matrix found = moving_to_fixed(transform);
    for (const Point &point : {Point{10, 0, 0}, Point{0, -10, 0}, Point{0, 0, 10}})
        EXPECT_LT(distance(times(found.data(), point), times(back.data(), point)), 0.05);
    for_each_voxel<float>(download<float>(transform.resample(moving, fixed.geometry())),
                          [](const Point &world, int64_t, double value) {
                              ASSERT_NEAR(value, blobs(world), 70);  // of 1000
                          });
}

TEST(MeVisLab, DisplacementsHoldTheWholeTransformInThreeChannels) {
    Random random(0);
    const voxkiln::Geometry grid = geometry_of({{4, 5, 6, 1, 1, 1}, random.affine(), "float", {}});
    std::vector<float> field(3 * voxkiln::voxel_count(grid));
    for (float &component : field) component = float(random.real(-2, 2));
    const voxkiln::Transform transform(device(), random.affine(), &grid, field.data());
    const Output output = displacements(transform, grid);
    ASSERT_EQ(output.extent, (Vector6{4, 5, 6, 3, 1, 1}));
    for_each_voxel<float>(output, [&](const Point &world, int64_t channel, double value) {
        ASSERT_NEAR(world[channel] + value, transform.map({world})[0][channel], ROUNDED);
    });
}

TEST(MeVisLab, AFillCoversTheMarkedBallAndNoOther) {
    Random random(2);
    const auto in_ball = [](const Point &world, double x) {
        return distance(world, {x, 0, 0}) < 6;
    };
    const auto scene = [&](const Point &world, int64_t time) {
        return time == 1 && (in_ball(world, -8) || in_ball(world, 8)) ? 200 : 10;
    };
    const voxkiln::Image image =
        upload(device(), scan<uint8_t>(random, "unsigned int8", {36, 34, 32, 1, 2, 1}, scene), 1);
    voxkiln::Segmentation fill(image);
    fill.start(seeds_of({{-8, 0, 0, 0, 0, 0}, {8, 0, 0, 0, 1, 0}}, image.geometry(), 1));
    fill.run();
    const Output mask = download<uint8_t>(fill.mask());
    for_each_voxel<uint8_t>(mask, [](const Point &world, int64_t, int inside) {
        // The front rounds off voxels that barely reach into the ball.
        const double depth = 6 - distance(world, {8, 0, 0});
        if (depth > 0 && depth < 0.25) return;
        ASSERT_EQ(inside, depth > 0);
    });
    EXPECT_NEAR(fill.report().volume, 905, 45);  // 4/3 π 6³
}
