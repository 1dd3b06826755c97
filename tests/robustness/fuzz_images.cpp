// Random steps with images, transforms, registration and segmentation.
#include <algorithm>
#include <cstring>
#include <limits>

#include "fuzz.hpp"

using namespace voxkiln;

namespace {

// Calls `use` with a value of the voxel type.
template <class Use>
void with_type(voxkiln_type type, Use use) {
    const auto each = [&](auto... zeros) {
        ((type_of<decltype(zeros)>() == type ? use(zeros) : void()), ...);
    };
    each(uint8_t(), int8_t(), uint16_t(), int16_t(), uint32_t(), int32_t(), float(), double());
}

// Voxels in a host's memory, with the axes in any order and direction, and gaps between them.
template <class T>
struct View {
    std::vector<T> memory;
    int64_t strides[3], first = 0;

    View(Dice &dice, const uint64_t *size) {
        int64_t step = 1;
        for (uint64_t turn = 0, axis = dice.below(3), next = 1 + dice.below(2); turn < 3; ++turn) {
            step *= dice.one_in(4) ? 2 : 1;
            const bool backwards = dice.one_in(4);
            strides[axis] = (backwards ? -step : step) * int64_t(sizeof(T));
            first += backwards ? step * int64_t(size[axis] - 1) : 0;
            step *= int64_t(size[axis]);
            axis = (axis + next) % 3;
        }
        memory.resize(size_t(step));
    }
    T &at(size_t n, const uint64_t *size) {
        const uint64_t index[] = {n % size[0], n / size[0] % size[1], n / size[0] / size[1]};
        int64_t offset = first;
        for (int axis = 0; axis < 3; ++axis)
            offset += int64_t(index[axis]) * strides[axis] / int64_t(sizeof(T));
        return memory[size_t(offset)];
    }
};

struct Held {
    Image image;
    // Whether it is free of NaN, and of values so large that sums of them overflow.
    bool is_tame;
};

struct World {
    const Device &device;
    Dice &dice;
    Pool<Held> images{};
    Pool<Transform> transforms{};
    Pool<Registration> registrations{};
    Pool<std::pair<Segmentation, Geometry>> segmentations{};
    const Image none{};
    bool is_flat = false;

    Matrix matrix(double spread) {
        Matrix rows{1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1};
        if (dice.one_in(2)) return rows;
        for (size_t i = 0; i < 12; ++i)
            rows[i] += dice.between(-spread, spread) * (i % 4 == 3 ? 9 : 1);
        const size_t odd = dice.below(16);
        const double scale = dice.or_wild(1), stretch = dice.or_wild(dice.one_in(4) ? 3 : 1);
        for (size_t i = 0; i < 12; ++i) rows[i] *= scale * (i % 4 == odd % 4 ? stretch : 1);
        rows[odd] = dice.or_wild(rows[odd]);
        return rows;
    }

    Geometry grid() {
        // Most grids are large enough to register, and as flat as the last one.
        const uint64_t least = dice.one_in(3) ? 0 : 7;
        is_flat ^= dice.one_in(8);
        Geometry grid{
            {least + dice.side(30), least + dice.side(30), is_flat ? 1 : least + dice.side(14)},
            {}};
        std::memcpy(grid.index_to_world, matrix(0.15).data(), sizeof grid.index_to_world);
        return grid;
    }

    const Image &image() { return images.any(dice).image; }
    const Image &seldom() { return dice.one_in(8) ? image() : none; }

    // Reads it into any view, and keeps it.
    void keep(Image image, bool is_tame) {
        const Geometry grid = image.geometry();
        check_finite(grid.index_to_world);
        with_type(image.type(), [&](auto zero) {
            View<decltype(zero)> view(dice, grid.size);
            image.read(&view.at(0, grid.size), view.strides);
            if (is_tame) check_finite(view.memory);
        });
        if (dice.one_in(8)) images.add(dice, {std::move(image), false});
    }

