// Voxkiln: registration, segmentation and NUFFT reconstruction on Vulkan compute.
// SPDX-License-Identifier: Apache-2.0
//
// - A pointer must not be null unless its description says that it may be.
// - Inputs are copied, and never used after the call. Outputs are written only on success.
// - Whatever a call makes is the caller's to destroy: in any order, at any time, on any thread.
// - A callback must return, and not throw or jump out.
// - The child of a fork cannot use its parent's handles, but can make a device of its own.
// - Option structs are set up by their initialisers.
// - Options, infos and reports grow only at the end, and a call touches only the size that it is
//   told. No other struct changes.

#ifndef VOXKILN_H
#define VOXKILN_H

// cbindgen makes this file from src/ffi: UPDATE_HEADER=1 cargo test --release --test header

#include <stddef.h>
#include <stdint.h>

// An array of 32-bit floats on a device. A complex value is two of them, the real part first.
// Threads may share it while none writes to it.
typedef struct voxkiln_buffer voxkiln_buffer;

// A Vulkan device. Threads may share it. Whatever is made from it keeps it alive, so handles can
// be destroyed in any order.
typedef struct voxkiln_device voxkiln_device;

// A scalar image on a device. It never changes, so threads and contexts may share it.
typedef struct voxkiln_image voxkiln_image;

// The operator `y[m] = w[m] Σ S[n] x[n] exp(sign 2πi k[m]·(n - ⌊N/2⌋)/N) / √ΠN`, with `k` in cycles
// per field of view, and optional weights `w` and coil maps `S`. It has one user at a time.
//
// Images are complex with x fastest, one frame after another. Samples are complex too: all of one
// coil, then the next coil, then the next frame. Without maps, coils are just more frames.
typedef struct voxkiln_nufft voxkiln_nufft;

// One image on its way out of k-space. It has one user at a time, and does not depend on the
// NUFFT context that it was made from.
typedef struct voxkiln_reconstruction voxkiln_reconstruction;

// A fixed image that is prepared for registration, and the moving image on its way onto it. It has
// one user at a time.
typedef struct voxkiln_registration voxkiln_registration;

// An image on a device that can be segmented again and again. It has one user at a time.
typedef struct voxkiln_segmentation voxkiln_segmentation;

// A map `x -> A(x + u(x))` from the fixed image's world to the moving image's, as in ITK: a 4×4
// matrix `A` after an optional displacement field `u`. The field is interpolated linearly, and is
// zero outside its grid. A transform never changes, so threads may share it.
typedef struct voxkiln_transform voxkiln_transform;

// What a call returns. Unless it is `VOXKILN_OK`, no output was written, and
// `voxkiln_last_error` names the cause.
typedef int32_t voxkiln_status;

// How one job of the self-check went.
typedef struct voxkiln_check_result {
  // The job.
  char name[64];
  // Why it did not pass, or else empty.
  char failure[512];
  // How far it was from the known answer: the mean distance in voxels for a registration, the
  // share of wrong voxels for a segmentation, and otherwise the relative error. NaN if the job
  // had no answer.
  double error;
  // The greatest error that passes.
  double bound;
  // With the compilation of whatever kernels the device had not yet run.
  double seconds;
  // Not zero if the error is within the bound.
  int32_t passed;
} voxkiln_check_result;

// Hears of each job of the self-check as it ends, on the calling thread. `result` is valid until
// it returns: 0 to go on, and anything else to cancel.
typedef int32_t (*voxkiln_check_callback)(void *user, const struct voxkiln_check_result *result);

// What a device is.
typedef int32_t voxkiln_device_kind;

// A device as users see it.
typedef struct voxkiln_device_info {
  // The driver's name for the device.
  char name[256];
  // The driver's name and version.
  char driver[256];
  // The size of its largest memory heap, in bytes.
  uint64_t memory;
  // Its place in the list of devices.
  uint32_t index;
  // What it is.
  voxkiln_device_kind kind;
} voxkiln_device_info;

// How kernels share out their work. Results differ only by rounding, and a fill
// ends with the same mask, after another number of steps.
typedef int64_t voxkiln_kernel_shapes;

// How to make a device.
typedef struct voxkiln_device_options {
  // Set by the initialiser.
  size_t struct_size;
  // An index into the list of devices, or part of a name. Null, the default, takes the variable
  // `VOXKILN_DEVICE`, or else the first device.
  const char *selector;
  // Not zero to time every kernel; see `voxkiln_device_take_profile`.
  int32_t profile;
  // Not zero to run under the Khronos validation layer, and to fail on any message of it. The
  // variable `VOXKILN_VALIDATE=1` does the same.
  int32_t validate;
  // Lets a machine without a GPU test the kernels that a GPU runs.
  voxkiln_kernel_shapes kernel_shapes;
} voxkiln_device_options;

