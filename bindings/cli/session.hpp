// What every subcommand needs: the device, progress, the clock, the report and its output files.
#pragma once

#include <chrono>
#include <future>
#include <string>
#include <variant>
#include <vector>
#include <voxkiln.hpp>

#include "outputs.hpp"

class Session {
public:
    struct Settings {
        std::string device;
        bool json = false, verbose = false;
    };
    using Value = std::variant<bool, uint64_t, double, std::vector<uint32_t>, std::vector<double>,
                               std::vector<std::vector<double>>>;

    explicit Session(const Settings &settings);

    // The device opens in the background, while files are read. This waits for it.
    const voxkiln::Device &device();
    // Draws on a terminal, and cancels on an interrupt.
    voxkiln::Progress progress() const;
    // The report's seconds run between these two.
    void start_clock();
    void stop_clock();
    void report(const std::string &name, Value value);
    void list_devices();
    // Moves the outputs into place, and prints the report.
    void finish();

    Outputs outputs;

private:
    void print_report();

    Settings settings_;
    std::shared_future<voxkiln::Device> device_;
    std::chrono::steady_clock::time_point started_;
    std::vector<std::pair<std::string, Value>> report_;
};

// Runs `step`, and puts `subject` before the message of anything that it throws.
template <class Step>
auto about(const std::string &subject, Step step) -> decltype(step()) {
    try {
        return step();
    } catch (const std::exception &error) {
        throw std::runtime_error(subject + ": " + error.what());
    }
}