    void keep(Transform transform) {
        check_finite(transform.matrix());
        if (transform.has_field()) check_finite(transform.field());
        transforms.add(dice, std::move(transform));
    }

    void upload() {
        const Geometry geometry = grid();
        const uint64_t *size = geometry.size;
        with_type(voxkiln_type(1 + dice.below(8)), [&](auto zero) {
            using T = decltype(zero);
            View<T> view(dice, size);
            const auto values = waves({size[0], size[1], size[2]}, dice.between(-2, 2));
            const double gain = std::is_integral_v<T> ? 0.5 : dice.or_wild(1),
                         cut = dice.between(60, 120);
            const bool is_mask = dice.one_in(4),
                       has_holes = !std::is_integral_v<T> && dice.one_in(6);
            for (size_t n = 0; n < values.size(); ++n) {
                const double value =
                    is_mask ? values[n] > cut : gain * std::clamp(values[n], 0.f, 250.f);
                view.at(n, size) =
                    T(has_holes && dice.one_in(9) ? dice.among<double>({NAN, INFINITY}) : value);
            }
            Image made(device, geometry, &view.at(0, size), view.strides);
            if constexpr (!std::is_same_v<T, double>) {
                const std::vector<T> back = made.voxels<T>();
                for (size_t n = 0; n < back.size(); ++n)
                    CHECK(!std::memcmp(&back[n], &view.at(n, size), sizeof(T)));
            }
            images.add(dice, {std::move(made), !has_holes && std::abs(gain) < 1e31});
        });
    }

    void make_transform() {
        const Geometry nodes = grid();
        std::vector<float> field(3 * voxel_count(nodes));
        const double reach = dice.or_wild(dice.among({0.2, 3.0}));
        for (float &value : field) value = float(reach * dice.between(-1, 1));
        keep(dice.one_in(2) ? Transform(device, matrix(0.2))
                            : Transform(device, matrix(0.2), &nodes, field.data()));
    }

    void map_points() {
        std::vector<Point> points(dice.below(70));
        for (Point &point : points) point = {dice.between(-9, 40), dice.between(-9, 40), 0};
        if (!points.empty()) points[0][2] = dice.or_wild(1);
        for (const Point &point : transforms.any(dice).map(points)) check_finite(point);
    }

    void resample() {
        const Held &moving = images.any(dice);
        const double outside = dice.or_wild(1);
        const bool is_tame = moving.is_tame && std::abs(outside) < 1e38;
        keep(transforms.any(dice).resample(moving.image, grid(), dice.choice(4), outside), is_tame);
    }

    void invert() {
        voxkiln_residual residual;
        keep(transforms.any(dice).inverse(grid(), &residual));
        check_finite(std::array{residual.mean, residual.max});
    }

    void compose() {
        const Transform &first = transforms.any(dice), &second = transforms.any(dice);
        const Geometry nodes = grid();
        keep(first.then(second, dice.one_in(8) ? nullptr : &nodes));
    }

    void make_registration() {
        RegistrationOptions options;
        options.model = dice.choice(3), options.metric = dice.choice(4),
        options.preset = dice.choice(2);
        if (dice.one_in(6)) {
            options.deformation = VOXKILN_DEFORMATION_GRADIENT_FLOW;
            options.model = VOXKILN_MODEL_DEFORMABLE, options.metric = VOXKILN_METRIC_DEFAULT;
        }
        options.smoothness = dice.or_wild(dice.among({0.01, 1.0, 1.0, 100.0})),
        options.search = !dice.one_in(3);
        const Image &fixed = image();
        Registration &made = registrations.add(dice, Registration(fixed, options, seldom()));
        if (dice.one_in(2)) made.start(fixed);
    }

    void start_registration() {
        const Matrix initial = matrix(0.1);
        registrations.any(dice).start(image(), seldom(), dice.one_in(2) ? &initial : nullptr);
    }

