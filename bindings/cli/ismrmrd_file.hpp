// Raw data in ISMRMRD's format, through libismrmrd.
#pragma once

#include <optional>
#include <voxkiln.hpp>

#include "cfl_file.hpp"

// One image's data, laid out as BART would have it.
struct RawScan {
    ComplexArray trajectory;  // in cycles per field of view
    ComplexArray kspace;
    voxkiln::Geometry geometry{};
};

// The format does not say what units a trajectory has. Without `units`, its reach must tell.
// `frame` picks among slices, contrasts, phases, repetitions and sets.
RawScan read_ismrmrd(const std::string &path, std::optional<voxkiln_units> units,
                     std::optional<size_t> frame);
