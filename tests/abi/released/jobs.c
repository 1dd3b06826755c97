// The three jobs against known answers, and how they are run.
#include "harness.h"

// A turn of 10° about z through (24, 24, 24), and a shift. With `bend`, also a wave along x.
static double bend;

static void move(const double *from, double *to) {
    const double c = cos(PI / 18), s = sin(PI / 18), x = from[0] - 24, y = from[1] - 24;
    to[0] = 24 + c * x - s * y + 3 + bend * sin(from[1] / 10);
    to[1] = 24 + s * x + c * y - 2;
    to[2] = from[2] + 1;
}

static double moved_blobs(const double *position) {
    double there[3];
    move(position, there);
    return blobs(there);
}

static void check_registration(const voxkiln_registration_options *options, double allowed) {
    const voxkiln_geometry grid = unit_grid(48, 48, 48);
    // The moving grid has other axes, spacings and handedness.
    const voxkiln_geometry other = {{44, 64, 40},
                                    {0, 0.9, 0, -4, 1.2, 0, 0, -2, 0, 0, 1.3, 0, 0, 0, 0, 1}};
    voxkiln_image *fixed = drawn(&grid, moved_blobs), *moving = drawn(&other, blobs), *resampled;
    voxkiln_registration *registration;
    voxkiln_registration_report report;
    voxkiln_transform *transform;
    OK(voxkiln_registration_create(fixed, NULL, options, &registration));
    OK(voxkiln_registration_start(registration, moving, NULL, NULL));
    OK(voxkiln_registration_run(registration, NULL, NULL));
    OK(voxkiln_registration_get_transform(registration, &transform));
    OK(voxkiln_registration_get_report(registration, &report, sizeof report));
    CHECK(report.metric_after < report.metric_before && report.overlap > 0.9 &&
          report.least_jacobian > 0);

    double error = 0;
    for (int i = 0; i < 100; ++i) {
        double point[3] = {22 + 9 * next_random(), 26 + 9 * next_random(), 23 + 9 * next_random()},
               truth[3];
        move(point, truth);
        OK(voxkiln_transform_map_points(transform, point, 1, point));
        error += hypot(hypot(point[0] - truth[0], point[1] - truth[1]), point[2] - truth[2]) / 100;
    }
    CHECK(error < allowed);

    static float wanted[48 * 48 * 48], found[48 * 48 * 48];
    double misfit = 0, energy = 0;
    OK(voxkiln_transform_resample(transform, moving, &grid, VOXKILN_INTERPOLATION_CUBIC, 0,
                                  &resampled));
    OK(voxkiln_image_read(fixed, VOXKILN_FLOAT32, wanted, NULL));
    OK(voxkiln_image_read(resampled, VOXKILN_FLOAT32, found, NULL));
    for (size_t i = 0; i < COUNT(wanted); ++i)
        misfit += pow(found[i] - wanted[i], 2), energy += pow(wanted[i], 2);
    CHECK(sqrt(misfit / energy) < allowed / 4);
    voxkiln_transform_destroy(transform);
    voxkiln_registration_destroy(registration);
    voxkiln_image_destroy(fixed), voxkiln_image_destroy(moving), voxkiln_image_destroy(resampled);
}

void test_registration(void) {
    INIT(registration, options);
    bend = 0;
    check_registration(NULL, 0.05);
    options.metric = VOXKILN_METRIC_SSD;
    check_registration(&options, 0.05);
    bend = 1.5;
    options.model = VOXKILN_MODEL_DEFORMABLE;
    options.deformation = VOXKILN_DEFORMATION_GRADIENT_FLOW;
    check_registration(&options, 0.3);
}