// The time that a device spent in one kernel.
typedef struct voxkiln_kernel_time {
  // The shader's name, or the kind of transfer.
  char name[64];
  // How often it ran.
  uint64_t calls;
  // The sum over all calls.
  double seconds;
  // The least that those calls read and wrote, in bytes; 0 where that is not counted.
  uint64_t bytes;
} voxkiln_kernel_time;

// A grid of voxels in the world. Any world frame works, RAS or LPS, if the images of one call
// share it.
typedef struct voxkiln_geometry {
  // Voxels along i, j and k. A 2D image has one along k.
  uint64_t size[3];
  // The 4×4 matrix, row by row, from a voxel's index to the world position of its centre.
  double index_to_world[16];
} voxkiln_geometry;

// The type of a voxel.
typedef int32_t voxkiln_type;

// How much a log record matters.
typedef int32_t voxkiln_log_level;

// Hears log records, on any thread that is inside the library. It must not call the library.
typedef void (*voxkiln_log_callback)(void *user, voxkiln_log_level level, const char *message);

// What a trajectory's numbers mean.
typedef int32_t voxkiln_units;

// The order of a sample's components.
typedef int32_t voxkiln_order;

// What a plan is made from, besides the trajectory.
typedef struct voxkiln_nufft_options {
  // Set by the initialiser.
  size_t struct_size;
  // Voxels along x, y and z; one along z in 2D. It has no default.
  uint64_t size[3];
  // The relative error to stay below: 1e-3 by default, from 1e-5 to 0.1.
  double tolerance;
  // The floats for each sample of a trajectory: 3 by default, or 2 in 2D.
  uint32_t components;
  // Cycles per field of view by default.
  voxkiln_units units;
  // XYZ by default.
  voxkiln_order order;
  // The sign of the forward transform's exponent: -1 by default, or 1.
  int32_t sign;
} voxkiln_nufft_options;

// What a plan chose.
typedef struct voxkiln_nufft_info {
  // Cells in the oversampled grid.
  uint64_t grid[3];
  // The interpolator's width along each axis.
  uint64_t taps;
  // Samples in the trajectory.
  uint64_t samples;
  // The relative error that the plan expects.
  double predicted_error;
} voxkiln_nufft_info;

// How an image is found.
typedef int32_t voxkiln_solver;

// How to reconstruct. The defaults do not depend on the data's scale.
typedef struct voxkiln_reconstruction_options {
  // Set by the initialiser.
  size_t struct_size;
  // CG by default.
  voxkiln_solver solver;
  // 0, the default, is at most 30 for CG and 200 for TV. Unless this or the tolerance is set, CG
  // also stops where it would only fit noise.
  uint32_t max_iterations;
  // Where to stop: the fall of CG's residual, or TV's relative change in one iteration. 0, the
  // default, is the solver's own.
  double tolerance;
  // For TV, the noise's deviation in a complex sample. 0, the default, estimates it.
  double noise;
  // For TV with estimated noise: 1 by default, more to smooth more, less to keep more detail.
  double regularisation;
} voxkiln_reconstruction_options;

// Hears an estimate from 0 to 1 of how much is done, on the calling thread, ten to twenty times
// a second. It returns 0 to go on, and anything else to cancel. It may destroy any handle. If that
// is the running context, the run fails with `VOXKILN_ERROR_STATE`.
typedef int32_t (*voxkiln_progress_callback)(void *user, double fraction);

// How far to run a job, and who hears of it.
typedef struct voxkiln_run_options {
  // Set by the initialiser.
  size_t struct_size;
  // Return after this many steps, so that a viewer can draw. 0, the default, runs to the end.
  // Steps that a cancel interrupted are finished first, however many they are.
  uint64_t max_steps;
  // Null by default.
  voxkiln_progress_callback progress;
  // Passed to `progress`.
  void *user;
} voxkiln_run_options;

// How far a reconstruction has come.
typedef struct voxkiln_reconstruction_report {
  // The noise's deviation that TV works with; otherwise 0.
  double noise;
  // The solver's iterations, without those of the fit that TV starts from.
  uint32_t iterations;
  // Whether the tolerance was met.
  int32_t converged;
} voxkiln_reconstruction_report;

// The kind of transform to find. Each starts from the ones before it.
typedef int32_t voxkiln_model;

// What a registration minimises.
typedef int32_t voxkiln_metric;

// How a displacement field is found.
typedef int32_t voxkiln_deformation;

// What a displacement field must be able to follow.
typedef int32_t voxkiln_preset;

