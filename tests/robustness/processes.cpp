// A host can fork or exit at any time, whatever its other threads are doing in the library.
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <future>
#include <thread>

#include "scenes.hpp"

using namespace voxkiln;

namespace {

const Size SIZE{30, 26, 1};
// Less than the library waits for a thread that does not pause.
const unsigned HANG_SECONDS = 18;

pid_t fork_with_alarm() {
    const pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0) alarm(HANG_SECONDS);
    return child;
}

void check_ends_well(pid_t child) {
    int status;
    CHECK(waitpid(child, &status, 0) == child);
    const std::string ending = "a child's wait status is " + std::to_string(status);
    check_that(status == 0, ending.c_str(), __FILE__, __LINE__);
}

// The child runs every exit handler, the driver's too.
void in_child(const std::function<void()> &work) {
    if (const pid_t child = fork_with_alarm()) return check_ends_well(child);
    work();
    std::exit(0);
}

void sleep_for(long milliseconds) {
    std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds));
}

// Makes devices and plays scenes until `goes_on` says no.
void keep_busy(const std::function<bool()> &goes_on) {
    while (goes_on()) {
        const Device device;
        for (const char *name : {"fill", "nufft", "rigid"}) scene(name)(device, SIZE);
    }
}

std::atomic<bool> has_heard_of_exit{false};

void keep_busy_until_exit() {
    check_fails(VOXKILN_ERROR_STATE, "exiting", [] { keep_busy([] { return true; }); });
    has_heard_of_exit = true;
}

// The driver will be compiling for most of the time, and the process lasts past the driver's exit
// handlers until the busy thread has heard.
void prepare_for_exit() {
    setenv("MESA_SHADER_CACHE_DISABLE", "true", 1);
    std::atexit([] {
        while (!has_heard_of_exit) sleep_for(1);
    });
}

}  // namespace

TEST(fork_after_a_job) {
    auto device = std::make_unique<Device>();
    const Bits expected = scene("fill")(*device, SIZE);
    Image image(*device, unit_grid(SIZE), waves(SIZE, 0).data());
    auto job = std::make_unique<Segmentation>(image);
    job->start({{{15, 13, 0}, 3}});

    in_child([] {});
    in_child([&] {
        check_fails(VOXKILN_ERROR_STATE, "fork", [&] { scene("fill")(*device, SIZE); });
        check_fails(VOXKILN_ERROR_STATE, "fork", [&] { image.voxels<float>(); });
        check_fails(VOXKILN_ERROR_STATE, "fork", [&] { job->run(); });
        job.reset(), image = {}, device.reset();
    });
    // Its own threads get the stacks of the driver's, unless something else has.
    in_child([] {
        for (int i = 0; i < 20; ++i) std::thread(pause).detach();
    });
    // Its own device is destroyed before the exit, or left alive, and it has a child of its own.
    in_child([&] { CHECK(scene("fill")(Device(), SIZE) == expected); });
    in_child([&] {
        const Device own;
        CHECK(scene("fill")(own, SIZE) == expected);
        in_child([&] { check_fails(VOXKILN_ERROR_STATE, "fork", [&] { own.info(); }); });
        std::exit(0);
    });

    // The child of a callback returns into the run.
    pid_t child = -1;
    try {
        job->run([&](double) {
            if (child < 0) child = fork_with_alarm();
            return true;
        });
    } catch (const Error &error) {
        CHECK(child == 0 && std::string(error.what()).find("fork") != std::string::npos);
        std::exit(0);
    }
    CHECK(child > 0);
    check_ends_well(child);
    CHECK(scene("fill")(*device, SIZE) == expected);
}

// `fork_among_threads FORKS`
TEST(fork_among_threads) {
    const Bits expected = scene("fill")(Device(), SIZE);
    const auto dawdle = [](void *, voxkiln_log_level, const char *) { sleep_for(1); };
    check(voxkiln_set_log_callback(dawdle, nullptr, VOXKILN_LOG_DEBUG));
    std::atomic<bool> is_over{false};
    const auto work = [&] { keep_busy([&] { return !is_over; }); };
    std::thread workers[] = {std::thread(work), std::thread(work)};
    for (long round = 0; round < argument(0, 10); ++round) {
        sleep_for(7 * (round % 10));
        in_child([&] {
            CHECK(scene("fill")(Device(), SIZE) == expected);
            check(voxkiln_set_log_callback(nullptr, nullptr, VOXKILN_LOG_ERROR));
        });
    }
    is_over = true;
    for (std::thread &worker : workers) worker.join();
}

// As in Python, the log callback waits for something that the forking thread has.
TEST(fork_during_a_log_callback) {
    static std::promise<void> has_begun, may_return;
    const auto wait = [](void *, voxkiln_log_level, const char *) {
        has_begun.set_value();
        may_return.get_future().wait();
    };
    check(voxkiln_set_log_callback(wait, nullptr, VOXKILN_LOG_INFO));
    std::thread worker([] { Device(); });
    has_begun.get_future().wait();
    in_child([] {
        check(voxkiln_set_log_callback(nullptr, nullptr, VOXKILN_LOG_ERROR));
        scene("fill")(Device(), SIZE);
    });
    may_return.set_value();
    worker.join();
}

// `exit_during_jobs EXITS`. They come at any stage, from the loading of the driver on.
TEST(exit_during_jobs) {
    for (long round = 0; round < argument(0, 8); ++round) {
        doing = "round " + std::to_string(round);
        in_child([&] {
            prepare_for_exit();
            std::thread(keep_busy_until_exit).detach();
            sleep_for(5 + round * 61 % 500);
        });
    }
}

// `exit_from_a_thread EXITS`. The driver has compiled kernels before.
TEST(exit_from_a_thread) {
    for (long round = 0; round < argument(0, 2); ++round) {
        doing = "round " + std::to_string(round);
        in_child([&] {
            prepare_for_exit();
            const Device device;
            scene("fill")(device, SIZE);
            std::thread([round] {
                sleep_for(100 + round * 61 % 500);
                std::exit(0);
            }).detach();
            keep_busy_until_exit();
            pause();
        });
    }
}

// A host's exit handler joins a worker that was in a progress callback, and destroys its handles.
TEST(exit_joins_a_worker) {
    static std::promise<void> has_begun, may_return;
    static std::thread worker;
    std::atexit([] {
        may_return.set_value();
        worker.join();
    });
    worker = std::thread([] {
        Caller waiting;
        waiting.run = [](auto &run, auto &) {
            run([](double) {
                has_begun.set_value();
                may_return.get_future().wait();
                return true;
            });
        };
        check_fails(VOXKILN_ERROR_STATE, "exiting",
                    [&] { scene("fill")(Device(), SIZE, waiting); });
    });
    alarm(60);
    has_begun.get_future().wait();
}

// That is not an exit.
TEST(main_thread_ends_first) {
    static const pthread_t main_thread = pthread_self();
    std::thread([] {
        pthread_join(main_thread, nullptr);
        scene("fill")(Device(), SIZE);
        std::exit(0);
    }).detach();
    pthread_exit(nullptr);
}