void test_segmentation(void) {
    const voxkiln_geometry grid = unit_grid(45, 41, 39);
    const voxkiln_seed seeds[] = {{{2, 2, 2}, 0}, {{28, 24, 24}, 3}};
    voxkiln_image *image = drawn(&grid, ball), *mask;
    voxkiln_segmentation *segmentation;
    OK(voxkiln_segmentation_create(image, &segmentation));
    INIT(segmentation, options);
    options.speed = VOXKILN_SPEED_WINDOW;
    options.window[0] = 50;
    options.window[1] = INFINITY;
    for (options.front = VOXKILN_FRONT_FILL; options.front <= VOXKILN_FRONT_LEVEL_SET;
         ++options.front) {
        static float voxels[45 * 41 * 39];
        static uint8_t labels[45 * 41 * 39];
        voxkiln_segmentation_report report;
        uint32_t failed[2];
        uint64_t count, wrong = 0;
        OK(voxkiln_segmentation_start(segmentation, seeds, 2, &options));
        OK(voxkiln_segmentation_run(segmentation, NULL, NULL));
        OK(voxkiln_segmentation_get_mask(segmentation, NULL, &mask));
        OK(voxkiln_image_read(mask, VOXKILN_UINT8, labels, NULL));
        OK(voxkiln_image_read(image, VOXKILN_FLOAT32, voxels, NULL));
        OK(voxkiln_segmentation_get_report(segmentation, &report, sizeof report));
        OK(voxkiln_segmentation_get_failed_seeds(segmentation, failed, 2, &count));
        for (size_t i = 0; i < COUNT(labels); ++i) wrong += labels[i] != (voxels[i] > 0);
        CHECK(wrong == 0 && report.active == 0 && report.bounds.first[0] == 15 &&
              report.bounds.size[2] == 19);
        CHECK(count == 1 && failed[0] == 0);
        voxkiln_image_destroy(mask);

        OK(voxkiln_segmentation_start(segmentation, seeds, 1, &options));
        FAILS(voxkiln_segmentation_run(segmentation, NULL, NULL), VOXKILN_ERROR_NO_RESULT,
              "no seed could grow");
    }
    voxkiln_segmentation_destroy(segmentation);
    voxkiln_image_destroy(image);
}

void test_nufft(void) {
    enum { SIDE = 13, SAMPLES = 200 };
    float k[SAMPLES][2], x[SIDE][SIDE][2], y[SAMPLES][2];
    voxkiln_nufft *nufft = small_plan(SIDE, SAMPLES, k[0]);
    voxkiln_buffer *image = random_buffer(2 * SIDE * SIDE), *samples = random_buffer(2 * SAMPLES);
    OK(voxkiln_nufft_forward(nufft, image, samples));
    OK(voxkiln_buffer_read(image, x[0][0], 2 * SIDE * SIDE));
    OK(voxkiln_buffer_read(samples, y[0], 2 * SAMPLES));
    double misfit = 0, energy = 0;
    for (int m = 0; m < SAMPLES; ++m) {
        double re = 0, im = 0;
        for (int n = 0; n < SIDE * SIDE; ++n) {
            const float *value = x[n / SIDE][n % SIDE];
            const double phase =
                -2 * PI * (k[m][0] * (n % SIDE - SIDE / 2) + k[m][1] * (n / SIDE - SIDE / 2)) /
                SIDE;
            re += (value[0] * cos(phase) - value[1] * sin(phase)) / SIDE;
            im += (value[0] * sin(phase) + value[1] * cos(phase)) / SIDE;
        }
        misfit += pow(hypot(re - y[m][0], im - y[m][1]), 2);
        energy += re * re + im * im;
    }
    CHECK(sqrt(misfit / energy) < 1e-3);
    voxkiln_buffer_destroy(image), voxkiln_buffer_destroy(samples);
    voxkiln_nufft_destroy(nufft);
}

