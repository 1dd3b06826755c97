// Runs one task of the benchmark through the C API, as driver.py does through Python.
//
// Its argument is the task's folder (see task.py). It answers each line of standard input with one
// of names and numbers: `open` opens the device, `run` runs the job and tells each phase's seconds,
// and `save` writes the last results as NAME.out.
#include <algorithm>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <iterator>
#include <map>
#include <optional>
#include <sstream>
#include <string>
#include <voxkiln.hpp>

namespace {

using namespace voxkiln;
namespace fs = std::filesystem;

// Like NumPy's new arrays, its memory starts untouched.
struct Bytes {
    explicit Bytes(size_t count = 0) : data(new char[count]), size(count) {}
    template <class T>
    T *as() const {
        return reinterpret_cast<T *>(data.get());
    }
    std::unique_ptr<char[]> data;
    size_t size;
};

class Driver {
public:
    explicit Driver(const fs::path &folder) : folder_(folder) {
        std::ifstream file(folder / "settings");
        if (!file) throw std::runtime_error(folder.string() + " holds no task");
        for (std::string name, line; file >> name && std::getline(file, line);) {
            std::istringstream words(line);
            settings_[name].assign(std::istream_iterator<std::string>(words), {});
        }
        for (const auto &entry : fs::directory_iterator(folder)) {
            if (entry.path().extension() != ".raw") continue;
            const Bytes &bytes = arrays_[entry.path().stem()] = Bytes(entry.file_size());
            if (!std::ifstream(entry.path(), std::ios::binary).read(bytes.data.get(), bytes.size))
                throw std::runtime_error(entry.path().string() + " cannot be read");
        }
    }

    void obey(const std::string &order) {
        if (order == "run") results_.clear();
        lap_ = std::chrono::steady_clock::now();
        if (order == "open") {
            device_.emplace();
            lap("open");
        } else if (order == "run") {
            (this->*JOBS.at(word("kind")))();
            uint64_t current = 0, peak = 0;
            check(voxkiln_device_take_memory_usage(device_->get(), &current, &peak));
            answer_ << "device_bytes " << peak;
        } else if (order == "save") {
            for (const auto &[name, bytes] : results_) {
                std::ofstream file(folder_ / (name + ".out"), std::ios::binary);
                if (!file.write(bytes.data.get(), bytes.size).flush())
                    throw std::runtime_error(name + ".out cannot be written");
            }
        } else {
            throw std::runtime_error("the order " + order + " is not open, run or save");
        }
        std::cout << answer_.str() << std::endl;
        answer_.str("");
    }

private:
    void registration() {
        RegistrationOptions options;
        if (word("transform") == "deformable") options.model = VOXKILN_MODEL_DEFORMABLE;
        if (word("preset") == "inter-subject") options.preset = VOXKILN_PRESET_INTER_SUBJECT;
        const Image fixed = image("fixed"), moving = image("moving");
        lap("upload");
        Registration registration(fixed, options);
        registration.start(moving);
        registration.run();
        const Transform transform = registration.transform();
        lap("compute");
        *result<Matrix>("matrix", 1) = transform.matrix();
        if (transform.has_field()) {
            const Geometry grid = transform.field_grid();
            std::copy_n(grid.index_to_world, 16,
                        std::copy_n(grid.size, 3, result<double>("grid", 19)));
            const size_t floats = 3 * voxel_count(grid);
            check(voxkiln_transform_read_field(transform.get(), result<float>("field", floats),
                                               floats));
        }
        lap("download");
    }

    // A click keeps the first run's volume, and reads only the box around the mask.
    void segmentation() {
        SegmentationOptions options;
        if (word("method") == "level-set") options.front = VOXKILN_FRONT_LEVEL_SET;
        options.speed = VOXKILN_SPEED_WINDOW;
        for (size_t end : {0, 1}) options.window[end] = number("window", end);
        options.smoothing = number("smoothing");
        options.leak_radius = number("leak_radius");
        voxkiln_seed seed{};
        for (size_t axis : {0, 1, 2}) seed.index[axis] = static_cast<int64_t>(number("seed", axis));
        const bool is_click = number("click") != 0;
        std::optional<Segmentation> fresh;
        auto &segmentation = is_click ? clicked_ : fresh;
        if (!segmentation) segmentation.emplace(image("volume"));
        lap("upload");
        segmentation->start({seed}, options);
        segmentation->run();
        const voxkiln_box box = is_click ? segmentation->report().bounds : voxkiln_box{};
        const Image mask = segmentation->mask(is_click ? &box : nullptr);
        lap("compute");
        mask.read(result<uint8_t>("mask", voxel_count(mask.geometry())));
        lap("download");
    }

