// Runs the test that is named, or all of them.
#include "harness.h"

#include <stdio.h>

voxkiln_device *device;

void check(int holds, const char *text, const char *file, int line) {
    if (holds) return;
    fprintf(stderr, "%s:%d: %s\n  last error: %s\n", file, line, text, voxkiln_last_error());
    exit(1);
}

voxkiln_geometry unit_grid(uint64_t x, uint64_t y, uint64_t z) {
    const voxkiln_geometry grid = {{x, y, z}, {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1}};
    return grid;
}

size_t voxel_count(const voxkiln_geometry *grid) {
    return (size_t)(grid->size[0] * grid->size[1] * grid->size[2]);
}

double next_random(void) { return 2.0 * rand() / RAND_MAX - 1; }

voxkiln_image *drawn(const voxkiln_geometry *grid, double (*value)(const double *position)) {
    float *voxels = malloc(voxel_count(grid) * sizeof *voxels);
    for (size_t n = 0; n < voxel_count(grid); ++n) {
        const size_t index[] = {n % grid->size[0], n / grid->size[0] % grid->size[1],
                                n / grid->size[0] / grid->size[1], 1};
        double position[3] = {0, 0, 0};
        for (int i = 0; i < 12; ++i)
            position[i / 4] += grid->index_to_world[i] * (double)index[i % 4];
        voxels[n] = (float)value(position);
    }
    voxkiln_image *image;
    OK(voxkiln_image_create(device, grid, VOXKILN_FLOAT32, voxels, NULL, &image));
    free(voxels);
    return image;
}

static double distance(const double *p, double x, double y, double z) {
    return hypot(hypot(p[0] - x, p[1] - y), p[2] - z);
}

double blobs(const double *position) {
    double sum = 0;
    for (int i = 1; i <= 24; ++i) {
        const double r = distance(position, 24 + 13 * sin(2.4 * i), 24 + 12 * sin(1.3 * i + 1),
                                  24 + 11 * sin(3.7 * i + 2));
        sum += (40 + 3 * i) * exp(-r * r / (8 + 5 * (i % 4)));
    }
    return sum;
}

double ball(const double *position) { return distance(position, 24, 24, 24) < 10 ? 100 : 0; }

voxkiln_buffer *random_buffer(uint64_t floats) {
    float *values = malloc(floats * sizeof *values);
    for (uint64_t i = 0; i < floats; ++i) values[i] = (float)next_random();
    voxkiln_buffer *buffer;
    OK(voxkiln_buffer_create(device, values, floats, &buffer));
    free(values);
    return buffer;
}

voxkiln_nufft *small_plan(uint64_t side, uint64_t samples, float *trajectory) {
    for (uint64_t i = 0; i < 2 * samples; ++i)
        trajectory[i] = (float)(next_random() * (double)side / 2);
    INIT(nufft, options);
    options.size[0] = options.size[1] = side;
    options.components = 2;
    voxkiln_buffer *points;
    voxkiln_nufft *nufft;
    OK(voxkiln_buffer_create(device, trajectory, 2 * samples, &points));
    OK(voxkiln_nufft_create(points, &options, &nufft));
    voxkiln_buffer_destroy(points);
    return nufft;
}

// The validation layer's messages come here, also those of objects that outlive their device.
static void fail_on_error(void *user, voxkiln_log_level level, const char *message) {
    (void)user;
    check(level != VOXKILN_LOG_ERROR, message, __FILE__, __LINE__);
}

#define TEST(name) {#name, test_##name}

int main(int argc, char **argv) {
    const struct {
        const char *name;
        void (*run)(void);
    } tests[] = {
        TEST(devices),      TEST(images),       TEST(option_sizes),  TEST(destroy_order),
        TEST(registration), TEST(segmentation), TEST(nufft),         TEST(resident_chain),
        TEST(progress),     TEST(call_order),   TEST(null_pointers), TEST(bad_values),
    };
    // This one outlives the process. It keeps the driver loaded, whose own globals would otherwise
    // look like leaks to a sanitizer.
    static voxkiln_device *first;
    OK(voxkiln_device_create(NULL, &first));
    int passed = 0;
    for (size_t i = 0; i < COUNT(tests); ++i) {
        if (argc > 1 && strcmp(argv[1], tests[i].name) != 0) continue;
        srand(1);
        OK(voxkiln_set_log_callback(fail_on_error, NULL, VOXKILN_LOG_ERROR));
        OK(voxkiln_device_create(NULL, &device));
        tests[i].run();
        uint64_t leaked = 0, peak;
        if (device) OK(voxkiln_device_take_memory_usage(device, &leaked, &peak));
        CHECK(leaked == 0);
        voxkiln_device_destroy(device);
        printf("%s: ok\n", tests[i].name);
        ++passed;
    }
    CHECK(passed > 0);
    return 0;
}