// How to register. The initialiser sets each choice to its `DEFAULT`.
typedef struct voxkiln_registration_options {
  // Set by the initialiser.
  size_t struct_size;
  // The kind of transform to find.
  voxkiln_model model;
  // What is minimised.
  voxkiln_metric metric;
  // How a displacement field is found.
  voxkiln_deformation deformation;
  // What a displacement field must be able to follow.
  voxkiln_preset preset;
  // Multiplies the field's stiffness: 1 by default, from 0.01 to 100.
  double smoothness;
  // Not zero, the default, to also try other starts than the given one: the images' centres and
  // centroids on one another, under several rotations.
  int64_t search;
} voxkiln_registration_options;

// How far a registration has come.
typedef struct voxkiln_registration_report {
  // The metric at the given start. Lower is better. It is 0 if the images do not overlap there.
  double metric_before;
  // The metric under the current transform.
  double metric_after;
  // The share of the fixed image's samples that lands on the moving image.
  double overlap;
  // The least Jacobian determinant, as of the last finished level.
  double least_jacobian;
  // Evaluations of the metric, over all levels.
  uint32_t iterations;
  // Whether the last level met its tolerance before its limit of iterations.
  int32_t converged;
} voxkiln_registration_report;

// How a front moves.
typedef int32_t voxkiln_front;

// Where a front grows.
typedef int32_t voxkiln_speed;

// Everything but the seeds that a segmentation depends on. Lengths are in world units. The images
// may be null, as they are by default, and may have grids of their own.
typedef struct voxkiln_segmentation_options {
  // Set by the initialiser.
  size_t struct_size;
  // The fill by default.
  voxkiln_front front;
  // An estimated window by default.
  voxkiln_speed speed;
  // The lowest and the highest intensity, for `VOXKILN_SPEED_WINDOW`. Either may be infinite.
  double window[2];
  // In intensity per world unit, for `VOXKILN_SPEED_EDGES`.
  double edge_threshold;
  // From -1 (shrink) to 1 (grow), for `VOXKILN_SPEED_IMAGE`.
  const struct voxkiln_image *speed_image;
  // The deviation of a Gaussian on the image: 0 by default, and at most 3 voxels.
  double smoothing;
  // The radius of curvature that stops a front at full speed. 0 is a quarter of a voxel.
  double surface_smoothness;
  // The radius of the thinnest bridge that the front crosses. 0 is about half a voxel.
  double leak_radius;
  // The front also starts wherever this is not zero, which refines an existing mask.
  const struct voxkiln_image *seed_mask;
  // The front never enters where this is not zero.
  const struct voxkiln_image *barrier;
  // The front never leaves where this is not zero.
  const struct voxkiln_image *region;
} voxkiln_segmentation_options;

// Where a front starts.
typedef struct voxkiln_seed {
  // The voxel's i, j and k, from zero.
  int64_t index[3];
  // A sphere's radius in world units. 0 is a click, which is widened as far as it needs to grow.
  double radius;
} voxkiln_seed;

// A box of voxels. It is empty if any size is zero.
typedef struct voxkiln_box {
  // The index of its first voxel.
  uint64_t first[3];
  // Voxels along i, j and k.
  uint64_t size[3];
} voxkiln_box;

// How far a segmentation has come.
typedef struct voxkiln_segmentation_report {
  // Steps taken.
  uint64_t steps;
  // The size of the active set, summed over the steps. The fill counts bricks of 4×4×4 voxels.
  uint64_t updates;
  // The size of the active set now, which is 0 at the end.
  uint64_t active;
  // Voxels in the mask.
  uint64_t voxels;
  // Their volume in world units, or in 2D their area.
  double volume;
  // The box around them.
  struct voxkiln_box bounds;
  // The window in use, given or estimated; zeros for another speed.
  double window[2];
  // At the end, how many seeds came to nothing; see `voxkiln_segmentation_get_failed_seeds`.
  uint64_t failed_seeds;
} voxkiln_segmentation_report;

// How to read an image between its voxels.
typedef int32_t voxkiln_interpolation;

// How far points end from where they began, after a transform and its inverse, in world units.
typedef struct voxkiln_residual {
  // On average.
  double mean;
  // At most.
  double max;
} voxkiln_residual;

// A GPU with its own memory.
#define VOXKILN_DEVICE_DISCRETE 0

// A GPU that shares the host's memory.
#define VOXKILN_DEVICE_INTEGRATED 1

// A virtual GPU, or one of an unknown kind.
#define VOXKILN_DEVICE_OTHER 2

// A driver that runs on the CPU, such as lavapipe.
#define VOXKILN_DEVICE_SOFTWARE 3

// Those that the variable `VOXKILN_KERNEL_SHAPES` names (`gpu` or `cpu`), or else the quicker.
#define VOXKILN_KERNEL_SHAPES_DEFAULT 0

// Many small invocations. This is the default on every device but lavapipe.
#define VOXKILN_KERNEL_SHAPES_GPU 1

