// Foolish calls get a status and a message that names the cause, and leave their outputs alone.
#include "harness.h"

enum { SIDE = 16, SAMPLES = 50 };

// One of each handle, as valid arguments.
static voxkiln_geometry grid;
static voxkiln_image *image;
static voxkiln_buffer *pixels, *samples;
static voxkiln_transform *transform;
static voxkiln_registration *registration;
static voxkiln_segmentation *segmentation;
static voxkiln_nufft *nufft;
static voxkiln_reconstruction *reconstruction;
static float floats[48 * 48 * 48];

// Outputs, which no call here may write.
static struct {
    voxkiln_image *image;
    voxkiln_buffer *buffer;
    voxkiln_transform *transform;
    voxkiln_registration *registration;
    voxkiln_segmentation *segmentation;
    voxkiln_nufft *nufft;
    voxkiln_reconstruction *reconstruction;
    voxkiln_device_info device_info;
    voxkiln_nufft_info nufft_info;
    voxkiln_registration_report registered;
    voxkiln_segmentation_report segmented;
    voxkiln_reconstruction_report reconstructed;
    voxkiln_geometry grid;
    voxkiln_box box;
    voxkiln_type type;
    uint64_t count;
    double matrix[16];
} out;

static void set_up(void) {
    grid = unit_grid(48, 48, 48);
    image = drawn(&grid, blobs);
    pixels = random_buffer(2 * SIDE * SIDE);
    samples = random_buffer(2 * SAMPLES);
    nufft = small_plan(SIDE, SAMPLES, floats);
    OK(voxkiln_transform_create(device, grid.index_to_world, NULL, NULL, &transform));
    OK(voxkiln_registration_create(image, NULL, NULL, &registration));
    OK(voxkiln_segmentation_create(image, &segmentation));
    OK(voxkiln_reconstruction_create(nufft, samples, NULL, &reconstruction));
    memset(&out, 0x5a, sizeof out);
}

static void tear_down(void) {
    for (size_t i = 0; i < sizeof out; ++i) CHECK(((const char *)&out)[i] == 0x5a);
    voxkiln_image_destroy(image), voxkiln_buffer_destroy(pixels), voxkiln_buffer_destroy(samples);
    voxkiln_transform_destroy(transform), voxkiln_registration_destroy(registration);
    voxkiln_segmentation_destroy(segmentation), voxkiln_nufft_destroy(nufft);
    voxkiln_reconstruction_destroy(reconstruction);
}

#define NULL_FOR(name, call) REFUSED(voxkiln_##call, #name " is null")
#define SIZED(output) &out.output, sizeof out.output

