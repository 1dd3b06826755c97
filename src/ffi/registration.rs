//! Registration contexts.

use std::mem::MaybeUninit;

use parking_lot::Mutex;

use super::arguments::{choice, number_of, optional_matrix};
use super::handles::{Context, context, destroy, held, held_unless_null, put_handle};
use super::image::voxkiln_image;
use super::run::{run, voxkiln_run_options};
use super::status::{boundary, voxkiln_status};
use super::transform::voxkiln_transform;
use super::versioned::{Options, change_options, init_options, put_struct, read_options, versions};
use crate::registration::{self, Method, Metric, Model, Preset, Reference, Registration};
use crate::{Error, Result, Runner};

/// A fixed image that is prepared for registration, and the moving image on its way onto it. It has
/// one user at a time.
pub struct voxkiln_registration(Mutex<Pair>);

pub(super) struct Pair {
    reference: Reference,
    current: Option<Runner<Registration>>,
}

impl Pair {
    fn started(&mut self) -> Result<&mut Runner<Registration>> {
        self.current.as_mut().ok_or(Error::State("call voxkiln_registration_start first".into()))
    }
}

impl Context for voxkiln_registration {
    const NAME: &'static str = "registration";
    type Inner = Pair;

    fn inner(&self) -> &Mutex<Pair> {
        &self.0
    }
}

/// The kind of transform to find. Each starts from the ones before it.
pub type voxkiln_model = i32;
/// Deformable if a deformation or a preset is named, and otherwise rigid.
pub const VOXKILN_MODEL_DEFAULT: voxkiln_model = -1;
/// Rotation and translation.
pub const VOXKILN_MODEL_RIGID: voxkiln_model = 0;
/// Also scaling and shear.
pub const VOXKILN_MODEL_AFFINE: voxkiln_model = 1;
/// A linear part and a displacement field, which never folds once it is finished.
pub const VOXKILN_MODEL_DEFORMABLE: voxkiln_model = 2;

/// What a registration minimises.
pub type voxkiln_metric = i32;
/// Local correlation, or SSD for gradient flow.
pub const VOXKILN_METRIC_DEFAULT: voxkiln_metric = 0;
/// Squared differences, for images with the same intensities.
pub const VOXKILN_METRIC_SSD: voxkiln_metric = 1;
/// Local correlation, for any two contrasts.
pub const VOXKILN_METRIC_LNCC: voxkiln_metric = 2;
/// Mutual information, for any two contrasts whose relation is the same everywhere.
pub const VOXKILN_METRIC_MI: voxkiln_metric = 3;

/// How a displacement field is found.
pub type voxkiln_deformation = i32;
/// Elastic.
pub const VOXKILN_DEFORMATION_DEFAULT: voxkiln_deformation = -1;
/// Gauss-Newton on the metric plus an elastic energy.
pub const VOXKILN_DEFORMATION_ELASTIC: voxkiln_deformation = 0;
/// Regularised gradient flow on SSD.
pub const VOXKILN_DEFORMATION_GRADIENT_FLOW: voxkiln_deformation = 1;

/// What a displacement field must be able to follow.
pub type voxkiln_preset = i32;
/// Same subject.
pub const VOXKILN_PRESET_DEFAULT: voxkiln_preset = -1;
/// Motion and slow change in one person.
pub const VOXKILN_PRESET_SAME_SUBJECT: voxkiln_preset = 0;
/// The differences between two people.
pub const VOXKILN_PRESET_INTER_SUBJECT: voxkiln_preset = 1;

/// How to register. The initialiser sets each choice to its `DEFAULT`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct voxkiln_registration_options {
    /// Set by the initialiser.
    pub struct_size: usize,
    /// The kind of transform to find.
    pub model: voxkiln_model,
    /// What is minimised.
    pub metric: voxkiln_metric,
    /// How a displacement field is found.
    pub deformation: voxkiln_deformation,
    /// What a displacement field must be able to follow.
    pub preset: voxkiln_preset,
    /// Multiplies the field's stiffness: 1 by default, from 0.01 to 100.
    pub smoothness: f64,
    /// Not zero, the default, to also try other starts than the given one: the images' centres and
    /// centroids on one another, under several rotations.
    pub search: i64,
}
versions!(voxkiln_registration_options: search);

