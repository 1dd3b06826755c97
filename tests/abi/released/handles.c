// Devices, images, option structs and lifetimes.
#include "harness.h"

static void keep_message(void *user, voxkiln_log_level level, const char *message) {
    if (level == VOXKILN_LOG_INFO) strncpy(user, message, 255);
}

void test_devices(void) {
    uint32_t count;
    voxkiln_device_info listed, opened;
    OK(voxkiln_device_count(&count));
    OK(voxkiln_device_describe(count - 1, &listed, sizeof listed));
    REFUSED(voxkiln_device_describe(count, &listed, sizeof listed), "no device");

    char heard[256] = "";
    voxkiln_device *chosen = NULL;
    INIT(device, options);
    options.selector = "no such GPU";
    FAILS(voxkiln_device_create(&options, &chosen), VOXKILN_ERROR_NO_DEVICE, listed.name);
    CHECK(chosen == NULL);
    options.selector = listed.name;
    options.profile = 1;
    OK(voxkiln_set_log_callback(keep_message, heard, VOXKILN_LOG_INFO));
    OK(voxkiln_device_create(&options, &chosen));
    OK(voxkiln_set_log_callback(NULL, NULL, 0));
    OK(voxkiln_device_get_info(chosen, &opened, sizeof opened));
    CHECK(strcmp(opened.name, listed.name) == 0 && strstr(heard, listed.name));

    voxkiln_buffer *zeros;
    voxkiln_kernel_time kernel;
    uint64_t kernels, current, peak;
    OK(voxkiln_buffer_create(chosen, NULL, 1 << 20, &zeros));
    voxkiln_buffer_destroy(zeros);
    OK(voxkiln_device_take_memory_usage(chosen, &current, &peak));
    CHECK(current == 0 && peak == 4 << 20);
    OK(voxkiln_device_take_profile(chosen, &kernel, 1, &kernels));
    CHECK(kernels == 1 && strcmp(kernel.name, "gpu/fill") == 0 && kernel.calls == 1 &&
          kernel.seconds > 0);
    FAILS(voxkiln_device_take_profile(device, &kernel, 1, &kernels), VOXKILN_ERROR_STATE,
          "profile");
    voxkiln_device_destroy(chosen);
}

// Uploads a 3×4×5 view with its axes swapped, one of them backwards, and every second element left
// out. Then reads it back as it is, and through a shader.
#define CHECK_TYPE(T, type, least)                                                         \
    do {                                                                                   \
        T source[3][5][8], packed[5][4][3];                                                \
        float resampled[5][4][3];                                                          \
        for (int n = 0; n < 120; ++n) source[n / 40][n / 8 % 5][n % 8] = (T)((least) + n); \
        const int64_t bytes = sizeof(T), strides[] = {40 * bytes, 2 * bytes, -8 * bytes};  \
        voxkiln_image *image, *result;                                                     \
        OK(voxkiln_image_create(device, &grid, type, &source[0][4][0], strides, &image));  \
        OK(voxkiln_image_read(image, type, packed, NULL));                                 \
        OK(voxkiln_transform_resample(same, image, &grid, VOXKILN_INTERPOLATION_LINEAR, 0, \
                                      &result));                                           \
        OK(voxkiln_image_read(result, VOXKILN_FLOAT32, resampled, NULL));                  \
        for (int n = 0; n < 60; ++n) {                                                     \
            const int i = n % 3, j = n / 3 % 4, k = n / 12;                                \
            CHECK(packed[k][j][i] == source[i][4 - k][2 * j]);                             \
            CHECK(resampled[k][j][i] == (float)packed[k][j][i]);                           \
        }                                                                                  \
        memset(source, 0, sizeof source);                                                  \
        OK(voxkiln_image_read(image, type, &source[0][4][0], strides));                    \
        CHECK(source[2][0][6] == packed[4][3][2] && source[2][0][7] == 0);                 \
        voxkiln_image_destroy(image);                                                      \
        voxkiln_image_destroy(result);                                                     \
    } while (0)

void test_images(void) {
    const voxkiln_geometry grid = unit_grid(3, 4, 5);
    voxkiln_transform *same;
    OK(voxkiln_transform_create(device, grid.index_to_world, NULL, NULL, &same));
    CHECK_TYPE(uint8_t, VOXKILN_UINT8, 100);
    CHECK_TYPE(int8_t, VOXKILN_INT8, -100);
    CHECK_TYPE(uint16_t, VOXKILN_UINT16, 65000);
    CHECK_TYPE(int16_t, VOXKILN_INT16, -32000);
    CHECK_TYPE(uint32_t, VOXKILN_UINT32, 4000000000u);
    CHECK_TYPE(int32_t, VOXKILN_INT32, -70000);
    CHECK_TYPE(float, VOXKILN_FLOAT32, -10.5);
    CHECK_TYPE(double, VOXKILN_FLOAT64, 0.25);
    voxkiln_transform_destroy(same);
}

void test_option_sizes(void) {
    // As a host with a newer header would have them.
    struct {
        voxkiln_device_options known;
        uint64_t newer;
    } longer;
    voxkiln_device *made;
    longer.newer = 7;
    OK(voxkiln_device_options_init(&longer.known, sizeof longer));
    CHECK(longer.known.struct_size == sizeof longer && longer.newer == 0);
    OK(voxkiln_device_create(&longer.known, &made));
    voxkiln_device_destroy(made);
    longer.newer = 1;
    REFUSED(voxkiln_device_create(&longer.known, &made), "lacks");
    longer.known.struct_size = 0;
    REFUSED(voxkiln_device_create(&longer.known, &made), "initialiser");
    REFUSED(voxkiln_device_options_init(&longer.known, sizeof longer.known - 1), "size");
}

void test_destroy_order(void) {
    const voxkiln_geometry grid = unit_grid(48, 48, 48);
    const voxkiln_seed seed = {{24, 24, 24}, 0};
    voxkiln_image *image = drawn(&grid, ball);
    voxkiln_segmentation *segmentation;
    voxkiln_segmentation_report report;
    voxkiln_device_destroy(device);
    device = NULL;
    OK(voxkiln_segmentation_create(image, &segmentation));
    voxkiln_image_destroy(image);
    OK(voxkiln_segmentation_start(segmentation, &seed, 1, NULL));
    OK(voxkiln_segmentation_run(segmentation, NULL, NULL));
    OK(voxkiln_segmentation_get_report(segmentation, &report, sizeof report));
    CHECK(fabs(report.volume / (4000 * PI / 3) - 1) < 0.03);
    voxkiln_segmentation_destroy(segmentation);
}
