//! NUFFT contexts.

use std::mem::MaybeUninit;

use parking_lot::Mutex;

use super::arguments::{choice, put};
use super::buffer::{LARGEST_VALUE, voxkiln_buffer};
use super::handles::{Context, context, destroy, held, held_unless_null, put_handle};
use super::status::{boundary, voxkiln_status};
use super::versioned::{Options, init_options, put_struct, read_options, versions};
use crate::Result;
use crate::error::require;
use crate::gpu::Buffer;
use crate::nufft::{self, Complex, Convention, Nufft, Units};

/// No transform's sums exceed its terms by more than this, so those of `LARGEST_VALUE` still fit.
const MOST_GROWTH: f64 = 1e12;
/// The most that the forward half of the normal operator adds to that: about the root of the voxels.
const FORWARD_GROWTH: f64 = 1e5;

/// The operator `y[m] = w[m] Σ S[n] x[n] exp(sign 2πi k[m]·(n - ⌊N/2⌋)/N) / √ΠN`, with `k` in cycles
/// per field of view, and optional weights `w` and coil maps `S`. It has one user at a time.
///
/// Images are complex with x fastest, one frame after another. Samples are complex too: all of one
/// coil, then the next coil, then the next frame. Without maps, coils are just more frames.
pub struct voxkiln_nufft(Mutex<Plan>);

pub(super) struct Plan {
    pub operator: Nufft,
    /// The greatest weight and the greatest value of a map, but at least 1.
    gains: [f64; 2],
}

impl Context for voxkiln_nufft {
    const NAME: &'static str = "nufft";
    type Inner = Plan;

    fn inner(&self) -> &Mutex<Plan> {
        &self.0
    }
}

/// What a trajectory's numbers mean.
pub type voxkiln_units = i32;
/// The band is ±N/2, as in BART.
pub const VOXKILN_UNITS_CYCLES_PER_FOV: voxkiln_units = 0;
/// The band is ±1/2.
pub const VOXKILN_UNITS_CYCLES_PER_PIXEL: voxkiln_units = 1;
/// The band is ±π, as in FINUFFT.
pub const VOXKILN_UNITS_RADIANS: voxkiln_units = 2;

/// The order of a sample's components.
pub type voxkiln_order = i32;
/// The first belongs to the image's fastest axis, as in BART.
pub const VOXKILN_ORDER_XYZ: voxkiln_order = 0;
/// The last does, as for a C array's indices.
pub const VOXKILN_ORDER_ZYX: voxkiln_order = 1;

/// What a plan is made from, besides the trajectory.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct voxkiln_nufft_options {
    /// Set by the initialiser.
    pub struct_size: usize,
    /// Voxels along x, y and z; one along z in 2D. It has no default.
    pub size: [u64; 3],
    /// The relative error to stay below: 1e-3 by default, from 1e-5 to 0.1.
    pub tolerance: f64,
    /// The floats for each sample of a trajectory: 3 by default, or 2 in 2D.
    pub components: u32,
    /// Cycles per field of view by default.
    pub units: voxkiln_units,
    /// XYZ by default.
    pub order: voxkiln_order,
    /// The sign of the forward transform's exponent: -1 by default, or 1.
    pub sign: i32,
}
versions!(voxkiln_nufft_options: sign);

impl Options for voxkiln_nufft_options {
    fn defaults() -> Self {
        let (units, order) = (VOXKILN_UNITS_CYCLES_PER_FOV, VOXKILN_ORDER_XYZ);
        Self {
            struct_size: 0,
            size: [0, 0, 1],
            tolerance: 1e-3,
            components: 3,
            units,
            order,
            sign: -1,
        }
    }
}

/// # Safety
/// `options` is null or valid.
unsafe fn checked(options: *const voxkiln_nufft_options) -> Result<nufft::Options> {
    require!(!options.is_null(), "options is null, and the size has no default");
    // SAFETY: the caller vouches for the options.
    let voxkiln_nufft_options { size, tolerance, components, units, order, sign, .. } =
        unsafe { read_options(options) }?;
    let known = [
        (VOXKILN_UNITS_CYCLES_PER_FOV, Units::CyclesPerFov),
        (VOXKILN_UNITS_CYCLES_PER_PIXEL, Units::CyclesPerPixel),
        (VOXKILN_UNITS_RADIANS, Units::Radians),
    ];
    let reversed =
        choice("order", order, &[(VOXKILN_ORDER_XYZ, false), (VOXKILN_ORDER_ZYX, true)])?;
    let convention =
        Convention { units: choice("units", units, &known)?, components, reversed, sign };
    Ok(nufft::Options { size, tolerance, convention })
}