    // Every run makes a plan, and uses the first run's, as a host would keep one.
    void nufft() {
        const Buffer points = buffer("points"), images = buffer("images"),
                     samples = buffer("samples");
        const float *zeros = nullptr;
        Buffer forward(*device_, zeros, floats("samples")),
            adjoint(*device_, zeros, floats("images"));
        lap("upload");
        Nufft made = plan(points);
        if (!plan_) plan_ = std::move(made);
        lap("plan");
        plan_.forward(images, forward);
        lap("forward");
        plan_.adjoint(samples, adjoint);
        lap("adjoint");
        forward.read(result<float>("forward", floats("samples")), floats("samples"));
        adjoint.read(result<float>("adjoint", floats("images")), floats("images"));
        lap("download");
    }

    void reconstruction() {
        ReconstructionOptions options;
        options.solver = word("method") == "tv" ? VOXKILN_SOLVER_TV : VOXKILN_SOLVER_CG;
        options.max_iterations = static_cast<uint32_t>(number("iterations"));
        options.tolerance = number("stop");
        const Buffer points = buffer("points"), samples = buffer("samples");
        const Buffer maps = buffer("maps"), weights = buffer("weights");
        lap("upload");
        Nufft nufft = plan(points);
        if (maps) nufft.set_coil_maps(maps);
        if (weights) nufft.set_weights(weights);
        Reconstruction reconstruction(nufft, samples, options);
        reconstruction.run();
        const Buffer image = reconstruction.image();
        lap("compute");
        uint64_t count = 0;
        check(voxkiln_buffer_get_count(image.get(), &count));
        image.read(result<float>("image", count), count);
        lap("download");
    }

    Nufft plan(const Buffer &points) const {
        NufftOptions options;
        const size_t axes = settings_.at("shape").size();
        for (size_t axis = 0; axis < 3; ++axis)
            options.size[axis] =
                axis < axes ? static_cast<uint64_t>(number("shape", axes - 1 - axis)) : 1;
        options.components = static_cast<uint32_t>(axes);
        options.order = VOXKILN_ORDER_ZYX;
        options.tolerance = number("tolerance");
        return Nufft(points, options);
    }

    Image image(const std::string &name) const {
        static const std::map<std::string, voxkiln_type> types{
            {"uint8", VOXKILN_UINT8}, {"int16", VOXKILN_INT16},     {"uint16", VOXKILN_UINT16},
            {"int32", VOXKILN_INT32}, {"float32", VOXKILN_FLOAT32}, {"float64", VOXKILN_FLOAT64}};
        Geometry grid;
        for (size_t i = 0; i < 3; ++i)
            grid.size[i] = static_cast<uint64_t>(number(name + "_grid", i));
        for (size_t i = 0; i < 16; ++i) grid.index_to_world[i] = number(name + "_grid", 3 + i);
        return Image(*device_, grid, types.at(word(name + "_type")), arrays_.at(name).data.get());
    }

    // It is empty if the task has no such array.
    Buffer buffer(const std::string &name) const {
        if (arrays_.count(name) == 0) return {};
        return Buffer(*device_, arrays_.at(name).as<float>(), floats(name));
    }

    size_t floats(const std::string &name) const { return arrays_.at(name).size / sizeof(float); }
    const std::string &word(const std::string &name) const { return settings_.at(name).at(0); }
    double number(const std::string &name, size_t index = 0) const {
        return std::stod(settings_.at(name).at(index));
    }

    template <class T>
    T *result(const std::string &name, size_t count) {
        return (results_[name] = Bytes(count * sizeof(T))).template as<T>();
    }

    void lap(const char *phase) {
        const auto now = std::chrono::steady_clock::now();
        answer_ << phase << ' ' << std::chrono::duration<double>(now - lap_).count() << ' ';
        lap_ = now;
    }

    static inline const std::map<std::string, void (Driver::*)()> JOBS{
        {"registration", &Driver::registration},
        {"segmentation", &Driver::segmentation},
        {"nufft", &Driver::nufft},
        {"reconstruction", &Driver::reconstruction}};

    fs::path folder_;
    std::map<std::string, std::vector<std::string>> settings_;
    std::map<std::string, Bytes> arrays_, results_;
    std::optional<Device> device_;
    std::optional<Segmentation> clicked_;
    Nufft plan_;
    std::chrono::steady_clock::time_point lap_;
    std::ostringstream answer_;
};

}  // namespace

int main(int argc, char **argv) {
    try {
        if (argc != 2) throw std::runtime_error("give the folder of one task");
        Driver driver(argv[1]);
        std::cout << std::endl;
        for (std::string order; std::getline(std::cin, order);) driver.obey(order);
        return 0;
    } catch (const std::exception &error) {
        std::cerr << "voxkiln-driver: " << error.what() << '\n';
        return 1;
    }
}
