// Output files that appear whole or not at all.
#pragma once

#include <filesystem>
#include <functional>
#include <set>
#include <string>
#include <vector>

// Each output is written in a hidden folder beside its place, as some formats are several files
// that name one another. Only `commit` moves them, so a failed run damages nothing.
class Outputs {
public:
    // Writes the file that it is given, and any others of its format beside it.
    using Writer = std::function<void(const std::string &)>;

    // Checks that `path` can be written and is no other output's, and likewise for any other file
    // that `rehearsal` makes. It leaves nothing behind.
    void reserve(const std::string &path, const Writer &rehearsal = {});
    // Writes a reserved output in its hidden folder.
    void write(const std::string &path, const Writer &writer);
    // Moves every output into place and calls `announce`. If either fails, the old files return.
    void commit(const std::function<void()> &announce);

private:
    // The hidden folder, which goes with this object.
    class Stage {
    public:
        explicit Stage(const std::string &path);
        Stage(Stage &&other) noexcept;
        ~Stage();
        std::filesystem::path target, folder;
    };

    std::set<std::filesystem::path> reserved_;
    std::vector<Stage> stages_;
};
