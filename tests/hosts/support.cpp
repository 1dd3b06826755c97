#include "support.hpp"

#include <cstdlib>

namespace {
thread_local size_t largest = 0;
}

// Not inlined, or GCC takes the pairs for mismatched.
[[gnu::noinline]] void *operator new(size_t bytes) {
    largest = std::max(largest, bytes);
    if (void *memory = std::malloc(bytes ? bytes : 1)) return memory;
    throw std::bad_alloc();
}
[[gnu::noinline]] void operator delete(void *memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void *memory, size_t) noexcept { std::free(memory); }

size_t largest_new(const std::function<void()> &call) {
    call();  // The driver's compiler allocates on a kernel's first use.
    largest = 0;
    call();
    return largest;
}

const voxkiln::Device &device() {
    // Never destroyed, since the driver may be gone before a static is.
    static const auto *shared = new voxkiln::Device;
    return *shared;
}

voxkiln::Matrix Random::affine(unsigned dimensions) {
    voxkiln::Matrix rows = voxkiln::identity;
    for (unsigned row = 0; row < dimensions; ++row) {
        for (unsigned column = 0; column < dimensions; ++column)
            rows[4 * row + column] = row == column ? real(0.8, 2) : real(-0.2, 0.2);
        rows[4 * row + 3] = real(-100, 100);
    }
    if (whole(0, 1)) rows[0] = -rows[0];
    for (unsigned first = 0; first < dimensions; ++first) {
        const unsigned second = (first + 1) % dimensions;
        const std::complex<double> turn = std::polar(1.0, real(-3, 3));
        for (unsigned column = 0; column < dimensions; ++column) {
            double &x = rows[4 * first + column], &y = rows[4 * second + column];
            const auto turned = turn * std::complex(x, y);
            x = turned.real();
            y = turned.imag();
        }
    }
    return rows;
}

Point times(const double *rows, const Point &point) {
    Point result;
    for (size_t axis = 0; axis < 3; ++axis, rows += 4)
        result[axis] = rows[0] * point[0] + rows[1] * point[1] + rows[2] * point[2] + rows[3];
    return result;
}

double distance(const Point &a, const Point &b) {
    return std::hypot(a[0] - b[0], a[1] - b[1], a[2] - b[2]);
}

double gap(const std::function<Point(const Point &)> &theirs, const voxkiln::Transform &ours,
           const voxkiln::Geometry &grid, Random &random, unsigned dimensions) {
    std::vector<Point> points(500);
    for (Point &point : points) {
        for (unsigned axis = 0; axis < dimensions; ++axis)
            point[axis] = random.real(-2, static_cast<double>(grid.size[axis]) + 1);
        point = times(grid.index_to_world, point);
    }
    const std::vector<Point> results = ours.map(points);
    double widest = 0;
    for (size_t i = 0; i < points.size(); ++i) {
        const double apart = distance(theirs(points[i]), results[i]);
        if (std::isnan(apart)) return apart;
        widest = std::max(widest, apart);
    }
    return widest;
}

double blobs(const Point &world) {
    const auto blob = [&](const Point &centre, double radius) {
        return std::exp(-std::pow(distance(world, centre) / radius, 2));
    };
    return 1000 * blob({-6, -3, 0}, 6) + 700 * blob({7, -2, 3}, 4) + 500 * blob({0, 8, -4}, 5);
}

testing::AssertionResult refuses(const std::string &cause, const std::function<void()> &call) {
    try {
        call();
    } catch (const std::exception &error) {
        if (std::string(error.what()).find(cause) != std::string::npos)
            return testing::AssertionSuccess();
        return testing::AssertionFailure() << "it threw: " << error.what();
    }
    return testing::AssertionFailure() << "it did not throw";
}
