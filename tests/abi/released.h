// The declarations of the last release, which check.py holds today's header to.
#ifndef VOXKILN_H
#define VOXKILN_H
#include <stddef.h>
#include <stdint.h>
typedef struct voxkiln_buffer voxkiln_buffer;
typedef struct voxkiln_device voxkiln_device;
typedef struct voxkiln_image voxkiln_image;
typedef struct voxkiln_nufft voxkiln_nufft;
typedef struct voxkiln_reconstruction voxkiln_reconstruction;
typedef struct voxkiln_registration voxkiln_registration;
typedef struct voxkiln_segmentation voxkiln_segmentation;
typedef struct voxkiln_transform voxkiln_transform;
typedef int32_t voxkiln_status;
typedef int32_t voxkiln_device_kind;
typedef struct voxkiln_device_info {
  char name[256];
  char driver[256];
  uint64_t memory;
  uint32_t index;
  voxkiln_device_kind kind;
} voxkiln_device_info;
typedef struct voxkiln_device_options {
  size_t struct_size;
  const char *selector;
  int32_t profile;
  int32_t validate;
} voxkiln_device_options;
typedef struct voxkiln_kernel_time {
  char name[64];
  uint64_t calls;
  double seconds;
  uint64_t bytes;
} voxkiln_kernel_time;
typedef struct voxkiln_geometry {
  uint64_t size[3];
  double index_to_world[16];
} voxkiln_geometry;
typedef int32_t voxkiln_type;
typedef int32_t voxkiln_log_level;
typedef void (*voxkiln_log_callback)(void *user, voxkiln_log_level level, const char *message);
typedef int32_t voxkiln_units;
typedef int32_t voxkiln_order;
typedef struct voxkiln_nufft_options {
  size_t struct_size;
  uint64_t size[3];
  double tolerance;
  uint32_t components;
  voxkiln_units units;
  voxkiln_order order;
  int32_t sign;
} voxkiln_nufft_options;
typedef struct voxkiln_nufft_info {
  uint64_t grid[3];
  uint64_t taps;
  uint64_t samples;
  double predicted_error;
} voxkiln_nufft_info;
typedef int32_t voxkiln_solver;
typedef struct voxkiln_reconstruction_options {
  size_t struct_size;
  voxkiln_solver solver;
  uint32_t max_iterations;
  double tolerance;
  double noise;
  double regularisation;
} voxkiln_reconstruction_options;
typedef int32_t (*voxkiln_progress_callback)(void *user, double fraction);
typedef struct voxkiln_run_options {
  size_t struct_size;
  uint64_t max_steps;
  voxkiln_progress_callback progress;
  void *user;
} voxkiln_run_options;
typedef struct voxkiln_reconstruction_report {
  double noise;
  uint32_t iterations;
  int32_t converged;
} voxkiln_reconstruction_report;
typedef int32_t voxkiln_model;
typedef int32_t voxkiln_metric;
typedef int32_t voxkiln_deformation;
typedef int32_t voxkiln_preset;
typedef struct voxkiln_registration_options {
  size_t struct_size;
  voxkiln_model model;
  voxkiln_metric metric;
  voxkiln_deformation deformation;
  voxkiln_preset preset;
  double smoothness;
  int64_t search;
} voxkiln_registration_options;
typedef struct voxkiln_registration_report {
  double metric_before;
  double metric_after;
  double overlap;
  double least_jacobian;
  uint32_t iterations;
  int32_t converged;
} voxkiln_registration_report;
typedef int32_t voxkiln_front;
typedef int32_t voxkiln_speed;
typedef struct voxkiln_segmentation_options {
  size_t struct_size;
  voxkiln_front front;
  voxkiln_speed speed;
  double window[2];
  double edge_threshold;
  const struct voxkiln_image *speed_image;
  double smoothing;
  double surface_smoothness;
  double leak_radius;
  const struct voxkiln_image *seed_mask;
  const struct voxkiln_image *barrier;
  const struct voxkiln_image *region;
} voxkiln_segmentation_options;
typedef struct voxkiln_seed {
  int64_t index[3];
  double radius;
} voxkiln_seed;
typedef struct voxkiln_box {
  uint64_t first[3];
  uint64_t size[3];
} voxkiln_box;
typedef struct voxkiln_segmentation_report {
  uint64_t steps;
  uint64_t updates;
  uint64_t active;
  uint64_t voxels;
  double volume;
  struct voxkiln_box bounds;
  double window[2];
  uint64_t failed_seeds;
} voxkiln_segmentation_report;
typedef int32_t voxkiln_interpolation;
typedef struct voxkiln_residual {
  double mean;
  double max;
} voxkiln_residual;
#define VOXKILN_DEVICE_DISCRETE 0
#define VOXKILN_DEVICE_INTEGRATED 1
#define VOXKILN_DEVICE_OTHER 2
#define VOXKILN_DEVICE_SOFTWARE 3
#define VOXKILN_UINT8 1
#define VOXKILN_INT8 2
#define VOXKILN_UINT16 3
#define VOXKILN_INT16 4
#define VOXKILN_UINT32 5
#define VOXKILN_INT32 6
#define VOXKILN_FLOAT32 7
#define VOXKILN_FLOAT64 8
#define VOXKILN_LOG_ERROR 1
#define VOXKILN_LOG_WARNING 2
#define VOXKILN_LOG_INFO 3
#define VOXKILN_LOG_DEBUG 4
#define VOXKILN_UNITS_CYCLES_PER_FOV 0
#define VOXKILN_UNITS_CYCLES_PER_PIXEL 1
#define VOXKILN_UNITS_RADIANS 2
#define VOXKILN_ORDER_XYZ 0
#define VOXKILN_ORDER_ZYX 1
#define VOXKILN_SOLVER_CG 0
#define VOXKILN_SOLVER_GRIDDING 1
#define VOXKILN_SOLVER_TV 2
#define VOXKILN_MODEL_RIGID 0
#define VOXKILN_MODEL_AFFINE 1
#define VOXKILN_MODEL_DEFORMABLE 2
#define VOXKILN_METRIC_DEFAULT 0
#define VOXKILN_METRIC_SSD 1
#define VOXKILN_METRIC_LNCC 2
#define VOXKILN_METRIC_MI 3
#define VOXKILN_DEFORMATION_ELASTIC 0
#define VOXKILN_DEFORMATION_GRADIENT_FLOW 1
#define VOXKILN_PRESET_SAME_SUBJECT 0
#define VOXKILN_PRESET_INTER_SUBJECT 1
#define VOXKILN_FRONT_FILL 0
#define VOXKILN_FRONT_LEVEL_SET 1
#define VOXKILN_SPEED_ESTIMATED_WINDOW 0
#define VOXKILN_SPEED_WINDOW 1
#define VOXKILN_SPEED_EDGES 2
#define VOXKILN_SPEED_IMAGE 3
#define VOXKILN_OK 0
#define VOXKILN_ERROR_ARGUMENT 1
#define VOXKILN_ERROR_STATE 2
#define VOXKILN_ERROR_NO_DEVICE 3
#define VOXKILN_ERROR_OUT_OF_MEMORY 4
#define VOXKILN_ERROR_DEVICE_LOST 5
#define VOXKILN_ERROR_CANCELLED 6
#define VOXKILN_ERROR_NO_RESULT 7
#define VOXKILN_ERROR_INTERNAL 8
#define VOXKILN_INTERPOLATION_LINEAR 0
#define VOXKILN_INTERPOLATION_NEAREST 1
#define VOXKILN_INTERPOLATION_CUBIC 2
#define VOXKILN_INTERPOLATION_LABEL 3
#ifdef __cplusplus
extern "C" {
#endif // __cplusplus
const char *voxkiln_version(void);
voxkiln_status voxkiln_buffer_create(const struct voxkiln_device *device,
                                     const float *values,
                                     uint64_t count,
                                     struct voxkiln_buffer **buffer);
void voxkiln_buffer_destroy(struct voxkiln_buffer *buffer);
voxkiln_status voxkiln_buffer_get_count(const struct voxkiln_buffer *buffer, uint64_t *count);
voxkiln_status voxkiln_buffer_write(struct voxkiln_buffer *buffer,
                                    const float *values,
                                    uint64_t count);
voxkiln_status voxkiln_buffer_read(const struct voxkiln_buffer *buffer,
                                   float *values,
                                   uint64_t count);
voxkiln_status voxkiln_device_count(uint32_t *count);
voxkiln_status voxkiln_device_describe(uint32_t index,
                                       struct voxkiln_device_info *info,
                                       size_t size);
voxkiln_status voxkiln_device_options_init(struct voxkiln_device_options *options, size_t size);
voxkiln_status voxkiln_device_create(const struct voxkiln_device_options *options,
                                     struct voxkiln_device **device);
void voxkiln_device_destroy(struct voxkiln_device *device);
voxkiln_status voxkiln_device_get_info(const struct voxkiln_device *device,
                                       struct voxkiln_device_info *info,
                                       size_t size);
voxkiln_status voxkiln_device_take_memory_usage(const struct voxkiln_device *device,
                                                uint64_t *current,
                                                uint64_t *peak);
voxkiln_status voxkiln_device_take_profile(const struct voxkiln_device *device,
                                           struct voxkiln_kernel_time *kernels,
                                           uint64_t capacity,
                                           uint64_t *count);
voxkiln_status voxkiln_device_take_submissions(const struct voxkiln_device *device,
                                               uint64_t *count,
                                               double *longest);
voxkiln_status voxkiln_device_measure_bandwidth(const struct voxkiln_device *device,
                                                double *bytes_per_second);
voxkiln_status voxkiln_image_create(const struct voxkiln_device *device,
                                    const struct voxkiln_geometry *geometry,
                                    voxkiln_type voxel_type,
                                    const void *voxels,
                                    const int64_t *strides,
                                    struct voxkiln_image **image);
voxkiln_status voxkiln_image_create_magnitude(const struct voxkiln_buffer *buffer,
                                              const struct voxkiln_geometry *geometry,
                                              struct voxkiln_image **image);
void voxkiln_image_destroy(struct voxkiln_image *image);
voxkiln_status voxkiln_image_get_geometry(const struct voxkiln_image *image,
                                          struct voxkiln_geometry *geometry);
voxkiln_status voxkiln_image_get_type(const struct voxkiln_image *image, voxkiln_type *voxel_type);
voxkiln_status voxkiln_image_read(const struct voxkiln_image *image,
                                  voxkiln_type voxel_type,
                                  void *voxels,
                                  const int64_t *strides);
voxkiln_status voxkiln_set_log_callback(voxkiln_log_callback callback,
                                        void *user,
                                        voxkiln_log_level level);
voxkiln_status voxkiln_nufft_options_init(struct voxkiln_nufft_options *options, size_t size);
voxkiln_status voxkiln_nufft_query_memory(const struct voxkiln_nufft_options *options,
                                          uint64_t samples,
                                          uint32_t channels,
                                          uint64_t *bytes);
voxkiln_status voxkiln_nufft_create(const struct voxkiln_buffer *trajectory,
                                    const struct voxkiln_nufft_options *options,
                                    struct voxkiln_nufft **nufft);
void voxkiln_nufft_destroy(struct voxkiln_nufft *nufft);
voxkiln_status voxkiln_nufft_get_info(const struct voxkiln_nufft *nufft,
                                      struct voxkiln_nufft_info *info,
                                      size_t size);
voxkiln_status voxkiln_nufft_set_trajectory(struct voxkiln_nufft *nufft,
                                            const struct voxkiln_buffer *trajectory);
voxkiln_status voxkiln_nufft_set_weights(struct voxkiln_nufft *nufft,
                                         const struct voxkiln_buffer *weights);
voxkiln_status voxkiln_nufft_set_coil_maps(struct voxkiln_nufft *nufft,
                                           const struct voxkiln_buffer *maps);
voxkiln_status voxkiln_nufft_compensate_density(struct voxkiln_nufft *nufft,
                                                struct voxkiln_buffer **weights);
voxkiln_status voxkiln_nufft_forward(struct voxkiln_nufft *nufft,
                                     const struct voxkiln_buffer *images,
                                     struct voxkiln_buffer *samples);
voxkiln_status voxkiln_nufft_adjoint(struct voxkiln_nufft *nufft,
                                     const struct voxkiln_buffer *samples,
                                     struct voxkiln_buffer *images);
voxkiln_status voxkiln_nufft_normal(struct voxkiln_nufft *nufft,
                                    const struct voxkiln_buffer *images,
                                    struct voxkiln_buffer *results);
voxkiln_status voxkiln_reconstruction_options_init(struct voxkiln_reconstruction_options *options,
                                                   size_t size);
voxkiln_status voxkiln_reconstruction_create(const struct voxkiln_nufft *nufft,
                                             const struct voxkiln_buffer *kspace,
                                             const struct voxkiln_reconstruction_options *options,
                                             struct voxkiln_reconstruction **reconstruction);
void voxkiln_reconstruction_destroy(struct voxkiln_reconstruction *reconstruction);
voxkiln_status voxkiln_reconstruction_run(struct voxkiln_reconstruction *reconstruction,
                                          const struct voxkiln_run_options *options,
                                          int32_t *finished);
voxkiln_status voxkiln_reconstruction_get_image(const struct voxkiln_reconstruction *reconstruction,
                                                struct voxkiln_buffer **image);
voxkiln_status voxkiln_reconstruction_get_coil_maps(const struct voxkiln_reconstruction *reconstruction,
                                                    struct voxkiln_buffer **maps);
voxkiln_status voxkiln_reconstruction_get_report(const struct voxkiln_reconstruction *reconstruction,
                                                 struct voxkiln_reconstruction_report *report,
                                                 size_t size);
voxkiln_status voxkiln_registration_options_init(struct voxkiln_registration_options *options,
                                                 size_t size);
voxkiln_status voxkiln_registration_create(const struct voxkiln_image *fixed,
                                           const struct voxkiln_image *mask,
                                           const struct voxkiln_registration_options *options,
                                           struct voxkiln_registration **registration);
void voxkiln_registration_destroy(struct voxkiln_registration *registration);
voxkiln_status voxkiln_registration_start(struct voxkiln_registration *registration,
                                          const struct voxkiln_image *moving,
                                          const struct voxkiln_image *mask,
                                          const double *initial);
voxkiln_status voxkiln_registration_run(struct voxkiln_registration *registration,
                                        const struct voxkiln_run_options *options,
                                        int32_t *finished);
voxkiln_status voxkiln_registration_get_transform(const struct voxkiln_registration *registration,
                                                  struct voxkiln_transform **transform);
voxkiln_status voxkiln_registration_get_report(const struct voxkiln_registration *registration,
                                               struct voxkiln_registration_report *report,
                                               size_t size);
voxkiln_status voxkiln_run_options_init(struct voxkiln_run_options *options, size_t size);
voxkiln_status voxkiln_segmentation_options_init(struct voxkiln_segmentation_options *options,
                                                 size_t size);
voxkiln_status voxkiln_segmentation_create(const struct voxkiln_image *image,
                                           struct voxkiln_segmentation **segmentation);
void voxkiln_segmentation_destroy(struct voxkiln_segmentation *segmentation);
voxkiln_status voxkiln_segmentation_start(struct voxkiln_segmentation *segmentation,
                                          const struct voxkiln_seed *seeds,
                                          uint64_t count,
                                          const struct voxkiln_segmentation_options *options);
voxkiln_status voxkiln_segmentation_run(struct voxkiln_segmentation *segmentation,
                                        const struct voxkiln_run_options *options,
                                        int32_t *finished);
voxkiln_status voxkiln_segmentation_reset(struct voxkiln_segmentation *segmentation);
voxkiln_status voxkiln_segmentation_get_mask(const struct voxkiln_segmentation *segmentation,
                                             const struct voxkiln_box *part,
                                             struct voxkiln_image **mask);
voxkiln_status voxkiln_segmentation_get_field(const struct voxkiln_segmentation *segmentation,
                                              const struct voxkiln_box *part,
                                              struct voxkiln_image **field);
voxkiln_status voxkiln_segmentation_take_changes(struct voxkiln_segmentation *segmentation,
                                                 struct voxkiln_box *changes);
voxkiln_status voxkiln_segmentation_get_report(const struct voxkiln_segmentation *segmentation,
                                               struct voxkiln_segmentation_report *report,
                                               size_t size);
voxkiln_status voxkiln_segmentation_get_history(const struct voxkiln_segmentation *segmentation,
                                                uint32_t *active,
                                                uint64_t capacity,
                                                uint64_t *count);
voxkiln_status voxkiln_segmentation_get_failed_seeds(const struct voxkiln_segmentation *segmentation,
                                                     uint32_t *seeds,
                                                     uint64_t capacity,
                                                     uint64_t *count);
const char *voxkiln_last_error(void);
voxkiln_status voxkiln_transform_create(const struct voxkiln_device *device,
                                        const double *matrix,
                                        const struct voxkiln_geometry *field_grid,
                                        const float *field,
                                        struct voxkiln_transform **transform);
void voxkiln_transform_destroy(struct voxkiln_transform *transform);
voxkiln_status voxkiln_transform_get_matrix(const struct voxkiln_transform *transform,
                                            double *matrix);
voxkiln_status voxkiln_transform_get_field_grid(const struct voxkiln_transform *transform,
                                                struct voxkiln_geometry *grid);
voxkiln_status voxkiln_transform_read_field(const struct voxkiln_transform *transform,
                                            float *field,
                                            uint64_t count);
voxkiln_status voxkiln_transform_map_points(const struct voxkiln_transform *transform,
                                            const double *points,
                                            uint64_t count,
                                            double *mapped);
voxkiln_status voxkiln_transform_resample(const struct voxkiln_transform *transform,
                                          const struct voxkiln_image *moving,
                                          const struct voxkiln_geometry *grid,
                                          voxkiln_interpolation interpolation,
                                          double outside,
                                          struct voxkiln_image **result);
voxkiln_status voxkiln_transform_jacobian(const struct voxkiln_transform *transform,
                                          const struct voxkiln_geometry *grid,
                                          struct voxkiln_image **result);
voxkiln_status voxkiln_transform_invert(const struct voxkiln_transform *transform,
                                        const struct voxkiln_geometry *grid,
                                        struct voxkiln_residual *residual,
                                        struct voxkiln_transform **inverse);
#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus
#endif  /* VOXKILN_H */
