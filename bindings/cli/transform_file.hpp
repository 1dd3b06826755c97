// Transform files, through ITK.
#pragma once

#include <functional>
#include <string>
#include <voxkiln.hpp>

#include "outputs.hpp"

voxkiln::Transform read_transform(const voxkiln::Device &device, const std::string &path);

// A transform to be written. With an empty path, nothing is.
class TransformOutput {
public:
    // Checks the name, and that the file can be made.
    TransformOutput(Outputs &outputs, const std::string &path, bool has_field);
    explicit operator bool() const { return !path_.empty(); }

    // Copies the transform to the host, and returns what writes it.
    std::function<void()> download(const voxkiln::Transform &transform, unsigned dimensions) const;

private:
    Outputs &outputs_;
    std::string path_;
};