// Few large invocations, for lavapipe alone. A GPU runs them slowly, and SwiftShader may never
// finish compiling them.
#define VOXKILN_KERNEL_SHAPES_CPU 2

// `uint8_t`.
#define VOXKILN_UINT8 1

// `int8_t`.
#define VOXKILN_INT8 2

// `uint16_t`.
#define VOXKILN_UINT16 3

// `int16_t`.
#define VOXKILN_INT16 4

// `uint32_t`.
#define VOXKILN_UINT32 5

// `int32_t`.
#define VOXKILN_INT32 6

// `float`.
#define VOXKILN_FLOAT32 7

// `double`. The device keeps it as `float`.
#define VOXKILN_FLOAT64 8

// A fault in Voxkiln or in the driver.
#define VOXKILN_LOG_ERROR 1

// Something that a user may want to mend, such as a GPU that cannot be used.
#define VOXKILN_LOG_WARNING 2

// Which device was chosen.
#define VOXKILN_LOG_INFO 3

// Plans, levels and pipelines.
#define VOXKILN_LOG_DEBUG 4

// The band is ±N/2, as in BART.
#define VOXKILN_UNITS_CYCLES_PER_FOV 0

// The band is ±1/2.
#define VOXKILN_UNITS_CYCLES_PER_PIXEL 1

// The band is ±π, as in FINUFFT.
#define VOXKILN_UNITS_RADIANS 2

// The first belongs to the image's fastest axis, as in BART.
#define VOXKILN_ORDER_XYZ 0

// The last does, as for a C array's indices.
#define VOXKILN_ORDER_ZYX 1

// Least squares by conjugate gradients: CG-SENSE for several coils.
#define VOXKILN_SOLVER_CG 0

// The density-compensated adjoint, with the coils combined.
#define VOXKILN_SOLVER_GRIDDING 1

// The least total variation that fits the data to within its noise, by GBPDNA.
#define VOXKILN_SOLVER_TV 2

// Deformable if a deformation or a preset is named, and otherwise rigid.
#define VOXKILN_MODEL_DEFAULT -1

// Rotation and translation.
#define VOXKILN_MODEL_RIGID 0

// Also scaling and shear.
#define VOXKILN_MODEL_AFFINE 1

// A linear part and a displacement field, which never folds once it is finished.
#define VOXKILN_MODEL_DEFORMABLE 2

// Local correlation, or SSD for gradient flow.
#define VOXKILN_METRIC_DEFAULT 0

// Squared differences, for images with the same intensities.
#define VOXKILN_METRIC_SSD 1

// Local correlation, for any two contrasts.
#define VOXKILN_METRIC_LNCC 2

// Mutual information, for any two contrasts whose relation is the same everywhere.
#define VOXKILN_METRIC_MI 3

// Elastic.
#define VOXKILN_DEFORMATION_DEFAULT -1

// Gauss-Newton on the metric plus an elastic energy.
#define VOXKILN_DEFORMATION_ELASTIC 0

// Regularised gradient flow on SSD.
#define VOXKILN_DEFORMATION_GRADIENT_FLOW 1

// Same subject.
#define VOXKILN_PRESET_DEFAULT -1

// Motion and slow change in one person.
#define VOXKILN_PRESET_SAME_SUBJECT 0

// The differences between two people.
#define VOXKILN_PRESET_INTER_SUBJECT 1

// The monotone fill.
#define VOXKILN_FRONT_FILL 0

// The level set with intensity and curvature terms.
#define VOXKILN_FRONT_LEVEL_SET 1

// In a window of intensities that is estimated around the seeds.
#define VOXKILN_SPEED_ESTIMATED_WINDOW 0

// In `window`.
#define VOXKILN_SPEED_WINDOW 1

// Where the gradient is below `edge_threshold`.
#define VOXKILN_SPEED_EDGES 2

// Where `speed_image` is positive.
#define VOXKILN_SPEED_IMAGE 3

// The call did what was asked.
#define VOXKILN_OK 0

// An argument is wrong, or past a documented limit.
#define VOXKILN_ERROR_ARGUMENT 1

// Calls came in the wrong order, or another call is using the context. Or a handle has been
// destroyed or came through a fork, or another thread is ending the process.
#define VOXKILN_ERROR_STATE 2

// No Vulkan device can be used. The message says what to install.
#define VOXKILN_ERROR_NO_DEVICE 3

// Host or device memory ran out.
#define VOXKILN_ERROR_OUT_OF_MEMORY 4

// The driver gave the device up. Its handles can still be destroyed, and a new device made.
#define VOXKILN_ERROR_DEVICE_LOST 5

// The progress callback cancelled the run. Another run goes on from there.
#define VOXKILN_ERROR_CANCELLED 6

// The job ran, and found no answer that can be trusted.
#define VOXKILN_ERROR_NO_RESULT 7

