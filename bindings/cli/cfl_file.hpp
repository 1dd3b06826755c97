// BART's arrays: a .hdr file of dimensions beside a .cfl file of complex floats.
#pragma once

#include <array>
#include <complex>
#include <string>
#include <vector>

#include "outputs.hpp"

// The first varies fastest. BART's are x, y, z, coils, and then what we call frames.
using Dimensions = std::array<size_t, 16>;
constexpr size_t COILS = 3, FRAMES = 4;

// Those given, and ones after them.
Dimensions dimensions_of(const std::vector<size_t> &given);
// Of those from `first` up to `end`.
size_t product(const Dimensions &dimensions, size_t first = 0, size_t end = Dimensions().size());
// As in "1 x 256 x 64".
std::string to_string(const Dimensions &dimensions);

struct ComplexArray {
    std::string name;
    Dimensions dimensions = dimensions_of({});
    std::vector<std::complex<float>> values;
};

// The name may have either ending, or none. The array is empty for an empty name.
ComplexArray read_cfl(const std::string &name);
bool names_cfl(const std::string &name);

// An array to be written. With an empty name, nothing is.
class CflOutput {
public:
    // Checks that the files can be made.
    CflOutput(Outputs &outputs, const std::string &name);
    explicit operator bool() const { return !stem_.empty(); }
    void write(const ComplexArray &array) const;

private:
    Outputs &outputs_;
    std::string stem_;
};