impl Options for voxkiln_registration_options {
    fn defaults() -> Self {
        Self {
            struct_size: 0,
            model: VOXKILN_MODEL_DEFAULT,
            metric: VOXKILN_METRIC_DEFAULT,
            deformation: VOXKILN_DEFORMATION_DEFAULT,
            preset: VOXKILN_PRESET_DEFAULT,
            smoothness: 1.0,
            search: 1,
        }
    }
}

const MODELS: [(voxkiln_model, Option<Model>); 4] = [
    (VOXKILN_MODEL_DEFAULT, None),
    (VOXKILN_MODEL_RIGID, Some(Model::Rigid)),
    (VOXKILN_MODEL_AFFINE, Some(Model::Affine)),
    (VOXKILN_MODEL_DEFORMABLE, Some(Model::Deformable)),
];
const METRICS: [(voxkiln_metric, Option<Metric>); 4] = [
    (VOXKILN_METRIC_DEFAULT, None),
    (VOXKILN_METRIC_SSD, Some(Metric::SquaredDifferences)),
    (VOXKILN_METRIC_LNCC, Some(Metric::LocalCorrelation)),
    (VOXKILN_METRIC_MI, Some(Metric::MutualInformation)),
];
const METHODS: [(voxkiln_deformation, Option<Method>); 3] = [
    (VOXKILN_DEFORMATION_DEFAULT, None),
    (VOXKILN_DEFORMATION_ELASTIC, Some(Method::Elastic)),
    (VOXKILN_DEFORMATION_GRADIENT_FLOW, Some(Method::GradientFlow)),
];
const PRESETS: [(voxkiln_preset, Option<Preset>); 3] = [
    (VOXKILN_PRESET_DEFAULT, None),
    (VOXKILN_PRESET_SAME_SUBJECT, Some(Preset::SameSubject)),
    (VOXKILN_PRESET_INTER_SUBJECT, Some(Preset::InterSubject)),
];

impl voxkiln_registration_options {
    fn checked(&self) -> Result<registration::Options> {
        let implied = registration::Options::implied_by(
            choice("model", self.model, &MODELS)?,
            choice("deformation", self.deformation, &METHODS)?,
            choice("preset", self.preset, &PRESETS)?,
        );
        Ok(registration::Options {
            metric: choice("metric", self.metric, &METRICS)?,
            smoothness: self.smoothness,
            search: self.search != 0,
            ..implied
        })
    }

    fn resolved(self) -> Result<Self> {
        let options = self.checked()?;
        options.check()?;
        Ok(Self {
            model: number_of(Some(options.model), &MODELS),
            metric: number_of(Some(options.metric()), &METRICS),
            deformation: number_of(Some(options.method), &METHODS),
            preset: number_of(Some(options.preset), &PRESETS),
            ..self
        })
    }
}

/// How far a registration has come.
#[repr(C)]
pub struct voxkiln_registration_report {
    /// The metric at the given start. Lower is better. It is 0 if the images do not overlap there.
    pub metric_before: f64,
    /// The metric under the current transform.
    pub metric_after: f64,
    /// The share of the fixed image's samples that lands on the moving image.
    pub overlap: f64,
    /// The least Jacobian determinant, as of the last finished level.
    pub least_jacobian: f64,
    /// Evaluations of the metric, over all levels.
    pub iterations: u32,
    /// Whether the last level met its tolerance before its limit of iterations.
    pub converged: i32,
}
versions!(voxkiln_registration_report: converged);

/// Sets the defaults. `size` is `sizeof *options`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn voxkiln_registration_options_init(
    options: *mut voxkiln_registration_options,
    size: usize,
) -> voxkiln_status {
    // SAFETY: the host gives the size of its struct.
    boundary(|| unsafe { init_options(options, size) })
}

