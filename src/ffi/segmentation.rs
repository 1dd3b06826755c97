//! Segmentation contexts.

use std::mem::MaybeUninit;

use parking_lot::Mutex;

use super::arguments::{array, choice, put, put_list, required, unless_zero};
use super::handles::{Context, context, destroy, held, held_unless_null, put_handle};
use super::image::voxkiln_image;
use super::run::{run, voxkiln_run_options};
use super::status::{boundary, voxkiln_status};
use super::versioned::{Options, init_options, put_struct, read_options, versions};
use crate::error::require;
use crate::segmentation::{Bounds, MAX_SEEDS, Method, Request, Seed, Segmentation, Speed};
use crate::{Error, Result, Runner};

/// An image on a device that can be segmented again and again. It has one user at a time.
pub struct voxkiln_segmentation(Mutex<Runner<Segmentation>>);

impl Context for voxkiln_segmentation {
    const NAME: &'static str = "segmentation";
    type Inner = Runner<Segmentation>;

    fn inner(&self) -> &Mutex<Runner<Segmentation>> {
        &self.0
    }
}

/// How a front moves.
pub type voxkiln_front = i32;
/// The monotone fill.
pub const VOXKILN_FRONT_FILL: voxkiln_front = 0;
/// The level set with intensity and curvature terms.
pub const VOXKILN_FRONT_LEVEL_SET: voxkiln_front = 1;

/// Where a front grows.
pub type voxkiln_speed = i32;
/// In a window of intensities that is estimated around the seeds.
pub const VOXKILN_SPEED_ESTIMATED_WINDOW: voxkiln_speed = 0;
/// In `window`.
pub const VOXKILN_SPEED_WINDOW: voxkiln_speed = 1;
/// Where the gradient is below `edge_threshold`.
pub const VOXKILN_SPEED_EDGES: voxkiln_speed = 2;
/// Where `speed_image` is positive.
pub const VOXKILN_SPEED_IMAGE: voxkiln_speed = 3;

/// Where a front starts.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct voxkiln_seed {
    /// The voxel's i, j and k, from zero.
    pub index: [i64; 3],
    /// A sphere's radius in world units. 0 is a click, which is widened as far as it needs to grow.
    pub radius: f64,
}

/// A box of voxels. It is empty if any size is zero.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct voxkiln_box {
    /// The index of its first voxel.
    pub first: [u64; 3],
    /// Voxels along i, j and k.
    pub size: [u64; 3],
}

impl From<Bounds> for voxkiln_box {
    fn from(Bounds { first, size }: Bounds) -> Self {
        Self { first: first.map(u64::from), size: size.map(u64::from) }
    }
}

impl From<&voxkiln_box> for Bounds {
    fn from(given: &voxkiln_box) -> Self {
        let [first, size] =
            [given.first, given.size].map(|index| index.map(|i| i.try_into().unwrap_or(u32::MAX)));
        Self { first, size }
    }
}

/// Everything but the seeds that a segmentation depends on. Lengths are in world units. The images
/// may be null, as they are by default, and may have grids of their own.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct voxkiln_segmentation_options {
    /// Set by the initialiser.
    pub struct_size: usize,
    /// The fill by default.
    pub front: voxkiln_front,
    /// An estimated window by default.
    pub speed: voxkiln_speed,
    /// The lowest and the highest intensity, for `VOXKILN_SPEED_WINDOW`. Either may be infinite.
    pub window: [f64; 2],
    /// In intensity per world unit, for `VOXKILN_SPEED_EDGES`.
    pub edge_threshold: f64,
    /// From -1 (shrink) to 1 (grow), for `VOXKILN_SPEED_IMAGE`.
    pub speed_image: *const voxkiln_image,
    /// The deviation of a Gaussian on the image: 0 by default, and at most 3 voxels.
    pub smoothing: f64,
    /// The radius of curvature that stops a front at full speed. 0 is a quarter of a voxel.
    pub surface_smoothness: f64,
    /// The radius of the thinnest bridge that the front crosses. 0 is about half a voxel.
    pub leak_radius: f64,
    /// The front also starts wherever this is not zero, which refines an existing mask.
    pub seed_mask: *const voxkiln_image,
    /// The front never enters where this is not zero.
    pub barrier: *const voxkiln_image,
    /// The front never leaves where this is not zero.
    pub region: *const voxkiln_image,
}
versions!(voxkiln_segmentation_options: region);

impl Options for voxkiln_segmentation_options {
    fn defaults() -> Self {
        let none = std::ptr::null();
        Self {
            struct_size: 0,
            front: VOXKILN_FRONT_FILL,
            speed: VOXKILN_SPEED_ESTIMATED_WINDOW,
            window: [0.0; 2],
            edge_threshold: 0.0,
            speed_image: none,
            smoothing: 0.0,
            surface_smoothness: 0.0,
            leak_radius: 0.0,
            seed_mask: none,
            barrier: none,
            region: none,
        }
    }
}