void test_null_pointers(void) {
    set_up();
    const double *const matrix = grid.index_to_world;
    INIT(nufft, plan);
    voxkiln_device_destroy(NULL), voxkiln_image_destroy(NULL), voxkiln_buffer_destroy(NULL);
    voxkiln_transform_destroy(NULL), voxkiln_registration_destroy(NULL),
        voxkiln_segmentation_destroy(NULL);
    voxkiln_nufft_destroy(NULL), voxkiln_reconstruction_destroy(NULL);

    NULL_FOR(options, device_options_init(NULL, sizeof(voxkiln_device_options)));
    NULL_FOR(options, run_options_init(NULL, sizeof(voxkiln_run_options)));
    NULL_FOR(options, registration_options_init(NULL, sizeof(voxkiln_registration_options)));
    NULL_FOR(options, segmentation_options_init(NULL, sizeof(voxkiln_segmentation_options)));
    NULL_FOR(options, nufft_options_init(NULL, sizeof(voxkiln_nufft_options)));
    NULL_FOR(options, reconstruction_options_init(NULL, sizeof(voxkiln_reconstruction_options)));
    NULL_FOR(count, device_count(NULL));
    NULL_FOR(info, device_describe(0, NULL, sizeof out.device_info));
    NULL_FOR(device, device_create(NULL, NULL));
    NULL_FOR(device, device_get_info(NULL, SIZED(device_info)));
    NULL_FOR(device, device_take_memory_usage(NULL, &out.count, &out.count));
    NULL_FOR(peak, device_take_memory_usage(device, &out.count, NULL));
    NULL_FOR(device, device_take_profile(NULL, NULL, 0, &out.count));

    NULL_FOR(device, buffer_create(NULL, floats, 1, &out.buffer));
    NULL_FOR(buffer, buffer_create(device, floats, 1, NULL));
    NULL_FOR(buffer, buffer_get_count(NULL, &out.count));
    NULL_FOR(buffer, buffer_write(NULL, floats, 1));
    NULL_FOR(values, buffer_write(samples, NULL, 2 * SAMPLES));
    NULL_FOR(buffer, buffer_read(NULL, floats, 1));
    NULL_FOR(values, buffer_read(samples, NULL, 2 * SAMPLES));
    NULL_FOR(device, image_create(NULL, &grid, VOXKILN_FLOAT32, floats, NULL, &out.image));
    NULL_FOR(geometry, image_create(device, NULL, VOXKILN_FLOAT32, floats, NULL, &out.image));
    NULL_FOR(voxels, image_create(device, &grid, VOXKILN_FLOAT32, NULL, NULL, &out.image));
    NULL_FOR(image, image_create(device, &grid, VOXKILN_FLOAT32, floats, NULL, NULL));
    NULL_FOR(buffer, image_create_magnitude(NULL, &grid, &out.image));
    NULL_FOR(geometry, image_create_magnitude(pixels, NULL, &out.image));
    NULL_FOR(image, image_get_geometry(NULL, &out.grid));
    NULL_FOR(image, image_get_type(NULL, &out.type));
    NULL_FOR(image, image_read(NULL, VOXKILN_FLOAT32, floats, NULL));
    NULL_FOR(voxels, image_read(image, VOXKILN_FLOAT32, NULL, NULL));

    NULL_FOR(device, transform_create(NULL, matrix, NULL, NULL, &out.transform));
    NULL_FOR(matrix, transform_create(device, NULL, NULL, NULL, &out.transform));
    NULL_FOR(field, transform_create(device, matrix, &grid, NULL, &out.transform));
    NULL_FOR(field_grid, transform_create(device, matrix, NULL, floats, &out.transform));
    NULL_FOR(transform, transform_get_matrix(NULL, out.matrix));
    NULL_FOR(matrix, transform_get_matrix(transform, NULL));
    NULL_FOR(transform, transform_get_field_grid(NULL, &out.grid));
    NULL_FOR(transform, transform_read_field(NULL, floats, 3));
    NULL_FOR(transform, transform_map_points(NULL, matrix, 1, out.matrix));
    NULL_FOR(points, transform_map_points(transform, NULL, 1, out.matrix));
    NULL_FOR(mapped, transform_map_points(transform, matrix, 1, NULL));
    NULL_FOR(transform, transform_resample(NULL, image, &grid, 0, 0, &out.image));
    NULL_FOR(moving, transform_resample(transform, NULL, &grid, 0, 0, &out.image));
    NULL_FOR(grid, transform_resample(transform, image, NULL, 0, 0, &out.image));
    NULL_FOR(transform, transform_jacobian(NULL, &grid, &out.image));
    NULL_FOR(grid, transform_invert(transform, NULL, NULL, &out.transform));

    NULL_FOR(fixed, registration_create(NULL, NULL, NULL, &out.registration));
    NULL_FOR(registration, registration_start(NULL, image, NULL, NULL));
    NULL_FOR(moving, registration_start(registration, NULL, NULL, NULL));
    NULL_FOR(registration, registration_run(NULL, NULL, NULL));
    NULL_FOR(registration, registration_get_transform(NULL, &out.transform));
    NULL_FOR(registration, registration_get_report(NULL, SIZED(registered)));

    NULL_FOR(image, segmentation_create(NULL, &out.segmentation));
    NULL_FOR(segmentation, segmentation_start(NULL, NULL, 0, NULL));
    NULL_FOR(seeds, segmentation_start(segmentation, NULL, 1, NULL));
    NULL_FOR(segmentation, segmentation_run(NULL, NULL, NULL));
    NULL_FOR(segmentation, segmentation_reset(NULL));
    NULL_FOR(segmentation, segmentation_get_mask(NULL, NULL, &out.image));
    NULL_FOR(field, segmentation_get_field(segmentation, NULL, NULL));
    NULL_FOR(segmentation, segmentation_take_changes(NULL, &out.box));
    NULL_FOR(segmentation, segmentation_get_report(NULL, SIZED(segmented)));
    NULL_FOR(count, segmentation_get_history(segmentation, NULL, 0, NULL));
    NULL_FOR(segmentation, segmentation_get_failed_seeds(NULL, NULL, 0, &out.count));

    NULL_FOR(options, nufft_query_memory(NULL, 1, 1, &out.count));
    NULL_FOR(trajectory, nufft_create(NULL, &plan, &out.nufft));
    NULL_FOR(options, nufft_create(samples, NULL, &out.nufft));
    NULL_FOR(nufft, nufft_get_info(NULL, SIZED(nufft_info)));
    NULL_FOR(trajectory, nufft_set_trajectory(nufft, NULL));
    NULL_FOR(nufft, nufft_set_weights(NULL, NULL));
    NULL_FOR(nufft, nufft_set_coil_maps(NULL, NULL));
    NULL_FOR(nufft, nufft_compensate_density(NULL, &out.buffer));
    NULL_FOR(nufft, nufft_forward(NULL, pixels, samples));
    NULL_FOR(images, nufft_forward(nufft, NULL, samples));
    NULL_FOR(samples, nufft_adjoint(nufft, NULL, pixels));
    NULL_FOR(results, nufft_normal(nufft, pixels, NULL));
    NULL_FOR(nufft, reconstruction_create(NULL, samples, NULL, &out.reconstruction));
    NULL_FOR(kspace, reconstruction_create(nufft, NULL, NULL, &out.reconstruction));
    NULL_FOR(reconstruction, reconstruction_run(NULL, NULL, NULL));
    NULL_FOR(reconstruction, reconstruction_get_image(NULL, &out.buffer));
    NULL_FOR(maps, reconstruction_get_coil_maps(reconstruction, NULL));
    NULL_FOR(reconstruction, reconstruction_get_report(NULL, SIZED(reconstructed)));
    tear_down();
}