/// What a plan chose.
#[repr(C)]
pub struct voxkiln_nufft_info {
    /// Cells in the oversampled grid.
    pub grid: [u64; 3],
    /// The interpolator's width along each axis.
    pub taps: u64,
    /// Samples in the trajectory.
    pub samples: u64,
    /// The relative error that the plan expects.
    pub predicted_error: f64,
}
versions!(voxkiln_nufft_info: predicted_error);

/// Sets the defaults. `size` is `sizeof *options`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn voxkiln_nufft_options_init(
    options: *mut voxkiln_nufft_options,
    size: usize,
) -> voxkiln_status {
    // SAFETY: the host gives the size of its struct.
    boundary(|| unsafe { init_options(options, size) })
}

/// The bytes of device memory that a plan will keep, to transform `channels` coils or frames of
/// `samples` samples forward and back. Weights, maps and the data are not counted.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn voxkiln_nufft_query_memory(
    options: *const voxkiln_nufft_options,
    samples: u64,
    channels: u32,
    bytes: Option<&mut MaybeUninit<u64>>,
) -> voxkiln_status {
    // SAFETY: the host's options are valid.
    boundary(|| put(bytes, "bytes", || unsafe { checked(options) }?.plan_bytes(samples, channels)))
}

/// Plans the transform on the trajectory's device. The trajectory has all the components of one
/// sample, then of the next. It may go a little past the band; far outside, it is refused.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn voxkiln_nufft_create(
    trajectory: *const voxkiln_buffer,
    options: *const voxkiln_nufft_options,
    nufft: Option<&mut MaybeUninit<*mut voxkiln_nufft>>,
) -> voxkiln_status {
    boundary(|| {
        put_handle(nufft, "nufft", || {
            // SAFETY: the host's options are valid.
            let (trajectory, options) =
                (held(trajectory, "trajectory")?, unsafe { checked(options) }?);
            let device = &trajectory.device;
            let operator = Nufft::new(device, &options, &trajectory.reals("trajectory", device)?)?;
            Ok(voxkiln_nufft(Mutex::new(Plan { operator, gains: [1.0; 2] })))
        })
    })
}

/// Frees a context. Null is ignored.
#[unsafe(no_mangle)]
pub extern "C" fn voxkiln_nufft_destroy(nufft: *mut voxkiln_nufft) {
    destroy(nufft);
}

/// Says what the plan chose. `size` is `sizeof *info`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn voxkiln_nufft_get_info(
    nufft: *const voxkiln_nufft,
    info: *mut voxkiln_nufft_info,
    size: usize,
) -> voxkiln_status {
    let describe = || {
        let plan = context(nufft)?;
        let nufft = &plan.lock()?.operator;
        let (grid, taps) = (nufft.shape().grid.map(u64::from), nufft.shape().taps.into());
        Ok(voxkiln_nufft_info {
            grid,
            taps,
            samples: nufft.samples() as u64,
            predicted_error: nufft.predicted_error(),
        })
    };
    // SAFETY: the host gives the size of its struct.
    boundary(|| unsafe { put_struct(info, size, "info", describe) })
}

/// Replaces the trajectory, keeping the plan and its pipelines. The weights are dropped.
#[unsafe(no_mangle)]
pub extern "C" fn voxkiln_nufft_set_trajectory(
    nufft: *mut voxkiln_nufft,
    trajectory: *const voxkiln_buffer,
) -> voxkiln_status {
    boundary(|| {
        let plan = context(nufft)?;
        let Plan { operator: nufft, gains } = &mut *plan.lock()?;
        let trajectory = held(trajectory, "trajectory")?.reals("trajectory", nufft.device())?;
        nufft.set_trajectory(&trajectory).map(|()| gains[0] = 1.0)
    })
}

/// Copies one real weight for each sample. Null drops the weights.
#[unsafe(no_mangle)]
pub extern "C" fn voxkiln_nufft_set_weights(
    nufft: *mut voxkiln_nufft,
    weights: *const voxkiln_buffer,
) -> voxkiln_status {
    boundary(|| {
        let plan = context(nufft)?;
        let Plan { operator: nufft, gains } = &mut *plan.lock()?;
        let weights = held_unless_null(weights, "weights")?;
        let gain = gain_of(weights.as_deref())?;
        let weights =
            weights.map(|weights| weights.reals("weights", nufft.device())).transpose()?;
        nufft.set_weights(weights.as_ref()).map(|()| gains[0] = gain)
    })
}