impl voxkiln_segmentation_options {
    fn request(&self, seeds: &[voxkiln_seed]) -> Result<Request> {
        let image = |handle: *const voxkiln_image, name| {
            held_unless_null(handle, name).map(|image| image.map(|image| image.0.clone()))
        };
        let speed_image = image(self.speed_image, "speed_image")?;
        // A value that `speed` does not ask for was surely meant to be used.
        let values = [
            ("window", VOXKILN_SPEED_WINDOW, self.window != [0.0; 2]),
            ("edge_threshold", VOXKILN_SPEED_EDGES, self.edge_threshold != 0.0),
            ("speed_image", VOXKILN_SPEED_IMAGE, speed_image.is_some()),
        ];
        let speed = match self.speed {
            VOXKILN_SPEED_ESTIMATED_WINDOW => Speed::Window(None),
            VOXKILN_SPEED_WINDOW => Speed::Window(Some(self.window)),
            VOXKILN_SPEED_EDGES => Speed::Edges(self.edge_threshold),
            VOXKILN_SPEED_IMAGE => Speed::Image(required(speed_image, "speed_image")?),
            other => return Err(Error::Argument(format!("speed: {other} is not a known value"))),
        };
        for (name, used_by, is_set) in values {
            require!(
                !is_set || self.speed == used_by,
                "{name} is set, but `speed` does not use it"
            );
        }
        Ok(Request {
            method: choice(
                "front",
                self.front,
                &[(VOXKILN_FRONT_FILL, Method::Fill), (VOXKILN_FRONT_LEVEL_SET, Method::LevelSet)],
            )?,
            speed,
            seeds: seeds
                .iter()
                .map(|seed| Seed { index: seed.index, radius: unless_zero(seed.radius) })
                .collect(),
            seed_mask: image(self.seed_mask, "seed_mask")?,
            barrier: image(self.barrier, "barrier")?,
            region: image(self.region, "region")?,
            smoothing: self.smoothing,
            surface_smoothness: unless_zero(self.surface_smoothness),
            leak_radius: unless_zero(self.leak_radius),
        })
    }
}

/// How far a segmentation has come.
#[repr(C)]
pub struct voxkiln_segmentation_report {
    /// Steps taken.
    pub steps: u64,
    /// The size of the active set, summed over the steps. The fill counts bricks of 4×4×4 voxels.
    pub updates: u64,
    /// The size of the active set now, which is 0 at the end.
    pub active: u64,
    /// Voxels in the mask.
    pub voxels: u64,
    /// Their volume in world units, or in 2D their area.
    pub volume: f64,
    /// The box around them.
    pub bounds: voxkiln_box,
    /// The window in use, given or estimated; zeros for another speed.
    pub window: [f64; 2],
    /// At the end, how many seeds came to nothing; see `voxkiln_segmentation_get_failed_seeds`.
    pub failed_seeds: u64,
}
versions!(voxkiln_segmentation_report: failed_seeds);

/// Sets the defaults. `size` is `sizeof *options`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn voxkiln_segmentation_options_init(
    options: *mut voxkiln_segmentation_options,
    size: usize,
) -> voxkiln_status {
    // SAFETY: the host gives the size of its struct.
    boundary(|| unsafe { init_options(options, size) })
}

/// Makes a context for an image. Its mask is empty.
#[unsafe(no_mangle)]
pub extern "C" fn voxkiln_segmentation_create(
    image: *const voxkiln_image,
    segmentation: Option<&mut MaybeUninit<*mut voxkiln_segmentation>>,
) -> voxkiln_status {
    let create = || {
        Ok(voxkiln_segmentation(Mutex::new(Runner::new(Segmentation::new(
            &held(image, "image")?.0,
        )?))))
    };
    boundary(|| put_handle(segmentation, "segmentation", create))
}

/// Frees a context. Null is ignored.
#[unsafe(no_mangle)]
pub extern "C" fn voxkiln_segmentation_destroy(segmentation: *mut voxkiln_segmentation) {
    destroy(segmentation);
}

/// Forgets the last result, and plants `count` seeds. Call it again whenever a seed, the window or
/// a barrier changes: the time goes with the region, not with the image. `options` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn voxkiln_segmentation_start(
    segmentation: *mut voxkiln_segmentation,
    seeds: *const voxkiln_seed,
    count: u64,
    options: *const voxkiln_segmentation_options,
) -> voxkiln_status {
    boundary(|| {
        require!(
            count <= MAX_SEEDS as u64,
            "count: {count} seeds are past the limit of {MAX_SEEDS}; give a mask"
        );
        let segmentation = context(segmentation)?;
        let mut runner = segmentation.lock()?;
        // SAFETY: the host's options are valid, and it gives its array's length.
        let request = unsafe { read_options(options)?.request(array(seeds, count, "seeds")?) }?;
        runner.restart(Segmentation::forget, |job| job.start(&request))
    })
}

