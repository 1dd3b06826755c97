//! Reconstruction contexts.

use std::mem::MaybeUninit;

use parking_lot::Mutex;

use super::arguments::{choice, unless_zero};
use super::buffer::voxkiln_buffer;
use super::handles::{Context, context, destroy, held, put_handle};
use super::nufft::voxkiln_nufft;
use super::run::{run, voxkiln_run_options};
use super::status::{boundary, voxkiln_status};
use super::versioned::{Options, init_options, put_struct, read_options, versions};
use crate::gpu::Buffer;
use crate::nufft::Complex;
use crate::reconstruction::{self, Method, Reconstruction};
use crate::{Job, Result, Runner};

/// One image on its way out of k-space. It has one user at a time, and does not depend on the
/// NUFFT context that it was made from.
pub struct voxkiln_reconstruction(Mutex<Runner<Reconstruction>>);

impl Context for voxkiln_reconstruction {
    const NAME: &'static str = "reconstruction";
    type Inner = Runner<Reconstruction>;

    fn inner(&self) -> &Mutex<Runner<Reconstruction>> {
        &self.0
    }
}

/// How an image is found.
pub type voxkiln_solver = i32;
/// Least squares by conjugate gradients: CG-SENSE for several coils.
pub const VOXKILN_SOLVER_CG: voxkiln_solver = 0;
/// The density-compensated adjoint, with the coils combined.
pub const VOXKILN_SOLVER_GRIDDING: voxkiln_solver = 1;
/// The least total variation that fits the data to within its noise, by GBPDNA.
pub const VOXKILN_SOLVER_TV: voxkiln_solver = 2;

/// How to reconstruct. The defaults do not depend on the data's scale.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct voxkiln_reconstruction_options {
    /// Set by the initialiser.
    pub struct_size: usize,
    /// CG by default.
    pub solver: voxkiln_solver,
    /// 0, the default, is at most 30 for CG and 200 for TV. Unless this or the tolerance is set, CG
    /// also stops where it would only fit noise.
    pub max_iterations: u32,
    /// Where to stop: the fall of CG's residual, or TV's relative change in one iteration. 0, the
    /// default, is the solver's own.
    pub tolerance: f64,
    /// For TV, the noise's deviation in a complex sample. 0, the default, estimates it.
    pub noise: f64,
    /// For TV with estimated noise: 1 by default, more to smooth more, less to keep more detail.
    pub regularisation: f64,
}
versions!(voxkiln_reconstruction_options: regularisation);

impl Options for voxkiln_reconstruction_options {
    fn defaults() -> Self {
        Self {
            struct_size: 0,
            solver: VOXKILN_SOLVER_CG,
            max_iterations: 0,
            tolerance: 0.0,
            noise: 0.0,
            regularisation: 1.0,
        }
    }
}

impl voxkiln_reconstruction_options {
    fn checked(&self) -> Result<reconstruction::Options> {
        let solvers = [
            (VOXKILN_SOLVER_CG, Method::ConjugateGradients),
            (VOXKILN_SOLVER_GRIDDING, Method::Gridding),
            (VOXKILN_SOLVER_TV, Method::TotalVariation),
        ];
        Ok(reconstruction::Options {
            method: choice("solver", self.solver, &solvers)?,
            max_iterations: unless_zero(self.max_iterations),
            tolerance: unless_zero(self.tolerance),
            noise: unless_zero(self.noise),
            regularisation: self.regularisation,
        })
    }
}

/// How far a reconstruction has come.
#[repr(C)]
pub struct voxkiln_reconstruction_report {
    /// The noise's deviation that TV works with; otherwise 0.
    pub noise: f64,
    /// The solver's iterations, without those of the fit that TV starts from.
    pub iterations: u32,
    /// Whether the tolerance was met.
    pub converged: i32,
}
versions!(voxkiln_reconstruction_report: converged);

/// Sets the defaults. `size` is `sizeof *options`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn voxkiln_reconstruction_options_init(
    options: *mut voxkiln_reconstruction_options,
    size: usize,
) -> voxkiln_status {
    // SAFETY: the host gives the size of its struct.
    boundary(|| unsafe { init_options(options, size) })
}

