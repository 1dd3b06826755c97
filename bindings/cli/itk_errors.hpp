#pragma once

#include <itkMacro.h>

#include <regex>

#include "crash_notice.hpp"
#include "session.hpp"

// Runs `step`, which reads `path` through ITK. Any failure names the file. ITK's own words follow
// on one line, without the source file, class, address and call chain that it puts in them.
template <class Step>
auto reading_with_itk(const std::string &path, Step step) -> decltype(step()) {
    return about(path, [&] {
        if (!std::filesystem::exists(path)) throw std::runtime_error("there is no such file");
        const CrashNotice notice(path);
        try {
            return step();
        } catch (const itk::ExceptionObject &error) {
            const std::regex clutter(R"((itk::ERROR|ITK ERROR): *(\w+ ?\(0x\w+\): *)?|)"
                                     R"(\[nrrd\] \w+: trouble.*|\s+Tried to create[^]*|\s+$)");
            const std::string words = std::regex_replace(error.GetDescription(), clutter, "");
            throw std::runtime_error(
                "it is truncated or damaged, or of a kind that ITK cannot read (" +
                std::regex_replace(words, std::regex("\\s+"), " ") + ")");
        }
    });
}