/// Runs on. It fails with `VOXKILN_ERROR_NO_RESULT` if no seed could grow. `finished` says whether
/// any step is left. It and `options` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn voxkiln_segmentation_run(
    segmentation: *mut voxkiln_segmentation,
    options: *const voxkiln_run_options,
    finished: Option<&mut MaybeUninit<i32>>,
) -> voxkiln_status {
    boundary(|| {
        let segmentation = context(segmentation)?;
        let mut runner = segmentation.lock()?;
        if !runner.job().is_started() {
            return Err(Error::State("call voxkiln_segmentation_start first".into()));
        }
        // SAFETY: the host's options are valid.
        unsafe { run(&segmentation, &mut *runner, options, finished) }
    })
}

/// Empties the mask.
#[unsafe(no_mangle)]
pub extern "C" fn voxkiln_segmentation_reset(
    segmentation: *mut voxkiln_segmentation,
) -> voxkiln_status {
    boundary(|| context(segmentation)?.lock()?.restart(Segmentation::forget, Segmentation::reset))
}

/// Makes an image of the mask so far: `VOXKILN_UINT8`, 1 inside and 0 outside. `part` is a box of
/// it, or null for all of it.
#[unsafe(no_mangle)]
pub extern "C" fn voxkiln_segmentation_get_mask(
    segmentation: *const voxkiln_segmentation,
    part: Option<&voxkiln_box>,
    mask: Option<&mut MaybeUninit<*mut voxkiln_image>>,
) -> voxkiln_status {
    boundary(|| {
        put_handle(mask, "mask", || {
            context(segmentation)?.lock()?.settled()?.mask(part.map(Into::into)).map(voxkiln_image)
        })
    })
}

/// Like `voxkiln_segmentation_get_mask`, for floats from -1 outside to 1 inside. Their zero level
/// is the surface, between the voxels.
#[unsafe(no_mangle)]
pub extern "C" fn voxkiln_segmentation_get_field(
    segmentation: *const voxkiln_segmentation,
    part: Option<&voxkiln_box>,
    field: Option<&mut MaybeUninit<*mut voxkiln_image>>,
) -> voxkiln_status {
    boundary(|| {
        put_handle(field, "field", || {
            context(segmentation)?.lock()?.settled()?.field(part.map(Into::into)).map(voxkiln_image)
        })
    })
}

/// The box around the voxels of the mask that have changed since the last call, or since it was
/// empty.
#[unsafe(no_mangle)]
pub extern "C" fn voxkiln_segmentation_take_changes(
    segmentation: *mut voxkiln_segmentation,
    changes: Option<&mut MaybeUninit<voxkiln_box>>,
) -> voxkiln_status {
    boundary(|| {
        put(changes, "changes", || {
            Ok(context(segmentation)?.lock()?.settled()?.take_changes()?.into())
        })
    })
}

/// Measures the mask so far. `size` is `sizeof *report`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn voxkiln_segmentation_get_report(
    segmentation: *const voxkiln_segmentation,
    report: *mut voxkiln_segmentation_report,
    size: usize,
) -> voxkiln_status {
    let measure = || {
        let segmentation = context(segmentation)?;
        let mut runner = segmentation.lock()?;
        let segmentation = runner.settled()?;
        let (report, history) = (segmentation.report()?, segmentation.history());
        Ok(voxkiln_segmentation_report {
            steps: history.len() as u64,
            updates: history.iter().copied().map(u64::from).sum(),
            active: report.active.into(),
            voxels: report.voxels.into(),
            volume: report.volume,
            bounds: report.bounds.into(),
            window: report.window.unwrap_or_default(),
            failed_seeds: segmentation.failed_seeds().len() as u64,
        })
    };
    // SAFETY: the host gives the size of its struct.
    boundary(|| unsafe { put_struct(report, size, "report", measure) })
}

/// The size of the active set at each step. Writes up to `capacity` of them, and sets `count` to
/// how many there are.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn voxkiln_segmentation_get_history(
    segmentation: *const voxkiln_segmentation,
    active: *mut u32,
    capacity: u64,
    count: Option<&mut MaybeUninit<u64>>,
) -> voxkiln_status {
    // SAFETY: the host gives the length of its array.
    boundary(|| unsafe {
        put_list(
            context(segmentation)?.lock()?.settled()?.history(),
            (active, "active"),
            capacity,
            count,
        )
    })
}

/// Likewise, the places in the array of seeds of those that came to nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn voxkiln_segmentation_get_failed_seeds(
    segmentation: *const voxkiln_segmentation,
    seeds: *mut u32,
    capacity: u64,
    count: Option<&mut MaybeUninit<u64>>,
) -> voxkiln_status {
    // SAFETY: the host gives the length of its array.
    boundary(|| unsafe {
        put_list(
            context(segmentation)?.lock()?.settled()?.failed_seeds(),
            (seeds, "seeds"),
            capacity,
            count,
        )
    })
}
