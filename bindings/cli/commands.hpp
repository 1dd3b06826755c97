// What each subcommand is given. A path that is empty was not given.
#pragma once

#include <optional>
#include <string>
#include <vector>
#include <voxkiln.hpp>

class Session;

struct Resampling {
    voxkiln_interpolation interpolation = VOXKILN_INTERPOLATION_LINEAR;
    double outside = 0;
};

struct RegisterCommand {
    std::string fixed, moving, output, fixed_mask, moving_mask, initial, resampled, inverse,
        jacobian;
    voxkiln::RegistrationOptions options;
    Resampling resampling;
    void run(Session &session) const;
};

struct ApplyCommand {
    std::string transform, moving, reference, output;
    Resampling resampling;
    void run(Session &session) const;
};

struct MapCommand {
    std::string transform;
    std::vector<std::vector<double>> points;
    void run(Session &session) const;
};

struct SegmentCommand {
    std::string image, output, field, seed_mask, barrier, region, speed;
    std::vector<std::vector<int64_t>> seeds;
    double seed_radius = 0;
    voxkiln::SegmentationOptions options;
    void run(Session &session) const;
};

// What the MRI commands share.
struct Encoding {
    std::string trajectory, input, output, maps, weights;
    std::vector<int64_t> size;
    std::optional<voxkiln_units> units;
    voxkiln::NufftOptions options;
};

struct NufftCommand : Encoding {
    bool adjoint = false, normal = false;
    void run(Session &session) const;
};

struct DensityCommand : Encoding {
    void run(Session &session) const;
};

struct ReconCommand : Encoding {
    std::string saved_maps;
    std::vector<double> field_of_view;
    std::optional<size_t> frame;
    voxkiln::ReconstructionOptions solver;
    void run(Session &session) const;
};