// A disc goes to k-space, is reconstructed, and is segmented, without leaving the device.
void test_resident_chain(void) {
    enum { SIDE = 48, SAMPLES = 4000 };
    static float k[SAMPLES][2], disc[SIDE][SIDE][2];
    uint64_t area = 0;
    for (int n = 0; n < SIDE * SIDE; ++n)
        area += (disc[n / SIDE][n % SIDE][0] = hypot(n % SIDE - 22, n / SIDE - 25) < 12) > 0;
    voxkiln_nufft *nufft = small_plan(SIDE, SAMPLES, k[0]);
    voxkiln_buffer *truth, *kspace = random_buffer(2 * SAMPLES), *found;
    OK(voxkiln_buffer_create(device, disc[0][0], 2 * SIDE * SIDE, &truth));
    OK(voxkiln_nufft_forward(nufft, truth, kspace));

    voxkiln_reconstruction *reconstruction;
    INIT(reconstruction, options);
    options.solver = VOXKILN_SOLVER_TV;
    OK(voxkiln_reconstruction_create(nufft, kspace, &options, &reconstruction));
    voxkiln_nufft_destroy(nufft);
    voxkiln_buffer_destroy(kspace);
    OK(voxkiln_reconstruction_run(reconstruction, NULL, NULL));
    OK(voxkiln_reconstruction_get_image(reconstruction, &found));

    const voxkiln_geometry grid = unit_grid(SIDE, SIDE, 1);
    const voxkiln_seed seed = {{22, 25, 0}, 0};
    voxkiln_image *image;
    voxkiln_segmentation *segmentation;
    voxkiln_segmentation_report report;
    OK(voxkiln_image_create_magnitude(found, &grid, &image));
    OK(voxkiln_segmentation_create(image, &segmentation));
    OK(voxkiln_segmentation_start(segmentation, &seed, 1, NULL));
    OK(voxkiln_segmentation_run(segmentation, NULL, NULL));
    OK(voxkiln_segmentation_get_report(segmentation, &report, sizeof report));
    CHECK(report.voxels == area);
    voxkiln_segmentation_destroy(segmentation);
    voxkiln_image_destroy(image);
    voxkiln_reconstruction_destroy(reconstruction);
    voxkiln_buffer_destroy(truth), voxkiln_buffer_destroy(found);
}

struct listener {
    voxkiln_registration *registration;
    int calls, cancel_at;
    double fraction;
};

static int32_t hear(void *user, double fraction) {
    struct listener *listener = user;
    CHECK(fraction >= listener->fraction && fraction <= 1);
    FAILS(voxkiln_registration_run(listener->registration, NULL, NULL), VOXKILN_ERROR_STATE,
          "in use");
    listener->fraction = fraction;
    return ++listener->calls == listener->cancel_at;
}

static void read_matrix(const voxkiln_registration *registration, double *matrix) {
    voxkiln_transform *transform;
    OK(voxkiln_registration_get_transform(registration, &transform));
    OK(voxkiln_transform_get_matrix(transform, matrix));
    voxkiln_transform_destroy(transform);
}

// Cancelling and stepping change no bit of the result.
void test_progress(void) {
    const voxkiln_geometry grid = unit_grid(48, 48, 48);
    bend = 0;
    voxkiln_image *fixed = drawn(&grid, moved_blobs), *moving = drawn(&grid, blobs);
    struct listener listener = {NULL, 0, 2, 0};
    double whole[16], stepped[16];
    int32_t finished = 0, steps = 0;
    INIT(run, run);
    run.progress = hear;
    run.user = &listener;
    OK(voxkiln_registration_create(fixed, NULL, NULL, &listener.registration));
    OK(voxkiln_registration_start(listener.registration, moving, NULL, NULL));
    FAILS(voxkiln_registration_run(listener.registration, &run, NULL), VOXKILN_ERROR_CANCELLED,
          "cancel");
    CHECK(listener.fraction < 1);
    OK(voxkiln_registration_run(listener.registration, &run, &finished));
    CHECK(finished && listener.fraction == 1);
    read_matrix(listener.registration, whole);

    run.progress = NULL;
    run.max_steps = 1;
    OK(voxkiln_registration_start(listener.registration, moving, NULL, NULL));
    for (finished = 0; !finished; ++steps) {
        OK(voxkiln_registration_run(listener.registration, &run, &finished));
        read_matrix(listener.registration, stepped);
    }
    CHECK(steps > 5 && memcmp(whole, stepped, sizeof whole) == 0);
    voxkiln_registration_destroy(listener.registration);
    voxkiln_image_destroy(fixed), voxkiln_image_destroy(moving);
}
