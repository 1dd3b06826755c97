// Seeded random calls on a pool of handles. Most arguments are sensible, and a few are wild.
#ifndef FUZZ_HPP
#define FUZZ_HPP

#include <cmath>
#include <memory>
#include <random>

#include "scenes.hpp"

class Dice {
public:
    explicit Dice(long seed) : engine_(static_cast<uint64_t>(seed)) {}
    uint64_t below(uint64_t end) { return engine_() % end; }
    bool one_in(uint64_t times) { return below(times) == 0; }
    double between(double low, double high) {
        return std::uniform_real_distribution<>(low, high)(engine_);
    }
    template <class T>
    T among(std::initializer_list<T> choices) {
        return choices.begin()[below(choices.size())];
    }
    // A number like `usual`, or now and then any at all.
    double or_wild(double usual) {
        if (!one_in(25)) return usual;
        if (one_in(2)) return usual * std::pow(10, between(-12, 12));
        return among<double>({0, -1, 1e-30, 1e-300, 1e30, 3e38, 1e300, INFINITY, -INFINITY, NAN});
    }
    // One of `count` enumerators from 0, or seldom none of them.
    int32_t choice(int32_t count) { return one_in(60) ? count : int32_t(below(uint64_t(count))); }
    // From 1 up, and mostly `most` or less.
    uint64_t side(uint64_t most) { return one_in(4) ? 1 + below(5) : 1 + below(most); }

private:
    std::mt19937_64 engine_;
};

// Thrown by a step that lacks a handle.
struct Skipped {};

// A few handles of one kind. A new one destroys an old one, so they die in any order.
template <class T>
class Pool {
public:
    T &add(Dice &dice, T item) {
        if (items_.size() == 4) items_.erase(items_.begin() + long(dice.below(4)));
        return *items_.emplace_back(std::make_unique<T>(std::move(item)));
    }
    T &any(Dice &dice) {
        if (items_.empty()) throw Skipped();
        return *items_[dice.one_in(2) ? items_.size() - 1 : dice.below(items_.size())];
    }

private:
    std::vector<std::unique_ptr<T>> items_;
};

struct Step {
    const char *name;
    std::function<void()> take;
};

// The steps own their pools.
std::vector<Step> image_steps(const voxkiln::Device &device, Dice &dice);
std::vector<Step> mri_steps(const voxkiln::Device &device, Dice &dice);

template <class Numbers>
void check_finite(const Numbers &numbers) {
    for (const double number : numbers) CHECK(std::isfinite(number));
}

// Runs for some steps, to the end, or until it is cancelled.
template <class Job>
void run_some(Dice &dice, Job &job) {
    const bool cancels = dice.one_in(4);
    job.step(dice.among<uint64_t>({0, 0, 1, 7}), [&](double fraction) {
        CHECK(fraction >= 0 && fraction <= 1);
        return !cancels;
    });
}

#endif
