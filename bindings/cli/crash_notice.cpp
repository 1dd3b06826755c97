#include "crash_notice.hpp"

#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <utility>

namespace {

thread_local const std::string *notice = nullptr;

void on_crash(int signal) {
    if (notice != nullptr) {
        [[maybe_unused]] const auto written = write(STDERR_FILENO, notice->data(), notice->size());
        _exit(EXIT_FAILURE);
    }
    std::signal(signal, SIG_DFL);
    std::raise(signal);
}

}  // namespace

CrashNotice::CrashNotice(const std::string &path)
    : message_("voxkiln: " + path + ": its reader crashed, so it may be truncated or damaged\n"),
      outer_(std::exchange(notice, &message_)) {
    for (const int signal : {SIGABRT, SIGSEGV, SIGBUS, SIGFPE}) std::signal(signal, on_crash);
}

CrashNotice::~CrashNotice() { notice = outer_; }