    void read_registration() {
        const Registration &registration = registrations.any(dice);
        const auto [before, after, overlap, jacobian, iterations, converged] =
            registration.report();
        check_finite(std::array{before, after, overlap, jacobian});
        keep(registration.transform());
    }

    void start_segmentation() {
        auto &[segmentation, geometry] = segmentations.any(dice);
        std::vector<voxkiln_seed> seeds(dice.one_in(20) ? 0 : 1 + dice.below(3));
        for (voxkiln_seed &seed : seeds) {
            for (int axis = 0; axis < 3; ++axis)
                seed.index[axis] = dice.choice(int32_t(geometry.size[axis]));
            seed.radius = dice.one_in(2) ? 0 : dice.or_wild(dice.between(0, 5));
        }
        SegmentationOptions options;
        options.front = dice.choice(2), options.speed = dice.choice(4);
        if (options.speed == VOXKILN_SPEED_WINDOW)
            options.window[0] = dice.or_wild(dice.between(0, 60)),
            options.window[1] = dice.or_wild(200);
        if (options.speed == VOXKILN_SPEED_EDGES) options.edge_threshold = dice.or_wild(20);
        if (options.speed == VOXKILN_SPEED_IMAGE) options.speed_image = image().get();
        for (double *length :
             {&options.smoothing, &options.surface_smoothness, &options.leak_radius})
            *length = dice.one_in(4) ? dice.or_wild(dice.between(0, 2)) : 0;
        options.seed_mask = seldom().get(), options.barrier = seldom().get(),
        options.region = seldom().get();
        segmentation.start(seeds, options);
        if (dice.one_in(2)) run_some(dice, segmentation);
    }

    void read_segmentation() {
        auto &[segmentation, geometry] = segmentations.any(dice);
        const voxkiln_segmentation_report report = segmentation.report();
        const std::vector<uint8_t> mask = segmentation.mask().voxels<uint8_t>();
        CHECK(uint64_t(std::count(mask.begin(), mask.end(), 1)) == report.voxels);
        CHECK(std::isfinite(report.volume) && report.window[0] <= report.window[1]);
        CHECK(segmentation.history().size() == report.steps);
        CHECK(segmentation.failed_seeds().size() == report.failed_seeds);
        voxkiln_box part = segmentation.take_changes();
        for (int axis = 0; axis < 3 && dice.one_in(2); ++axis)
            part.size[axis] = dice.side(geometry.size[axis]);
        keep(segmentation.field(dice.one_in(2) ? &part : nullptr), true);
    }
};

}  // namespace

std::vector<Step> image_steps(const Device &device, Dice &dice) {
    const std::shared_ptr<World> world(new World{device, dice});
    return {
        {"upload", [world] { world->upload(); }},
        {"make_transform", [world] { world->make_transform(); }},
        {"map_points", [world] { world->map_points(); }},
        {"resample", [world] { world->resample(); }},
        {"jacobian",
         [world] {
             world->keep(world->transforms.any(world->dice).jacobian(world->grid()), true);
         }},
        {"invert", [world] { world->invert(); }},
        {"compose", [world] { world->compose(); }},
        {"make_registration", [world] { world->make_registration(); }},
        {"start_registration", [world] { world->start_registration(); }},
        {"run_registration", [world, &dice] { run_some(dice, world->registrations.any(dice)); }},
        {"read_registration", [world] { world->read_registration(); }},
        {"make_segmentation",
         [world, &dice] {
             const Image &image = world->image();
             world->segmentations.add(dice, {Segmentation(image), image.geometry()});
             if (dice.one_in(2)) world->start_segmentation();
         }},
        {"start_segmentation", [world] { world->start_segmentation(); }},
        {"run_segmentation",
         [world, &dice] { run_some(dice, world->segmentations.any(dice).first); }},
        {"read_segmentation", [world] { world->read_segmentation(); }},
        {"reset_segmentation",
         [world, &dice] {
             if (dice.one_in(4)) world->segmentations.any(dice).first.reset();
         }},
    };
}