/// Copies `kspace`, which has the samples of one coil after another. `options` may be null.
///
/// The misfit is weighted by the root of the density compensation, or by the operator's weights if
/// it has any. Without coil maps, those of several coils are estimated from the centre of k-space.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn voxkiln_reconstruction_create(
    nufft: *const voxkiln_nufft,
    kspace: *const voxkiln_buffer,
    options: *const voxkiln_reconstruction_options,
    reconstruction: Option<&mut MaybeUninit<*mut voxkiln_reconstruction>>,
) -> voxkiln_status {
    boundary(|| {
        put_handle(reconstruction, "reconstruction", || {
            let nufft = context(nufft)?;
            // SAFETY: the host's options are valid.
            let (plan, options) = (nufft.lock()?, unsafe { read_options(options) }?.checked()?);
            let kspace = held(kspace, "kspace")?.complex("kspace", plan.operator.device())?;
            let job = Reconstruction::new(&plan.operator, &kspace, &options)?;
            Ok(voxkiln_reconstruction(Mutex::new(Runner::new(job))))
        })
    })
}

/// Frees a context. Null is ignored.
#[unsafe(no_mangle)]
pub extern "C" fn voxkiln_reconstruction_destroy(reconstruction: *mut voxkiln_reconstruction) {
    destroy(reconstruction);
}

/// Runs on, after making the weights and the maps. `finished` says whether any step is left.
/// It and `options` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn voxkiln_reconstruction_run(
    reconstruction: *mut voxkiln_reconstruction,
    options: *const voxkiln_run_options,
    finished: Option<&mut MaybeUninit<i32>>,
) -> voxkiln_status {
    boundary(|| {
        let reconstruction = context(reconstruction)?;
        // SAFETY: the host's options are valid.
        unsafe { run(&reconstruction, &mut *reconstruction.lock()?, options, finished) }
    })
}

fn copy_out(
    reconstruction: *const voxkiln_reconstruction,
    part: fn(&Reconstruction) -> Result<Buffer<Complex>>,
) -> Result<voxkiln_buffer> {
    let reconstruction = context(reconstruction)?;
    let mut runner = reconstruction.lock()?;
    let reconstruction = runner.settled()?;
    Ok(voxkiln_buffer::new(reconstruction.device(), part(reconstruction)?))
}

/// Makes a buffer of the complex image so far, on the scale of the forward transform.
#[unsafe(no_mangle)]
pub extern "C" fn voxkiln_reconstruction_get_image(
    reconstruction: *const voxkiln_reconstruction,
    image: Option<&mut MaybeUninit<*mut voxkiln_buffer>>,
) -> voxkiln_status {
    boundary(|| put_handle(image, "image", || copy_out(reconstruction, Reconstruction::image)))
}

/// Makes a buffer of the coil maps in use. One coil has none, unless the operator had.
#[unsafe(no_mangle)]
pub extern "C" fn voxkiln_reconstruction_get_coil_maps(
    reconstruction: *const voxkiln_reconstruction,
    maps: Option<&mut MaybeUninit<*mut voxkiln_buffer>>,
) -> voxkiln_status {
    boundary(|| put_handle(maps, "maps", || copy_out(reconstruction, Reconstruction::coil_maps)))
}

/// Says how far it has come. `size` is `sizeof *report`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn voxkiln_reconstruction_get_report(
    reconstruction: *const voxkiln_reconstruction,
    report: *mut voxkiln_reconstruction_report,
    size: usize,
) -> voxkiln_status {
    let describe = || {
        let reconstruction::Report { iterations, converged, noise } =
            context(reconstruction)?.lock()?.settled()?.report();
        Ok(voxkiln_reconstruction_report {
            noise: noise.unwrap_or(0.0),
            iterations,
            converged: converged.into(),
        })
    };
    // SAFETY: the host gives the size of its struct.
    boundary(|| unsafe { put_struct(report, size, "report", describe) })
}
