// Takes random steps: `fuzz STEPS SEED`. None may crash, hang, or succeed with a result that is
// NaN.
#include "fuzz.hpp"

#include <unistd.h>

#include <iostream>
#include <map>

namespace {

const unsigned HANG_SECONDS = 120;

void take_steps(const voxkiln::Device &device) {
    Dice dice(argument(1, 1));
    std::vector<Step> steps = image_steps(device, dice);
    for (const Step &step : mri_steps(device, dice)) steps.push_back(step);
    std::map<std::string, std::array<long, 2>> outcomes;
    for (long taken = 0; taken < argument(0, 100000);) {
        const Step &step = steps[dice.below(steps.size())];
        doing = "step " + std::to_string(taken) + ", " + step.name;
        alarm(HANG_SECONDS);
        try {
            step.take();
            ++outcomes[step.name][0];
        } catch (const voxkiln::Error &error) {
            const voxkiln_status status = error.status();
            CHECK(status == VOXKILN_ERROR_ARGUMENT || status == VOXKILN_ERROR_STATE ||
                  status == VOXKILN_ERROR_CANCELLED || status == VOXKILN_ERROR_NO_RESULT);
            CHECK(*error.what());
            ++outcomes[step.name][1];
        } catch (Skipped) {
            continue;
        }
        ++taken;
    }
    for (const Step &step : steps) {
        const auto [passed, refused] = outcomes[doing = step.name];
        std::cout << step.name << ": " << passed << " passed, " << refused << " refused\n";
        CHECK(passed > 0);
    }
    steps.clear();
    CHECK(memory_usage(device).first == 0);
}

}  // namespace

TEST(fuzz) {
    voxkiln::DeviceOptions options;
    options.validate = 1;
    take_steps(voxkiln::Device(options));
}

// As a GPU, with a forbidden page beside each buffer.
TEST(fuzz_fenced) {
    loader().fence = Loader::EITHER, loader().poses_as_gpu = true;
    take_steps(voxkiln::Device());
}