// A fault in Voxkiln or in the driver.
#define VOXKILN_ERROR_INTERNAL 8

// Linear. The result has floats.
#define VOXKILN_INTERPOLATION_LINEAR 0

// The nearest voxel. The result has the image's type.
#define VOXKILN_INTERPOLATION_NEAREST 1

// The Catmull-Rom spline. The result has floats.
#define VOXKILN_INTERPOLATION_CUBIC 2

// The label with the most linear weight. The result has the image's type.
#define VOXKILN_INTERPOLATION_LABEL 3

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The library's version, as "major.minor.patch". The text is static.
const char *voxkiln_version(void);

// Makes a buffer of `count` floats from `values`, which must be finite, or of zeros if that is
// null.
voxkiln_status voxkiln_buffer_create(const struct voxkiln_device *device,
                                     const float *values,
                                     uint64_t count,
                                     struct voxkiln_buffer **buffer);

// Frees a buffer. Null is ignored.
void voxkiln_buffer_destroy(struct voxkiln_buffer *buffer);

// The number of floats in a buffer.
voxkiln_status voxkiln_buffer_get_count(const struct voxkiln_buffer *buffer, uint64_t *count);

// Replaces all `count` floats of a buffer. They must be finite.
voxkiln_status voxkiln_buffer_write(struct voxkiln_buffer *buffer,
                                    const float *values,
                                    uint64_t count);

// Copies all `count` floats of a buffer to the host.
voxkiln_status voxkiln_buffer_read(const struct voxkiln_buffer *buffer,
                                   float *values,
                                   uint64_t count);

// Runs each job on a small case whose answer is known, which takes a few seconds. Unless all pass,
// it fails with `VOXKILN_ERROR_NO_RESULT`, and the message names the device, its driver, and each
// job that was wrong or failed. `callback` hears of every job either way. It may be null, and so
// may `user`, which is passed to it.
voxkiln_status voxkiln_device_check(const struct voxkiln_device *device,
                                    voxkiln_check_callback callback,
                                    void *user);

// Counts the devices that can be used. They are listed best first: GPUs, then software. Without
// any, this fails with a message that says what to install.
voxkiln_status voxkiln_device_count(uint32_t *count);

// Describes a device of the list. `size` is `sizeof *info`.
voxkiln_status voxkiln_device_describe(uint32_t index,
                                       struct voxkiln_device_info *info,
                                       size_t size);

// Sets the defaults. `size` is `sizeof *options`.
voxkiln_status voxkiln_device_options_init(struct voxkiln_device_options *options, size_t size);

// Opens a device. `options` may be null.
voxkiln_status voxkiln_device_create(const struct voxkiln_device_options *options,
                                     struct voxkiln_device **device);

// Gives a device up. Null is ignored.
void voxkiln_device_destroy(struct voxkiln_device *device);

// Says which device this is. `size` is `sizeof *info`.
voxkiln_status voxkiln_device_get_info(const struct voxkiln_device *device,
                                       struct voxkiln_device_info *info,
                                       size_t size);

// The bytes in the device's images, buffers and contexts: now, and at most since the last call.
voxkiln_status voxkiln_device_take_memory_usage(const struct voxkiln_device *device,
                                                uint64_t *current,
                                                uint64_t *peak);

// Gives the driver back the memory that the device keeps for later jobs: up to a quarter of a
// GPU's. Call this when the host needs that memory. Every handle stays valid.
voxkiln_status voxkiln_device_release_memory(const struct voxkiln_device *device);

// The time in each kernel since the last call, longest first. Writes up to `capacity` entries,
// and sets `count` to how many there were. The device must have been made with `profile`.
voxkiln_status voxkiln_device_take_profile(const struct voxkiln_device *device,
                                           struct voxkiln_kernel_time *kernels,
                                           uint64_t capacity,
                                           uint64_t *count);

// How many submissions the device has had since the last call, and the longest one's seconds.
voxkiln_status voxkiln_device_take_submissions(const struct voxkiln_device *device,
                                               uint64_t *count,
                                               double *longest);

// Times copies between two buffers of 256 MiB, and counts the bytes both read and written.
voxkiln_status voxkiln_device_measure_bandwidth(const struct voxkiln_device *device,
                                                double *bytes_per_second);

// Copies an image to the device. `voxels` points to the one at index (0, 0, 0). `strides` are the
// bytes from one voxel to the next along i, j and k, and may be negative; null means packed, with
// i fastest.
voxkiln_status voxkiln_image_create(const struct voxkiln_device *device,
                                    const struct voxkiln_geometry *geometry,
                                    voxkiln_type voxel_type,
                                    const void *voxels,
                                    const int64_t *strides,
                                    struct voxkiln_image **image);

