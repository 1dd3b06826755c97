#include "outputs.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>

namespace fs = std::filesystem;

Outputs::~Outputs() {
    std::error_code ignored;
    for (const auto &output : staged_) fs::remove_all(output.folder, ignored);
}

std::string Outputs::stage(const std::string &path) {
    const auto refuse = [&](const std::string &cause) {
        return std::runtime_error(path + " cannot be written: " + cause);
    };
    const fs::path given = fs::absolute(path),
                   target = fs::weakly_canonical(given.parent_path()) / given.filename();
    if (fs::is_directory(target)) throw refuse("it is a folder");
    if (fs::exists(target) && !fs::is_regular_file(target))
        throw refuse("it is not a regular file");
    if (fs::exists(target) && access(target.c_str(), W_OK) != 0) throw refuse(std::strerror(errno));
    for (const auto &output : staged_) {
        if (output.target == target) throw refuse("it is named for two outputs");
    }
    std::string folder = target.parent_path() / ".voxkiln-XXXXXX";
    if (mkdtemp(folder.data()) == nullptr) throw refuse(std::strerror(errno));
    staged_.push_back({target, folder});
    return fs::path(folder) / target.filename();
}

void Outputs::commit() {
    for (const auto &output : staged_) {
        const std::vector<fs::path> files(fs::directory_iterator(output.folder), {});
        for (const auto &file : files)
            fs::rename(file, output.target.parent_path() / file.filename());
    }
}
