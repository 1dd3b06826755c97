#include "outputs.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "session.hpp"

namespace fs = std::filesystem;

namespace {

std::string unwritable(const std::string &path) { return path + " cannot be written"; }

std::vector<fs::path> files_in(const fs::path &folder) {
    return {fs::directory_iterator(folder), fs::directory_iterator()};
}

void require_replaceable(const fs::path &target) {
    if (!fs::exists(target)) return;
    if (fs::is_directory(target)) throw std::runtime_error("it is a folder");
    if (!fs::is_regular_file(target)) throw std::runtime_error("it is not a regular file");
    if (access(target.c_str(), W_OK) != 0) throw std::runtime_error(std::strerror(errno));
}

}  // namespace

Outputs::Stage::Stage(const std::string &path) {
    const fs::path given = fs::absolute(path);
    target = fs::weakly_canonical(given.parent_path()) / given.filename();
    std::string name = target.parent_path() / ".voxkiln-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) throw std::runtime_error(std::strerror(errno));
    folder = name;
}

Outputs::Stage::Stage(Stage &&other) noexcept
    : target(std::move(other.target)), folder(std::exchange(other.folder, {})) {}

Outputs::Stage::~Stage() {
    std::error_code ignored;
    if (!folder.empty()) fs::remove_all(folder, ignored);
}

void Outputs::reserve(const std::string &path, const Writer &rehearsal) {
    const auto claim = [&](const fs::path &target) {
        require_replaceable(target);
        if (!reserved_.insert(target).second)
            throw std::runtime_error("two outputs would both write it");
    };
    const Stage stage = about(unwritable(path), [&] {
        Stage made(path);
        claim(made.target);
        if (rehearsal) rehearsal(made.folder / made.target.filename());
        return made;
    });
    for (const auto &file : files_in(stage.folder)) {
        if (file.filename() == stage.target.filename()) continue;
        about(unwritable(fs::path(path).replace_filename(file.filename())),
              [&] { claim(stage.target.parent_path() / file.filename()); });
    }
}

void Outputs::write(const std::string &path, const Writer &writer) {
    about(unwritable(path), [&] {
        const Stage &stage = stages_.emplace_back(path);
        writer(stage.folder / stage.target.filename());
    });
}

void Outputs::commit(const std::function<void()> &announce) {
    std::vector<std::pair<fs::path, fs::path>> moved;
    const auto move = [&](const fs::path &from, const fs::path &to) {
        fs::rename(from, to);
        moved.emplace_back(from, to);
    };
    try {
        for (const auto &stage : stages_) {
            const auto files = files_in(stage.folder);
            for (size_t i = 0; i < files.size(); ++i) {
                const fs::path target = stage.target.parent_path() / files[i].filename();
                about(unwritable(target), [&] {
                    require_replaceable(target);
                    if (fs::exists(fs::symlink_status(target)))
                        move(target, stage.folder / (".old" + std::to_string(i)));
                    move(files[i], target);
                });
            }
        }
        announce();
    } catch (...) {
        for (auto step = moved.rbegin(); step != moved.rend(); ++step) {
            std::error_code failure;
            fs::rename(step->second, step->first, failure);
            // An old file that cannot return stays in its hidden folder.
            if (failure)
                for (auto &stage : stages_) stage.folder.clear();
        }
        throw;
    }
}
