// Each kind of job from start to end, at any size, for tests that disturb it and compare the bits.
#ifndef SCENES_HPP
#define SCENES_HPP

#include "support.hpp"

using Size = std::array<uint64_t, 3>;
using Bits = std::string;

// How a scene makes its calls. By default they are just made.
struct Caller {
    // Makes calls that may be made again, on the same handles, if they fail.
    std::function<void(const std::function<void()> &)> attempt = [](auto &calls) { calls(); };
    // Runs a job to its end. It may look at the result so far.
    using Run = std::function<void(const voxkiln::Progress &)>;
    std::function<void(const Run &, const std::function<void()> &look)> run =
        [](auto &job, auto &) { job({}); };
};

struct Scene {
    const char *name;
    Bits (*play)(const voxkiln::Device &, const Size &, const Caller &);

    Bits operator()(const voxkiln::Device &device, const Size &size, const Caller &how = {}) const {
        doing = name;
        return play(device, size, how);
    }
};

extern const std::vector<Scene> SCENES;
const Scene &scene(const std::string &name);

voxkiln::Geometry unit_grid(const Size &size);
// Waves of several lengths, moved by `shift` voxels along each axis.
std::vector<float> waves(const Size &size, double shift);

#endif
