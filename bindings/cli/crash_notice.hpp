// Some readers abort or crash on a damaged file, where they should throw.
#pragma once

#include <string>

// While one lives, a crash on its thread ends the command as a failure that names `path`.
class CrashNotice {
public:
    explicit CrashNotice(const std::string &path);
    CrashNotice(const CrashNotice &) = delete;
    CrashNotice &operator=(const CrashNotice &) = delete;
    ~CrashNotice();

private:
    std::string message_;
    const std::string *outer_;
};