/// Checks the options, and replaces each `DEFAULT` with what a registration would use. So a host
/// can know beforehand whether there will be a field.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn voxkiln_registration_options_resolve(
    options: *mut voxkiln_registration_options,
) -> voxkiln_status {
    // SAFETY: the host's options are valid, and not constant.
    boundary(|| unsafe { change_options(options, voxkiln_registration_options::resolved) })
}

/// Prepares a fixed image for any number of moving ones. Only voxels count that are finite, and
/// where `mask` is not zero. The mask may have its own grid. It and `options` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn voxkiln_registration_create(
    fixed: *const voxkiln_image,
    mask: *const voxkiln_image,
    options: *const voxkiln_registration_options,
    registration: Option<&mut MaybeUninit<*mut voxkiln_registration>>,
) -> voxkiln_status {
    boundary(|| {
        put_handle(registration, "registration", || {
            // SAFETY: the host's options are valid.
            let options = unsafe { read_options(options) }?.checked()?;
            let (fixed, mask) = (held(fixed, "fixed")?, held_unless_null(mask, "mask")?);
            let reference = Reference::new(&fixed.0, mask.as_ref().map(|mask| &mask.0), &options)?;
            Ok(voxkiln_registration(Mutex::new(Pair { reference, current: None })))
        })
    })
}

/// Frees a context. Null is ignored.
#[unsafe(no_mangle)]
pub extern "C" fn voxkiln_registration_destroy(registration: *mut voxkiln_registration) {
    destroy(registration);
}

/// Begins with a moving image. `mask` may be null. `initial` is 16 numbers, row by row, or null to
/// start from where the geometries place the images.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn voxkiln_registration_start(
    registration: *mut voxkiln_registration,
    moving: *const voxkiln_image,
    mask: *const voxkiln_image,
    initial: *const f64,
) -> voxkiln_status {
    boundary(|| {
        let registration = context(registration)?;
        let mut pair = registration.lock()?;
        // SAFETY: the host's matrix has 16 numbers.
        let initial = unsafe { optional_matrix(initial, "initial") }?;
        let (moving, mask) = (held(moving, "moving")?, held_unless_null(mask, "mask")?);
        let job = pair.reference.start(&moving.0, mask.as_ref().map(|mask| &mask.0), initial)?;
        pair.current = Some(Runner::new(job));
        Ok(())
    })
}

/// Runs on. It fails with `VOXKILN_ERROR_NO_RESULT` if the images end up matching no better than by
/// chance. `finished` says whether any step is left. It and `options` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn voxkiln_registration_run(
    registration: *mut voxkiln_registration,
    options: *const voxkiln_run_options,
    finished: Option<&mut MaybeUninit<i32>>,
) -> voxkiln_status {
    boundary(|| {
        let registration = context(registration)?;
        let mut pair = registration.lock()?;
        let runner = pair.started()?;
        runner.job().require_sound()?;
        // SAFETY: the host's options are valid.
        unsafe { run(&registration, runner, options, finished) }
    })
}

/// Makes a copy of the transform so far.
#[unsafe(no_mangle)]
pub extern "C" fn voxkiln_registration_get_transform(
    registration: *const voxkiln_registration,
    transform: Option<&mut MaybeUninit<*mut voxkiln_transform>>,
) -> voxkiln_status {
    boundary(|| {
        put_handle(transform, "transform", || {
            context(registration)?.lock()?.started()?.settled()?.transform().map(voxkiln_transform)
        })
    })
}

/// Measures the transform so far. `size` is `sizeof *report`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn voxkiln_registration_get_report(
    registration: *const voxkiln_registration,
    report: *mut voxkiln_registration_report,
    size: usize,
) -> voxkiln_status {
    let measure = || {
        let report = context(registration)?.lock()?.started()?.settled()?.report()?;
        let registration::Report {
            metric_before,
            metric_after,
            overlap,
            least_jacobian,
            iterations,
            converged,
        } = report;
        Ok(voxkiln_registration_report {
            metric_before,
            metric_after,
            overlap,
            least_jacobian,
            iterations,
            converged: converged.into(),
        })
    };
    // SAFETY: the host gives the size of its struct.
    boundary(|| unsafe { put_struct(report, size, "report", measure) })
}
