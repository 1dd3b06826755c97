// The command line.
#include <CLI/CLI.hpp>
#include <iostream>

#include "commands.hpp"
#include "session.hpp"

namespace {

constexpr int FAILED = 1, MISUSED = 2;

// An option whose value is one of a few words.
template <class Target>
CLI::Option *add_choice(CLI::App &app, const std::string &name, Target &target,
                        const std::string &help,
                        const std::vector<std::pair<std::string, int32_t>> &choices) {
    std::vector<std::string> words;
    for (const auto &choice : choices) words.push_back(choice.first);
    const auto set = [&target, choices](const std::string &word) {
        for (const auto &choice : choices) {
            if (choice.first == word) target = choice.second;
        }
    };
    return app.add_option_function<std::string>(name, set, help)->check(CLI::IsMember(words));
}

// An option whose value is 2 or 3 numbers with commas between them. It may be given many times.
template <class T>
CLI::Option *add_tuple(CLI::App &app, const std::string &name, const std::string &form,
                       const std::string &help, const std::function<void(std::vector<T>)> &take,
                       size_t most = 3) {
    const auto parse = [=](const std::vector<std::string> &values) {
        for (const auto &value : values) {
            const auto parts = CLI::detail::split(value, ',');
            std::vector<T> numbers(parts.size());
            bool valid = parts.size() >= 2 && parts.size() <= most;
            for (size_t i = 0; i < parts.size(); ++i) {
                // By way of double, because CLI11 reads the integer 010 as octal.
                double number = 0;
                valid =
                    valid && CLI::detail::lexical_cast(CLI::detail::trim_copy(parts[i]), number);
                valid = valid && (std::is_floating_point_v<T> ||
                                  (std::abs(number) < 1e15 && number == std::floor(number)));
                if (valid) numbers[i] = static_cast<T>(number);
            }
            if (!valid) throw CLI::ValidationError(name, value + " is not of the form " + form);
            take(numbers);
        }
    };
    return app.add_option_function<std::vector<std::string>>(name, parse, help)
        ->type_name(form)
        ->allow_extra_args(false);
}

void add_resampling(CLI::App &app, Resampling &resampling) {
    add_choice(app, "--interpolation", resampling.interpolation,
               "Default: linear. Use label for label maps",
               {{"linear", VOXKILN_INTERPOLATION_LINEAR},
                {"nearest", VOXKILN_INTERPOLATION_NEAREST},
                {"cubic", VOXKILN_INTERPOLATION_CUBIC},
                {"label", VOXKILN_INTERPOLATION_LABEL}});
    app.add_option("--outside", resampling.outside,
                   "The value outside the moving image. Default: 0");
}

void describe(CLI::App &app, RegisterCommand &command) {
    auto &options = command.options;
    app.add_option("FIXED", command.fixed, "An image file or a DICOM folder")->required();
    app.add_option("MOVING", command.moving, "Likewise")->required();
    app.add_option("-o,--output", command.output,
                   "The transform from fixed to moving points (.h5, .tfm)")
        ->required();
    auto *model = add_choice(app, "--transform", options.model,
                             "Default: rigid, or deformable with --method or --preset",
                             {{"rigid", VOXKILN_MODEL_RIGID},
                              {"affine", VOXKILN_MODEL_AFFINE},
                              {"deformable", VOXKILN_MODEL_DEFORMABLE}});
    add_choice(
        app, "--metric", options.metric, "Default: lncc, which suits any two contrasts",
        {{"ssd", VOXKILN_METRIC_SSD}, {"lncc", VOXKILN_METRIC_LNCC}, {"mi", VOXKILN_METRIC_MI}});
    auto *method =
        add_choice(app, "--method", options.deformation, "How a field is found. Default: elastic",
                   {{"elastic", VOXKILN_DEFORMATION_ELASTIC},
                    {"gradient-flow", VOXKILN_DEFORMATION_GRADIENT_FLOW}});
    auto *preset = add_choice(app, "--preset", options.preset, "Default: same-subject",
                              {{"same-subject", VOXKILN_PRESET_SAME_SUBJECT},
                               {"inter-subject", VOXKILN_PRESET_INTER_SUBJECT}});
    app.add_option("--smoothness", options.smoothness,
                   "Multiplies the field's stiffness. Default: 1");
    app.add_option("--fixed-mask", command.fixed_mask, "Only voxels where this is not zero count");
    app.add_option("--moving-mask", command.moving_mask, "Likewise");
    app.add_option("--initial", command.initial, "A linear transform to start from");
    app.add_flag_callback(
        "--no-search", [&] { options.search = 0; }, "Try no other start than the given one");
    app.add_option("--resampled", command.resampled, "Write the moving image on the fixed grid");
    add_resampling(app, command.resampling);
    app.add_option("--inverse", command.inverse, "Write the inverse transform");
    app.add_option("--jacobian", command.jacobian,
                   "Write the Jacobian determinant on the fixed grid");
    app.callback([=, &options] {
        if (!*model && (*method || *preset)) options.model = VOXKILN_MODEL_DEFORMABLE;
    });
}

void describe(CLI::App &app, ApplyCommand &command) {
    app.add_option("TRANSFORM", command.transform, "From fixed to moving points")->required();
    app.add_option("MOVING", command.moving, "The image to resample")->required();
    app.add_option("--reference", command.reference, "The image whose grid the result takes")
        ->required();
    app.add_option("-o,--output", command.output, "The resampled image")->required();
    add_resampling(app, command.resampling);
}

void describe(CLI::App &app, MapCommand &command) {
    app.add_option("TRANSFORM", command.transform, "From fixed to moving points")->required();
    add_tuple<double>(app, "--point", "X,Y[,Z]", "In LPS; may be repeated", [&](auto point) {
        command.points.push_back(point);
    })->required();
}

void describe(CLI::App &app, SegmentCommand &command) {
    auto &options = command.options;
    app.add_option("IMAGE", command.image, "An image file or a DICOM folder")->required();
    app.add_option("-o,--output", command.output, "The mask: 1 inside, 0 outside")->required();
    add_tuple<int64_t>(app, "--seed", "I,J[,K]", "A voxel index, from zero; may be repeated",
                       [&](auto seed) { command.seeds.push_back(seed); });
    app.add_option("--seed-radius", command.seed_radius,
                   "Make each seed a sphere of this radius, in mm");
    app.add_option("--seed-mask", command.seed_mask, "Also start wherever this is not zero");
    const auto set_window = [&](std::vector<double> ends) {
        std::copy(ends.begin(), ends.end(), options.window);
    };
    auto *window = add_tuple<double>(
        app, "--window", "LOW,HIGH",
        "Grow in these intensities. Default: estimated around the seeds", set_window, 2);
    auto *edges = app.add_option("--edge-threshold", options.edge_threshold,
                                 "Or grow where the gradient per mm is below this")
                      ->excludes(window);
    auto *speed = app.add_option("--speed", command.speed,
                                 "Or grow where this image, from -1 to 1, is positive")
                      ->excludes(window, edges);
    add_choice(app, "--method", options.front, "Default: fill",
               {{"fill", VOXKILN_FRONT_FILL}, {"level-set", VOXKILN_FRONT_LEVEL_SET}});
    app.add_option("--leak-radius", options.leak_radius,
                   "Cross no bridge with a smaller radius, in mm");
    app.add_option("--smoothing", options.smoothing,
                   "Smooth the image by a Gaussian of this deviation, in mm");
    app.add_option("--surface-smoothness", options.surface_smoothness,
                   "The radius of curvature that stops the front, in mm");
    app.add_option("--barrier", command.barrier, "Never enter where this is not zero");
    app.add_option("--region", command.region, "Never leave where this is not zero");
    app.add_option("--field", command.field, "Write the field whose zero level is the surface");
    app.callback([=, &options] {
        if (*window) options.speed = VOXKILN_SPEED_WINDOW;
        if (*edges) options.speed = VOXKILN_SPEED_EDGES;
        if (*speed) options.speed = VOXKILN_SPEED_IMAGE;
    });
}

void add_encoding(CLI::App &app, Encoding &encoding, const std::string &output) {
    app.add_option("-o,--output", encoding.output, output)->required();
    add_tuple<int64_t>(app, "--size", "X,Y[,Z]", "The image's size",
                       [&](auto size) { encoding.size = size; });
    app.add_option("--tolerance", encoding.options.tolerance,
                   "The NUFFT's relative error. Default: 1e-3");
    add_choice(app, "--units", encoding.units, "Of the trajectory. Default: cycles-per-fov",
               {{"cycles-per-fov", VOXKILN_UNITS_CYCLES_PER_FOV},
                {"cycles-per-pixel", VOXKILN_UNITS_CYCLES_PER_PIXEL},
                {"radians", VOXKILN_UNITS_RADIANS}});
    add_choice(app, "--order", encoding.options.order, "Of a sample's components. Default: xyz",
               {{"xyz", VOXKILN_ORDER_XYZ}, {"zyx", VOXKILN_ORDER_ZYX}});
    app.add_option("--sign", encoding.options.sign,
                   "Of the forward transform's exponent. Default: -1");
}

void describe(CLI::App &app, NufftCommand &command) {
    app.add_option("TRAJ", command.trajectory, "A BART pair: 3 x samples x spokes")->required();
    app.add_option("IN", command.input, "A BART pair: images, or k-space for --adjoint")
        ->required();
    add_encoding(app, command, "A BART pair");
    auto *adjoint =
        app.add_flag("--adjoint", command.adjoint, "From k-space to images")->needs("--size");
    app.add_flag("--normal", command.normal, "Forward and then adjoint")->excludes(adjoint);
    app.add_option("--maps", command.maps, "Coil maps: X x Y x Z x coils");
    app.add_option("--weights", command.weights, "A real factor for each sample");
}

void describe(CLI::App &app, DensityCommand &command) {
    app.add_option("TRAJ", command.trajectory, "A BART pair: 3 x samples x spokes")->required();
    add_encoding(app, command, "A BART pair");
    app.get_option("--size")->required();
}

void describe(CLI::App &app, ReconCommand &command) {
    app.add_option("TRAJ", command.trajectory,
                   "A BART pair: 3 x samples x spokes; or an ISMRMRD file alone")
        ->required();
    auto *kspace =
        app.add_option("KSPACE", command.input, "A BART pair: 1 x samples x spokes x coils");
    add_encoding(app, command, "A BART pair, or a magnitude image if the name has such an ending");
    kspace->needs("--size");
    add_choice(app, "--method", command.solver.solver, "Default: cg",
               {{"gridding", VOXKILN_SOLVER_GRIDDING},
                {"cg", VOXKILN_SOLVER_CG},
                {"tv", VOXKILN_SOLVER_TV}});
    app.add_option("--iterations", command.solver.max_iterations,
                   "Default: cg stops before it fits noise, or at 30; tv on converging, or at 200")
        ->check(CLI::PositiveNumber);
    app.add_option("--stop", command.solver.tolerance, "The solver's tolerance");
    app.add_option("--noise", command.solver.noise,
                   "For tv, the noise's deviation in a sample. Default: estimated");
    app.add_option("--regularisation", command.solver.regularisation,
                   "For tv, more than 1 smooths more");
    app.add_option("--maps", command.maps, "Coil maps: X x Y x Z x coils. Default: estimated");
    app.add_option("--save-maps", command.saved_maps, "Write the coil maps in use");
    app.add_option("--weights", command.weights,
                   "Of the misfit. Default: the root of the density compensation");
    add_tuple<double>(app, "--fov", "X,Y[,Z]", "The field of view in mm, for an image file",
                      [&](auto sides) { command.field_of_view = sides; });
    app.add_option("--frame", command.frame,
                   "Which image of an ISMRMRD file that has several, from zero");
}

struct DevicesCommand {
    void run(Session &session) const { session.list_devices(); }
};

void describe(CLI::App &, DevicesCommand &) {}

int run(int argc, char **argv) {
    CLI::App app(
        "Registration, segmentation and MRI reconstruction on any vendor's GPU.\n"
        "Voxkiln is research software, not a certified medical device.",
        "voxkiln");
    app.set_version_flag("--version", voxkiln_version());
    app.require_subcommand(1);
    Session::Settings settings;
    std::function<void(Session &)> chosen;
    const auto add_common = [&](CLI::App &to) {
        to.add_flag("--json", settings.json, "Print the report as one JSON object");
        to.add_option("--device", settings.device,
                      "An index or part of a name. Default: VOXKILN_DEVICE, or the best");
        to.add_flag("-v,--verbose", settings.verbose, "Log plans and levels to standard error");
    };
    const auto add = [&](const char *name, const char *help, auto blank) {
        const auto command = std::make_shared<decltype(blank)>(blank);
        CLI::App &subcommand = *app.add_subcommand(name, help);
        describe(subcommand, *command);
        add_common(subcommand);
        subcommand.preparse_callback([&chosen, command](size_t) {
            chosen = [command](Session &session) { command->run(session); };
        });
    };
    add_common(app);
    add("devices", "List the devices, best first", DevicesCommand{});
    add("register", "Find the transform from FIXED to MOVING", RegisterCommand{});
    add("apply", "Resample an image through a saved transform", ApplyCommand{});
    add("map", "Map points through a saved transform", MapCommand{});
    add("segment", "Grow a region from seeds", SegmentCommand{});
    add("nufft", "The non-uniform FFT", NufftCommand{});
    add("density", "A trajectory's density compensation", DensityCommand{});
    add("recon", "Reconstruct an image from non-Cartesian k-space", ReconCommand{});
    try {
        app.parse(argc, argv);
    } catch (const CLI::ParseError &error) {
        return app.exit(error) == 0 ? 0 : MISUSED;
    }
    Session session(settings);
    chosen(session);
    session.finish();
    return 0;
}

}  // namespace

int main(int argc, char **argv) {
    try {
        return run(argc, argv);
    } catch (const std::exception &error) {
        std::cerr << "voxkiln: " << error.what() << '\n';
        return FAILED;
    }
}
