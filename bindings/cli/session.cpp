#include "session.hpp"

#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <iostream>
#include <nlohmann/json.hpp>

namespace {

volatile std::sig_atomic_t interrupted = 0;

bool draws() { return isatty(STDERR_FILENO) != 0; }

double seconds_since(std::chrono::steady_clock::time_point start) {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

void print_json(const nlohmann::ordered_json &object) { std::cout << object.dump() << '\n'; }

}  // namespace

Session::Session(const Settings &settings) : settings_(settings) {
    // The run then ends in an exception, which removes the unfinished outputs.
    for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
        if (std::signal(signal, [](int) { interrupted = 1; }) == SIG_IGN)
            std::signal(signal, SIG_IGN);
    }
    // A closed pipe or a limit on a file's size then fails the write, and does not kill us.
    for (const int signal : {SIGPIPE, SIGXFSZ}) std::signal(signal, SIG_IGN);
    const auto log = [](void *, voxkiln_log_level, const char *message) {
        std::fprintf(stderr, "voxkiln: %s\n", message);
    };
    voxkiln::check(voxkiln_set_log_callback(
        log, nullptr, settings.verbose ? VOXKILN_LOG_DEBUG : VOXKILN_LOG_WARNING));
    device_ = std::async(std::launch::async, [selector = settings.device] {
        voxkiln::DeviceOptions options;
        options.selector = selector.c_str();
        return voxkiln::Device(options);
    });
}

const voxkiln::Device &Session::device() { return device_.get(); }

voxkiln::Progress Session::progress() const {
    return [](double fraction) {
        if (draws()) std::cerr << static_cast<int>(100 * fraction) << "%\r";
        if (interrupted) throw std::runtime_error("interrupted");
        return true;
    };
}

void Session::start_clock() {
    device();
    started_ = std::chrono::steady_clock::now();
}

void Session::stop_clock() {
    report("seconds", seconds_since(started_));
    if (draws()) std::cerr << "    \r";
}

void Session::report(const std::string &name, Value value) {
    report_.emplace_back(name, std::move(value));
}

void Session::list_devices() {
    const char *const kinds[] = {"discrete", "integrated", "other", "software"};
    auto list = nlohmann::ordered_json::array();
    device_.wait();
    started_ = std::chrono::steady_clock::now();
    for (const auto &info : voxkiln::devices()) {
        list.push_back({{"index", info.index},
                        {"name", info.name},
                        {"driver", info.driver},
                        {"kind", kinds[info.kind]},
                        {"memory", info.memory}});
        if (!settings_.json)
            std::cout << info.index << ": " << info.name << " [" << kinds[info.kind] << ", "
                      << info.driver << "]\n";
    }
    if (settings_.json)
        print_json({{"device", device().info().name},
                    {"seconds", seconds_since(started_)},
                    {"devices", list}});
}

void Session::finish() {
    if (interrupted) throw std::runtime_error("interrupted");
    outputs.commit([&] {
        print_report();
        if (!std::cout.flush()) throw std::runtime_error("standard output cannot be written");
    });
}

void Session::print_report() {
    if (report_.empty()) return;
    nlohmann::ordered_json object{{"device", device().info().name}};
    for (const auto &entry : report_)
        std::visit([&](const auto &value) { object[entry.first] = value; }, entry.second);
    if (settings_.json) return print_json(object);
    // The active set's history has thousands of numbers, which only a program would read.
    object.erase("active_counts");
    for (const auto &[name, value] : object.items()) {
        std::cout << name << ": ";
        if (value.is_number_float())
            std::cout << value.get<double>() << '\n';
        else
            std::cout << (value.is_string() ? value.get<std::string>() : value.dump()) << '\n';
    }
}
