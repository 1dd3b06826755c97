#include "cfl_file.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <numeric>
#include <sstream>

#include "session.hpp"

namespace fs = std::filesystem;

namespace {

std::string stem_of(const std::string &name) {
    return names_cfl(name) ? name.substr(0, name.size() - 4) : name;
}

// The numbers on the first line after "# Dimensions" that is neither blank nor a comment.
Dimensions read_header(const std::string &path) {
    std::ifstream file(path);
    if (!file) throw std::runtime_error(std::strerror(errno));
    bool announced = false;
    for (std::string line; std::getline(file, line);) {
        std::istringstream words(line.substr(0, line.find('#')));
        std::vector<size_t> sizes;
        double total = 1;
        for (long long size = 0; announced && !(words >> std::ws).eof();
             total *= static_cast<double>(size)) {
            if (!(words >> size) || size < 0)
                throw std::runtime_error("its dimensions are not whole numbers");
            sizes.push_back(static_cast<size_t>(size));
        }
        if (total == 0 || total > 1e15)
            throw std::runtime_error(total == 0 ? "a dimension is zero, so there are no values"
                                                : "its dimensions overflow");
        while (sizes.size() > Dimensions().size() && sizes.back() == 1) sizes.pop_back();
        if (sizes.size() > Dimensions().size())
            throw std::runtime_error("it has more than 16 dimensions");
        if (!sizes.empty()) return dimensions_of(sizes);
        announced = announced || line.find("Dimensions") != std::string::npos;
    }
    throw std::runtime_error(
        "it has no \"# Dimensions\" line with sizes after it, so it is truncated or not BART's");
}

void write_file(const std::string &path, const void *bytes, size_t count) {
    std::ofstream file(path, std::ios::binary);
    file.write(static_cast<const char *>(bytes), static_cast<std::streamsize>(count));
    file.close();
    if (!file) throw std::runtime_error(std::strerror(errno));
}

}  // namespace

Dimensions dimensions_of(const std::vector<size_t> &given) {
    Dimensions dimensions;
    std::fill(std::copy(given.begin(), given.end(), dimensions.begin()), dimensions.end(), 1);
    return dimensions;
}

size_t product(const Dimensions &dimensions, size_t first, size_t end) {
    return std::accumulate(dimensions.begin() + first, dimensions.begin() + end, size_t{1},
                           std::multiplies<>());
}

std::string to_string(const Dimensions &dimensions) {
    std::string text = std::to_string(dimensions[0]);
    for (size_t axis = 1; product(dimensions, axis) > 1; ++axis)
        text += " x " + std::to_string(dimensions[axis]);
    return text;
}

bool names_cfl(const std::string &name) {
    return fs::path(name).extension() == ".cfl" || fs::path(name).extension() == ".hdr";
}

ComplexArray read_cfl(const std::string &name) {
    if (name.empty()) return {};
    const std::string header = stem_of(name) + ".hdr", data = stem_of(name) + ".cfl";
    ComplexArray array{stem_of(name), about(header, [&] { return read_header(header); }), {}};
    about(data, [&] {
        std::ifstream file(data, std::ios::binary);
        if (!file) throw std::runtime_error(std::strerror(errno));
        const size_t bytes = product(array.dimensions) * sizeof(std::complex<float>);
        if (fs::file_size(data) != bytes) {
            throw std::runtime_error("it has " + std::to_string(fs::file_size(data)) +
                                     " bytes, but its header's " + to_string(array.dimensions) +
                                     " values need " + std::to_string(bytes) +
                                     "; one of the two is truncated, or they are not a pair");
        }
        array.values.resize(product(array.dimensions));
        if (!file.read(reinterpret_cast<char *>(array.values.data()),
                       static_cast<std::streamsize>(bytes)))
            throw std::runtime_error(std::strerror(errno));
    });
    return array;
}

CflOutput::CflOutput(Outputs &outputs, const std::string &name)
    : outputs_(outputs), stem_(stem_of(name)) {
    if (!*this) return;
    outputs.reserve(stem_ + ".cfl");
    outputs.reserve(stem_ + ".hdr");
}

void CflOutput::write(const ComplexArray &array) const {
    if (!*this) return;
    std::string header = "# Dimensions\n";
    for (const size_t size : array.dimensions) header += std::to_string(size) + " ";
    header.back() = '\n';
    const auto write = [&](const char *ending, const void *bytes, size_t count) {
        outputs_.write(stem_ + ending, [&](const auto &path) { write_file(path, bytes, count); });
    };
    write(".hdr", header.data(), header.size());
    write(".cfl", array.values.data(), array.values.size() * sizeof array.values[0]);
}
