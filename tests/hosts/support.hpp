// What the adapters' tests share: a device, seeded random geometry, and assertions.
#pragma once

#include <gtest/gtest.h>

#include <random>
#include <voxkiln.hpp>

using voxkiln::Point;

// Each geometric test runs for the seeds below this.
constexpr unsigned SEEDS = 12;
// In millimetres: for geometry, which is in doubles, and for fields, which are in floats.
constexpr double EXACT = 1e-9, ROUNDED = 1e-4;

const voxkiln::Device &device();

class Random {
public:
    explicit Random(unsigned seed) : engine_(seed) {}
    double real(double low, double high) {
        return std::uniform_real_distribution(low, high)(engine_);
    }
    int whole(int low, int high) { return std::uniform_int_distribution(low, high)(engine_); }
    Point point(double low, double high) {
        return {real(low, high), real(low, high), real(low, high)};
    }
    // Oblique, scaled, sheared, shifted and half of the time mirrored, in 2 or 3 dimensions.
    voxkiln::Matrix affine(unsigned dimensions = 3);

private:
    std::mt19937 engine_;
};

// An affine matrix, row by row, times a point.
Point times(const double *rows, const Point &point);

double distance(const Point &a, const Point &b);

// The largest difference between two transforms, in a grid and up to two voxels outside it.
double gap(const std::function<Point(const Point &)> &theirs, const voxkiln::Transform &ours,
           const voxkiln::Geometry &grid, Random &random, unsigned dimensions);

// Three blobs within 12 mm of the origin, which fix a rigid registration.
double blobs(const Point &world);

// The most bytes that one `new` asked for during a call. The library itself does not use `new`.
size_t largest_new(const std::function<void()> &call);

// Whether a call throws, with `cause` in its message.
testing::AssertionResult refuses(const std::string &cause, const std::function<void()> &call);
