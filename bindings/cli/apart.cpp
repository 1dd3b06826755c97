#include "apart.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <stdexcept>

Written write_apart(const std::function<Written()> &write) {
    std::signal(SIGCHLD, SIG_DFL);  // If it were ignored, there would be no status to wait for.
    const pid_t child = fork();
    if (child == 0) {
        const int nowhere = open("/dev/null", O_WRONLY);
        for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) dup2(nowhere, stream);
        // The exit handlers that follow this one are the parent's.
        const auto fail = [] { std::_Exit(static_cast<int>(Written::INCOMPLETE)); };
        std::atexit(fail);
        try {
            std::_Exit(static_cast<int>(write()));
        } catch (...) {
            fail();
        }
    }
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) < 0) throw std::runtime_error(std::strerror(errno));
    return WIFEXITED(status) ? static_cast<Written>(WEXITSTATUS(status)) : Written::INCOMPLETE;
}

void require_written_apart(const std::function<bool()> &write) {
    if (write_apart([&] { return write() ? Written::WHOLE : Written::INCOMPLETE; }) !=
        Written::WHOLE)
        throw std::runtime_error("it came out incomplete, so the disk may be full");
}