// Makes a call with one member of a copy of `base`, named `bad`, set to a value.
#define WITH(Type, base, member, value, call, words) \
    do {                                             \
        Type bad = base;                             \
        bad.member = value;                          \
        REFUSED(voxkiln_##call, words);              \
    } while (0)
#define BAD_GRID(member, value, words)          \
    WITH(voxkiln_geometry, grid, member, value, \
         image_create(device, &bad, VOXKILN_UINT8, floats, NULL, &out.image), words)
#define BAD_REGISTRATION(member, value, words)                  \
    WITH(voxkiln_registration_options, aligning, member, value, \
         registration_create(image, NULL, &bad, &out.registration), words)
#define BAD_SEED(member, value, words) \
    WITH(voxkiln_seed, seed, member, value, segmentation_start(segmentation, &bad, 1, NULL), words)
#define BAD_SEGMENTATION(member, value, words)                 \
    WITH(voxkiln_segmentation_options, filling, member, value, \
         segmentation_start(segmentation, &seed, 1, &bad), words)
#define BAD_PLAN(member, value, words) \
    WITH(voxkiln_nufft_options, plan, member, value, nufft_create(samples, &bad, &out.nufft), words)
#define BAD_SOLVER(member, value, words)                         \
    WITH(voxkiln_reconstruction_options, solving, member, value, \
         reconstruction_create(nufft, samples, &bad, &out.reconstruction), words)

static void bad_images(void) {
    BAD_GRID(size[1], 0, "zero");
    BAD_GRID(size[2], UINT64_MAX, "limit");
    BAD_GRID(size[0], (1ull << 32) + 48, "limit");
    BAD_GRID(index_to_world[3], NAN, "not finite");
    BAD_GRID(index_to_world[10], 0, "singular");
    BAD_GRID(index_to_world[12], 5, "row by row");
    const voxkiln_geometry vast = unit_grid(16384, 16384, 16384);
    const int64_t odd[] = {2, 192, 9216}, far[] = {4, INT64_MIN, 9216},
                  overlapping[] = {4, 4, 9216};
    REFUSED(voxkiln_image_create(device, &vast, VOXKILN_UINT8, floats, NULL, &out.image), "limit");
    REFUSED(voxkiln_image_create(device, &grid, 99, floats, NULL, &out.image), "type: 99");
    REFUSED(
        voxkiln_image_create(device, &grid, VOXKILN_FLOAT32, (char *)floats + 1, NULL, &out.image),
        "aligned");
    REFUSED(voxkiln_image_create(device, &grid, VOXKILN_FLOAT32, floats, odd, &out.image),
            "strides");
    REFUSED(voxkiln_image_create(device, &grid, VOXKILN_FLOAT32, floats, far, &out.image),
            "strides");
    REFUSED(voxkiln_image_read(image, VOXKILN_FLOAT32, floats, overlapping), "overlap");
    REFUSED(voxkiln_image_read(image, VOXKILN_INT16, floats, NULL), "F32");
    REFUSED(voxkiln_image_create_magnitude(pixels, &grid, &out.image), "voxels");
    REFUSED(voxkiln_transform_resample(transform, image, &grid, 4, 0, &out.image),
            "interpolation: 4");
    REFUSED(voxkiln_transform_map_points(transform, grid.index_to_world, UINT64_MAX, out.matrix),
            "limit");
}

static void bad_registrations(void) {
    INIT(registration, aligning);
    BAD_REGISTRATION(model, 3, "model: 3");
    BAD_REGISTRATION(metric, -1, "metric: -1");
    BAD_REGISTRATION(preset, 2, "preset: 2");
    BAD_REGISTRATION(deformation, VOXKILN_DEFORMATION_GRADIENT_FLOW, "deformable");
    BAD_REGISTRATION(smoothness, NAN, "smoothness");
    const double singular[16] = {1, 0, 0, 0, 2, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1};
    voxkiln_geometry flat = unit_grid(48, 48, 1), far = grid;
    flat.index_to_world[11] = 24;
    far.index_to_world[3] = 1000;
    voxkiln_image *slice = drawn(&flat, blobs), *blank = drawn(&far, ball);
    REFUSED(voxkiln_registration_start(registration, image, NULL, singular), "singular");
    REFUSED(voxkiln_registration_start(registration, slice, NULL, NULL), "2D");
    REFUSED(voxkiln_registration_start(registration, blank, NULL, NULL), "blank");
    REFUSED(voxkiln_registration_start(registration, image, blank, NULL), "mask is empty");
    voxkiln_image_destroy(slice), voxkiln_image_destroy(blank);
}

static void bad_segmentations(void) {
    const voxkiln_seed seed = {{24, 24, 24}, 0};
    const voxkiln_box past = {{40, 0, 0}, {9, 1, 1}}, wrapped = {{1, 0, 0}, {UINT64_MAX, 1, 1}};
    INIT(segmentation, filling);
    BAD_SEED(index[0], 48, "outside the image");
    BAD_SEED(index[2], -1, "outside the image");
    BAD_SEED(index[1], INT64_MAX, "outside the image");
    BAD_SEED(radius, NAN, "radius");
    BAD_SEED(radius, 1e9, "limit");
    BAD_SEGMENTATION(front, 2, "front: 2");
    BAD_SEGMENTATION(speed, 9, "speed: 9");
    BAD_SEGMENTATION(speed, VOXKILN_SPEED_EDGES, "edge_threshold");
    BAD_SEGMENTATION(speed, VOXKILN_SPEED_IMAGE, "speed_image is null");
    BAD_SEGMENTATION(window[1], 5, "does not use it");
    BAD_SEGMENTATION(smoothing, -1, "smoothing");
    BAD_SEGMENTATION(smoothing, 100, "limit");
    BAD_SEGMENTATION(leak_radius, INFINITY, "leak_radius");
    filling.speed = VOXKILN_SPEED_WINDOW;
    BAD_SEGMENTATION(window[0], 5, "low to high");
    BAD_SEGMENTATION(window[1], NAN, "low to high");
    REFUSED(voxkiln_segmentation_start(segmentation, &seed, 0, NULL), "count is zero");
    REFUSED(voxkiln_segmentation_start(segmentation, &seed, UINT64_MAX, NULL), "limit");
    REFUSED(voxkiln_segmentation_get_mask(segmentation, &past, &out.image), "not inside");
    REFUSED(voxkiln_segmentation_get_mask(segmentation, &wrapped, &out.image), "not inside");
}

static void bad_reconstructions(void) {
    INIT(nufft, plan);
    INIT(reconstruction, solving);
    plan.size[0] = plan.size[1] = SIDE;
    plan.components = 2;
    BAD_PLAN(size[0], 0, "zero");
    BAD_PLAN(size[1], UINT64_MAX, "limit");
    BAD_PLAN(size[2], 4, "components");
    BAD_PLAN(components, 3, "not a multiple");
    BAD_PLAN(tolerance, 1e-9, "tolerance");
    BAD_PLAN(tolerance, NAN, "tolerance");
    BAD_PLAN(units, 3, "units: 3");
    BAD_PLAN(units, VOXKILN_UNITS_CYCLES_PER_PIXEL, "check the units");
    BAD_PLAN(order, 2, "order: 2");
    BAD_PLAN(sign, 0, "sign");
    BAD_SOLVER(solver, 3, "solver: 3");
    BAD_SOLVER(tolerance, -1, "tolerance");
    BAD_SOLVER(noise, NAN, "noise");

    const float trajectory[] = {0, 1, 2, NAN};
    voxkiln_buffer *zeros;
    REFUSED(voxkiln_buffer_create(device, trajectory, 4, &out.buffer), "values[3] is NaN");
    REFUSED(voxkiln_buffer_create(device, trajectory, 0, &out.buffer), "zero");
    REFUSED(voxkiln_buffer_create(device, trajectory, UINT64_MAX, &out.buffer), "bytes");
    REFUSED(voxkiln_buffer_read(samples, floats, 3), "count");
    REFUSED(voxkiln_nufft_query_memory(&plan, UINT64_MAX, 1, &out.count), "limit");
    REFUSED(voxkiln_nufft_forward(nufft, samples, samples), "images");
    REFUSED(voxkiln_nufft_adjoint(nufft, pixels, pixels), "samples");
    REFUSED(voxkiln_nufft_normal(nufft, pixels, pixels), "same buffer");
    REFUSED(voxkiln_nufft_set_weights(nufft, samples), "weights");
    REFUSED(voxkiln_nufft_set_coil_maps(nufft, samples), "maps");
    OK(voxkiln_buffer_create(device, NULL, 2 * SAMPLES, &zeros));
    REFUSED(voxkiln_reconstruction_create(nufft, zeros, NULL, &out.reconstruction),
            "every value is zero");
    voxkiln_buffer_destroy(zeros);

    voxkiln_device *second;
    OK(voxkiln_device_create(NULL, &second));
    OK(voxkiln_buffer_create(second, NULL, 2 * SAMPLES, &zeros));
    REFUSED(voxkiln_nufft_forward(nufft, pixels, zeros), "another device");
    voxkiln_device_destroy(second);
    voxkiln_buffer_destroy(zeros);
}

void test_bad_values(void) {
    set_up();
    bad_images();
    bad_registrations();
    bad_segmentations();
    bad_reconstructions();
    tear_down();
}

void test_call_order(void) {
    set_up();
    FAILS(voxkiln_registration_run(registration, NULL, NULL), VOXKILN_ERROR_STATE, "start");
    FAILS(voxkiln_registration_get_transform(registration, &out.transform), VOXKILN_ERROR_STATE,
          "start");
    FAILS(voxkiln_registration_get_report(registration, SIZED(registered)), VOXKILN_ERROR_STATE,
          "start");
    FAILS(voxkiln_segmentation_run(segmentation, NULL, NULL), VOXKILN_ERROR_STATE, "start");
    FAILS(voxkiln_transform_read_field(transform, floats, 3), VOXKILN_ERROR_STATE, "no field");
    FAILS(voxkiln_reconstruction_get_image(reconstruction, &out.buffer), VOXKILN_ERROR_STATE,
          "run");
    FAILS(voxkiln_reconstruction_get_coil_maps(reconstruction, &out.buffer), VOXKILN_ERROR_STATE,
          "run");
    OK(voxkiln_reconstruction_run(reconstruction, NULL, NULL));
    FAILS(voxkiln_reconstruction_get_coil_maps(reconstruction, &out.buffer), VOXKILN_ERROR_STATE,
          "no maps");
    tear_down();
}
