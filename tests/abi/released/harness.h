// What the C tests share. They see the library through its public header alone.
#ifndef HARNESS_H
#define HARNESS_H

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <voxkiln.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define PI 3.14159265358979323846

// Each of these ends the process if it does not hold.
#define CHECK(condition) check((condition), #condition, __FILE__, __LINE__)
#define OK(call) CHECK((call) == VOXKILN_OK)
#define FAILS(call, status, words) CHECK((call) == (status) && strstr(voxkiln_last_error(), words))
#define REFUSED(call, words) FAILS(call, VOXKILN_ERROR_ARGUMENT, words)
#define INIT(kind, name)           \
    voxkiln_##kind##_options name; \
    OK(voxkiln_##kind##_options_init(&name, sizeof name))

void check(int holds, const char *text, const char *file, int line);

// Opened before a test, and destroyed after it unless the test has set it to null.
extern voxkiln_device *device;

// Unit voxels, with the first at the origin.
voxkiln_geometry unit_grid(uint64_t x, uint64_t y, uint64_t z);
size_t voxel_count(const voxkiln_geometry *grid);
// A repeatable number from -1 to 1.
double next_random(void);
// Floats from a function of the world position.
voxkiln_image *drawn(const voxkiln_geometry *grid, double (*value)(const double *position));
// Overlapping blobs of several sizes, around (24, 24, 24).
double blobs(const double *position);
// 100 within 10 of (24, 24, 24), and 0 elsewhere.
double ball(const double *position);
// A 2D plan for random samples, with a buffer of that many complex values.
voxkiln_nufft *small_plan(uint64_t side, uint64_t samples, float *trajectory);
voxkiln_buffer *random_buffer(uint64_t floats);

void test_devices(void), test_images(void), test_option_sizes(void), test_destroy_order(void);
void test_registration(void), test_segmentation(void), test_nufft(void), test_resident_chain(void);
void test_progress(void), test_call_order(void), test_null_pointers(void), test_bad_values(void);

#endif