// Makes an image of the magnitudes of a buffer's complex values, such as a reconstruction,
// without leaving the device.
voxkiln_status voxkiln_image_create_magnitude(const struct voxkiln_buffer *buffer,
                                              const struct voxkiln_geometry *geometry,
                                              struct voxkiln_image **image);

// Gives an image up. Contexts that use it keep it. Null is ignored.
void voxkiln_image_destroy(struct voxkiln_image *image);

// An image's size and place.
voxkiln_status voxkiln_image_get_geometry(const struct voxkiln_image *image,
                                          struct voxkiln_geometry *geometry);

// The type of an image's voxels on the device.
voxkiln_status voxkiln_image_get_type(const struct voxkiln_image *image, voxkiln_type *voxel_type);

// Copies an image's voxels to the host, laid out as for `voxkiln_image_create`. `voxel_type` must
// be the image's own, or `VOXKILN_FLOAT64` for an image of floats.
voxkiln_status voxkiln_image_read(const struct voxkiln_image *image,
                                  voxkiln_type voxel_type,
                                  void *voxels,
                                  const int64_t *strides);

// Sends records of `level` and graver ones to `callback`, for the whole process. Null stops that.
// Once this returns, the callback before it is not called again. The library never prints.
voxkiln_status voxkiln_set_log_callback(voxkiln_log_callback callback,
                                        void *user,
                                        voxkiln_log_level level);

// Sets the defaults. `size` is `sizeof *options`.
voxkiln_status voxkiln_nufft_options_init(struct voxkiln_nufft_options *options, size_t size);

// The bytes of device memory that a plan will keep, to transform `channels` coils or frames of
// `samples` samples forward and back. Weights, maps and the data are not counted.
voxkiln_status voxkiln_nufft_query_memory(const struct voxkiln_nufft_options *options,
                                          uint64_t samples,
                                          uint32_t channels,
                                          uint64_t *bytes);

// Plans the transform on the trajectory's device. The trajectory has all the components of one
// sample, then of the next. It may go a little past the band; far outside, it is refused.
voxkiln_status voxkiln_nufft_create(const struct voxkiln_buffer *trajectory,
                                    const struct voxkiln_nufft_options *options,
                                    struct voxkiln_nufft **nufft);

// Frees a context. Null is ignored.
void voxkiln_nufft_destroy(struct voxkiln_nufft *nufft);

// Says what the plan chose. `size` is `sizeof *info`.
voxkiln_status voxkiln_nufft_get_info(const struct voxkiln_nufft *nufft,
                                      struct voxkiln_nufft_info *info,
                                      size_t size);

// Replaces the trajectory, keeping the plan and its pipelines. The weights are dropped.
voxkiln_status voxkiln_nufft_set_trajectory(struct voxkiln_nufft *nufft,
                                            const struct voxkiln_buffer *trajectory);

// Copies one real weight for each sample. Null drops the weights.
voxkiln_status voxkiln_nufft_set_weights(struct voxkiln_nufft *nufft,
                                         const struct voxkiln_buffer *weights);

// Copies one complex image for each coil. Null drops the maps.
voxkiln_status voxkiln_nufft_set_coil_maps(struct voxkiln_nufft *nufft,
                                           const struct voxkiln_buffer *maps);

// Makes a buffer of each sample's density compensation, by the method of Pipe and Menon. As
// weights, it makes the adjoint an image on the right scale.
voxkiln_status voxkiln_nufft_compensate_density(struct voxkiln_nufft *nufft,
                                                struct voxkiln_buffer **weights);

// Sets `samples` to the forward transform of `images`.
voxkiln_status voxkiln_nufft_forward(struct voxkiln_nufft *nufft,
                                     const struct voxkiln_buffer *images,
                                     struct voxkiln_buffer *samples);

// Sets `images` to the adjoint transform of `samples`. The same input gives the same bits.
voxkiln_status voxkiln_nufft_adjoint(struct voxkiln_nufft *nufft,
                                     const struct voxkiln_buffer *samples,
                                     struct voxkiln_buffer *images);

// Sets `results` to the adjoint of the forward transform of `images`. Where Toeplitz embedding is
// faster, the first call sets it up, which keeps 12 bytes for each cell of a doubled image.
voxkiln_status voxkiln_nufft_normal(struct voxkiln_nufft *nufft,
                                    const struct voxkiln_buffer *images,
                                    struct voxkiln_buffer *results);

// Sets the defaults. `size` is `sizeof *options`.
voxkiln_status voxkiln_reconstruction_options_init(struct voxkiln_reconstruction_options *options,
                                                   size_t size);

// Copies `kspace`, which has the samples of one coil after another. `options` may be null.
//
// The misfit is weighted by the root of the density compensation, or by the operator's weights if
// it has any. Without coil maps, those of several coils are estimated from the centre of k-space.
voxkiln_status voxkiln_reconstruction_create(const struct voxkiln_nufft *nufft,
                                             const struct voxkiln_buffer *kspace,
                                             const struct voxkiln_reconstruction_options *options,
                                             struct voxkiln_reconstruction **reconstruction);

