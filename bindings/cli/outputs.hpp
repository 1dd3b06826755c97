// Output files that appear whole or not at all.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

// Each output is written in a hidden folder beside its place, as some formats are several files
// that name one another. Only `commit` moves them, so a failed run damages nothing.
class Outputs {
public:
    Outputs() = default;
    Outputs(const Outputs &) = delete;
    Outputs &operator=(const Outputs &) = delete;
    ~Outputs();

    // Checks that `path` can be written, and returns where to write it for now.
    std::string stage(const std::string &path);
    void commit();

private:
    struct Staged {
        std::filesystem::path target, folder;
    };
    std::vector<Staged> staged_;
};
