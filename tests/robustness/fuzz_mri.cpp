// Random steps with buffers, the NUFFT and reconstruction.
#include <algorithm>

#include "fuzz.hpp"

using namespace voxkiln;

namespace {

struct Plan {
    Nufft nufft;
    NufftOptions options;
    uint64_t coils = 0;  // of the maps

    uint64_t voxels() const { return options.size[0] * options.size[1] * options.size[2]; }
    uint64_t samples() const { return nufft.info().samples; }
};

struct World {
    const Device &device;
    Dice &dice;
    Pool<Plan> plans{};
    Pool<Reconstruction> reconstructions{};
    Buffer last_result{};

    // Of about this length, and sometimes what an earlier transform made.
    Buffer buffer(uint64_t floats) {
        if (last_result && last_result.values<float>().size() == floats)
            return std::move(last_result);
        std::vector<float> values(floats + dice.one_in(40));
        const double scale =
            dice.one_in(8) ? dice.among({1e-38, 1e-20, 1e12, 1e25}) : dice.or_wild(1);
        const double least = dice.among({-1.0, 0.0, 1.0});
        for (float &value : values) value = float(scale * dice.between(least, 1));
        return Buffer(device, values);
    }

    Buffer trajectory(const NufftOptions &options) {
        std::vector<float> points(options.components * dice.side(dice.one_in(8) ? 20000 : 600));
        const double reach = dice.or_wild(dice.among({0.5, 0.5, 0.6, 0.01, 0.0}));
        for (size_t i = 0; i < points.size(); ++i) {
            const size_t component = i % options.components;
            const double side = double(
                options.size[options.order ? options.components - 1 - component : component]);
            const double period = options.units == 0 ? side : options.units == 1 ? 1 : 6.2831;
            points[i] = float(period * reach * dice.between(-1, 1));
        }
        return Buffer(device, points);
    }

    void make_plan() {
        NufftOptions options;
        options.size[0] = dice.side(20), options.size[1] = dice.side(20);
        options.size[2] = dice.one_in(3) ? dice.side(10) : 1;
        options.components = options.size[2] == 1 && dice.one_in(2) ? 2 : 3;
        options.units = dice.choice(3), options.order = dice.choice(2),
        options.sign = dice.among({-1, 1});
        options.tolerance = dice.or_wild(dice.among({1e-3, 1e-3, 0.1, 1e-5}));
        Nufft::query_memory(options, dice.below(1000), uint32_t(dice.below(9)));
        CHECK(plans.add(dice, {Nufft(trajectory(options), options), options})
                  .nufft.info()
                  .predicted_error < 0.11);
    }

    void change_plan() {
        Plan &plan = plans.any(dice);
        const uint64_t coils = dice.among<uint64_t>({0, 1, 2, 4, 5});
        switch (dice.below(4)) {
            case 0:
                return plan.nufft.set_trajectory(trajectory(plan.options));
            case 1:
                return plan.nufft.set_weights(dice.one_in(2) ? buffer(plan.samples()) : Buffer());
            case 2:
                return plan.nufft.set_weights(checked(plan.nufft.compensate_density()));
        }
        plan.nufft.set_coil_maps(coils ? buffer(2 * coils * plan.voxels()) : Buffer());
        plan.coils = coils;
    }

    void transform() {
        Plan &plan = plans.any(dice);
        const uint64_t frames = dice.among<uint64_t>({1, 1, 1, 4, 5}), kind = dice.below(3);
        const uint64_t in_images = 2 * frames * plan.voxels();
        const uint64_t in_samples = 2 * frames * std::max<uint64_t>(plan.coils, 1) * plan.samples();
        const Buffer from = buffer(kind == 1 ? in_samples : in_images);
        Buffer to(device, static_cast<const float *>(nullptr), kind == 0 ? in_samples : in_images);
        (plan.nufft.*std::array{&Nufft::forward, &Nufft::adjoint, &Nufft::normal}[kind])(from, to);
        const uint64_t *size = plan.options.size;
        if (kind != 0)
            check_finite(
                to.magnitude(unit_grid({size[0], size[1], size[2] * frames})).voxels<float>());
        last_result = checked(std::move(to));
    }

    void make_reconstruction() {
        const Plan &plan = plans.any(dice);
        ReconstructionOptions options;
        options.solver = dice.choice(3), options.max_iterations = dice.among({0u, 1u, 5u, 5u});
        options.tolerance = dice.one_in(2) ? 0 : dice.or_wild(0.01);
        options.noise = dice.one_in(2) ? 0 : dice.or_wild(0.1),
        options.regularisation = dice.or_wild(1);
        const uint64_t coils = plan.coils ? plan.coils : 1 + dice.below(3);
        reconstructions.add(
            dice, Reconstruction(plan.nufft, buffer(2 * coils * plan.samples()), options));
    }

    void read_reconstruction() {
        const Reconstruction &reconstruction = reconstructions.any(dice);
        CHECK(std::isfinite(reconstruction.report().noise));
        last_result = checked(dice.one_in(3) ? reconstruction.coil_maps() : reconstruction.image());
    }

    static Buffer checked(Buffer buffer) {
        check_finite(buffer.values<float>());
        return buffer;
    }
};

}  // namespace

std::vector<Step> mri_steps(const Device &device, Dice &dice) {
    const std::shared_ptr<World> world(new World{device, dice});
    return {
        {"make_plan", [world] { world->make_plan(); }},
        {"change_plan", [world] { world->change_plan(); }},
        {"transform", [world] { world->transform(); }},
        {"make_reconstruction", [world] { world->make_reconstruction(); }},
        {"run_reconstruction",
         [world, &dice] { run_some(dice, world->reconstructions.any(dice)); }},
        {"read_reconstruction", [world] { world->read_reconstruction(); }},
    };
}