// Frees a context. Null is ignored.
void voxkiln_reconstruction_destroy(struct voxkiln_reconstruction *reconstruction);

// Runs on, after making the weights and the maps. `finished` says whether any step is left.
// It and `options` may be null.
voxkiln_status voxkiln_reconstruction_run(struct voxkiln_reconstruction *reconstruction,
                                          const struct voxkiln_run_options *options,
                                          int32_t *finished);

// Makes a buffer of the complex image so far, on the scale of the forward transform.
voxkiln_status voxkiln_reconstruction_get_image(const struct voxkiln_reconstruction *reconstruction,
                                                struct voxkiln_buffer **image);

// Makes a buffer of the coil maps in use. One coil has none, unless the operator had.
voxkiln_status voxkiln_reconstruction_get_coil_maps(const struct voxkiln_reconstruction *reconstruction,
                                                    struct voxkiln_buffer **maps);

// Says how far it has come. `size` is `sizeof *report`.
voxkiln_status voxkiln_reconstruction_get_report(const struct voxkiln_reconstruction *reconstruction,
                                                 struct voxkiln_reconstruction_report *report,
                                                 size_t size);

// Sets the defaults. `size` is `sizeof *options`.
voxkiln_status voxkiln_registration_options_init(struct voxkiln_registration_options *options,
                                                 size_t size);

// Checks the options, and replaces each `DEFAULT` with what a registration would use. So a host
// can know beforehand whether there will be a field.
voxkiln_status voxkiln_registration_options_resolve(struct voxkiln_registration_options *options);

// Prepares a fixed image for any number of moving ones. Only voxels count that are finite, and
// where `mask` is not zero. The mask may have its own grid. It and `options` may be null.
voxkiln_status voxkiln_registration_create(const struct voxkiln_image *fixed,
                                           const struct voxkiln_image *mask,
                                           const struct voxkiln_registration_options *options,
                                           struct voxkiln_registration **registration);

// Frees a context. Null is ignored.
void voxkiln_registration_destroy(struct voxkiln_registration *registration);

// Begins with a moving image. `mask` may be null. `initial` is 16 numbers, row by row, or null to
// start from where the geometries place the images.
voxkiln_status voxkiln_registration_start(struct voxkiln_registration *registration,
                                          const struct voxkiln_image *moving,
                                          const struct voxkiln_image *mask,
                                          const double *initial);

// Runs on. It fails with `VOXKILN_ERROR_NO_RESULT` if the images end up matching no better than by
// chance. `finished` says whether any step is left. It and `options` may be null.
voxkiln_status voxkiln_registration_run(struct voxkiln_registration *registration,
                                        const struct voxkiln_run_options *options,
                                        int32_t *finished);

// Makes a copy of the transform so far.
voxkiln_status voxkiln_registration_get_transform(const struct voxkiln_registration *registration,
                                                  struct voxkiln_transform **transform);

// Measures the transform so far. `size` is `sizeof *report`.
voxkiln_status voxkiln_registration_get_report(const struct voxkiln_registration *registration,
                                               struct voxkiln_registration_report *report,
                                               size_t size);

// Sets the defaults. `size` is `sizeof *options`.
voxkiln_status voxkiln_run_options_init(struct voxkiln_run_options *options, size_t size);

// Sets the defaults. `size` is `sizeof *options`.
voxkiln_status voxkiln_segmentation_options_init(struct voxkiln_segmentation_options *options,
                                                 size_t size);

// Makes a context for an image. Its mask is empty.
voxkiln_status voxkiln_segmentation_create(const struct voxkiln_image *image,
                                           struct voxkiln_segmentation **segmentation);

// Frees a context. Null is ignored.
void voxkiln_segmentation_destroy(struct voxkiln_segmentation *segmentation);

// Forgets the last result, and plants `count` seeds. Call it again whenever a seed, the window or
// a barrier changes: the time goes with the region, not with the image. `options` may be null.
voxkiln_status voxkiln_segmentation_start(struct voxkiln_segmentation *segmentation,
                                          const struct voxkiln_seed *seeds,
                                          uint64_t count,
                                          const struct voxkiln_segmentation_options *options);

// Runs on. It fails with `VOXKILN_ERROR_NO_RESULT` if no seed could grow. `finished` says whether
// any step is left. It and `options` may be null.
voxkiln_status voxkiln_segmentation_run(struct voxkiln_segmentation *segmentation,
                                        const struct voxkiln_run_options *options,
                                        int32_t *finished);

// Empties the mask.
voxkiln_status voxkiln_segmentation_reset(struct voxkiln_segmentation *segmentation);