/// Copies one complex image for each coil. Null drops the maps.
#[unsafe(no_mangle)]
pub extern "C" fn voxkiln_nufft_set_coil_maps(
    nufft: *mut voxkiln_nufft,
    maps: *const voxkiln_buffer,
) -> voxkiln_status {
    boundary(|| {
        let plan = context(nufft)?;
        let Plan { operator: nufft, gains } = &mut *plan.lock()?;
        let maps = held_unless_null(maps, "maps")?;
        let gain = gain_of(maps.as_deref())?;
        let maps = maps.map(|maps| maps.complex("maps", nufft.device())).transpose()?;
        nufft.set_coil_maps(maps.as_ref()).map(|()| gains[1] = gain)
    })
}

/// Makes a buffer of each sample's density compensation, by the method of Pipe and Menon. As
/// weights, it makes the adjoint an image on the right scale.
#[unsafe(no_mangle)]
pub extern "C" fn voxkiln_nufft_compensate_density(
    nufft: *mut voxkiln_nufft,
    weights: Option<&mut MaybeUninit<*mut voxkiln_buffer>>,
) -> voxkiln_status {
    boundary(|| {
        put_handle(weights, "weights", || {
            let plan = context(nufft)?;
            let nufft = &plan.lock()?.operator;
            nufft.density_compensation().map(|weights| voxkiln_buffer::new(nufft.device(), weights))
        })
    })
}

fn gain_of(factors: Option<&voxkiln_buffer>) -> Result<f64> {
    factors.map_or(Ok(1.0), |factors| Ok(factors.measured()?.max(1.0)))
}

/// Applies an operator that is made of `passes` transforms, unless its sums could overflow.
fn apply(
    operator: fn(&mut Nufft, &Buffer<Complex>, &Buffer<Complex>) -> Result<()>,
    passes: i32,
    nufft: *mut voxkiln_nufft,
    [(from, input), (to, output)]: [(*const voxkiln_buffer, &'static str); 2],
) -> voxkiln_status {
    boundary(|| {
        let nufft = context(nufft)?;
        let mut plan = nufft.lock()?;
        let (from, to, device) = (held(from, input)?, held(to, output)?, plan.operator.device());
        let operands = (from.complex(input, device)?, to.complex(output, device)?);

        let gain = (plan.gains[0] * plan.gains[1]).powi(passes) * FORWARD_GROWTH.powi(passes - 1);
        let (limit, known) = (f64::from(LARGEST_VALUE) / gain, *from.bound.lock());
        let greatest = if known > limit { from.measured()? } else { known }.max(1.0);
        require!(
            greatest <= limit,
            "{input}, the weights and the maps are together too large for 32-bit floats"
        );
        *to.bound.lock() = f64::INFINITY;
        operator(&mut plan.operator, &operands.0, &operands.1)?;
        *to.bound.lock() = greatest * gain * MOST_GROWTH;
        Ok(())
    })
}

/// Sets `samples` to the forward transform of `images`.
#[unsafe(no_mangle)]
pub extern "C" fn voxkiln_nufft_forward(
    nufft: *mut voxkiln_nufft,
    images: *const voxkiln_buffer,
    samples: *mut voxkiln_buffer,
) -> voxkiln_status {
    apply(Nufft::forward, 1, nufft, [(images, "images"), (samples, "samples")])
}

/// Sets `images` to the adjoint transform of `samples`. The same input gives the same bits.
#[unsafe(no_mangle)]
pub extern "C" fn voxkiln_nufft_adjoint(
    nufft: *mut voxkiln_nufft,
    samples: *const voxkiln_buffer,
    images: *mut voxkiln_buffer,
) -> voxkiln_status {
    apply(Nufft::adjoint, 1, nufft, [(samples, "samples"), (images, "images")])
}

/// Sets `results` to the adjoint of the forward transform of `images`. Where Toeplitz embedding is
/// faster, the first call sets it up, which keeps 12 bytes for each cell of a doubled image.
#[unsafe(no_mangle)]
pub extern "C" fn voxkiln_nufft_normal(
    nufft: *mut voxkiln_nufft,
    images: *const voxkiln_buffer,
    results: *mut voxkiln_buffer,
) -> voxkiln_status {
    apply(Nufft::normal, 2, nufft, [(images, "images"), (results, "results")])
}