// Makes an image of the mask so far: `VOXKILN_UINT8`, 1 inside and 0 outside. `part` is a box of
// it, or null for all of it.
voxkiln_status voxkiln_segmentation_get_mask(const struct voxkiln_segmentation *segmentation,
                                             const struct voxkiln_box *part,
                                             struct voxkiln_image **mask);

// Like `voxkiln_segmentation_get_mask`, for floats from -1 outside to 1 inside. Their zero level
// is the surface, between the voxels.
voxkiln_status voxkiln_segmentation_get_field(const struct voxkiln_segmentation *segmentation,
                                              const struct voxkiln_box *part,
                                              struct voxkiln_image **field);

// The box around the voxels of the mask that have changed since the last call, or since it was
// empty.
voxkiln_status voxkiln_segmentation_take_changes(struct voxkiln_segmentation *segmentation,
                                                 struct voxkiln_box *changes);

// Measures the mask so far. `size` is `sizeof *report`.
voxkiln_status voxkiln_segmentation_get_report(const struct voxkiln_segmentation *segmentation,
                                               struct voxkiln_segmentation_report *report,
                                               size_t size);

// The size of the active set at each step. Writes up to `capacity` of them, and sets `count` to
// how many there are.
voxkiln_status voxkiln_segmentation_get_history(const struct voxkiln_segmentation *segmentation,
                                                uint32_t *active,
                                                uint64_t capacity,
                                                uint64_t *count);

// Likewise, the places in the array of seeds of those that came to nothing.
voxkiln_status voxkiln_segmentation_get_failed_seeds(const struct voxkiln_segmentation *segmentation,
                                                     uint32_t *seeds,
                                                     uint64_t capacity,
                                                     uint64_t *count);

// The message of the last call that failed on this thread, in UTF-8. It is never null, and is
// valid until another call fails on this thread.
const char *voxkiln_last_error(void);

// Makes a transform from 16 numbers, row by row, and a field. Without one, `field_grid` and
// `field` are null. `field` has world x, y and z for each node of `field_grid`, with i fastest.
voxkiln_status voxkiln_transform_create(const struct voxkiln_device *device,
                                        const double *matrix,
                                        const struct voxkiln_geometry *field_grid,
                                        const float *field,
                                        struct voxkiln_transform **transform);

// Frees a transform. Null is ignored.
void voxkiln_transform_destroy(struct voxkiln_transform *transform);

// Writes the 16 numbers of `A`, row by row.
voxkiln_status voxkiln_transform_get_matrix(const struct voxkiln_transform *transform,
                                            double *matrix);

// The grid of the field. For a transform without one, its size is zero.
voxkiln_status voxkiln_transform_get_field_grid(const struct voxkiln_transform *transform,
                                                struct voxkiln_geometry *grid);

// Copies the field to the host: `count` floats, three for each node.
voxkiln_status voxkiln_transform_read_field(const struct voxkiln_transform *transform,
                                            float *field,
                                            uint64_t count);

// Maps `count` world points of three numbers each. `mapped` may be `points` itself.
voxkiln_status voxkiln_transform_map_points(const struct voxkiln_transform *transform,
                                            const double *points,
                                            uint64_t count,
                                            double *mapped);

// Samples `moving` at the mapped voxel centres of `grid`, which is normally the fixed image's.
// Voxels that miss it get the value `outside`.
voxkiln_status voxkiln_transform_resample(const struct voxkiln_transform *transform,
                                          const struct voxkiln_image *moving,
                                          const struct voxkiln_geometry *grid,
                                          voxkiln_interpolation interpolation,
                                          double outside,
                                          struct voxkiln_image **result);

// Makes an image of the Jacobian determinant, the local change of volume, on `grid`.
voxkiln_status voxkiln_transform_jacobian(const struct voxkiln_transform *transform,
                                          const struct voxkiln_geometry *grid,
                                          struct voxkiln_image **result);

// Makes the inverse. Its field, if it needs one, has a node at each voxel of `grid`, which is
// normally the moving image's. `residual` may be null.
voxkiln_status voxkiln_transform_invert(const struct voxkiln_transform *transform,
                                        const struct voxkiln_geometry *grid,
                                        struct voxkiln_residual *residual,
                                        struct voxkiln_transform **inverse);

// Makes the transform that maps `x` to `second(first(x))`. If at most one of them has a field, it
// is exact, and `grid` is not used and may be null. Otherwise its field has a node at each voxel of
// `grid`, which is normally the fixed image's: it holds at those, and displaces nothing outside.
voxkiln_status voxkiln_transform_compose(const struct voxkiln_transform *first,
                                         const struct voxkiln_transform *second,
                                         const struct voxkiln_geometry *grid,
                                         struct voxkiln_transform **result);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* VOXKILN_H */
