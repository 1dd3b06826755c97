//! Finds the transform from a fixed image's world to a moving image's.
//!
//! Both images become Gaussian pyramids ([`view`]). A [`schedule`] then goes from coarse to fine:
//! first Gauss-Newton on patches ([`linear`]) from several starts ([`search`]), and then, if asked
//! for, a displacement field that is coarser than the image ([`field`]). It is found by
//! [`elastic`] within a subject, [`fluid`] between subjects, or the paper's [`flow`].

mod elastic;
mod field;
mod flow;
mod fluid;
mod linear;
mod options;
mod patches;
mod schedule;
mod search;
mod stage;
mod view;

pub use options::{Method, Metric, Model, Options, Preset};

use nalgebra::Matrix4;

use linear::{Optimiser, Outcome};
use patches::Patches;
use schedule::{Kind, Step};
use stage::{Estimate, Stage};
use view::View;

use crate::gpu::{Device, Stream};
use crate::image::{Field, Image, Transform, require_affine};
use crate::{Error, Job, Result};

/// The patches that the report's figures come from.
const REPORT_PATCHES: u32 = 4096;
/// A linear part that changes volumes by more than this factor has run away.
const GREATEST_VOLUME_CHANGE: f64 = 10.0;
/// Iterations that are recorded together. Most levels end within a few times as many.
const LONGEST_BATCH: u32 = 8;

/// A fixed image, prepared once for any number of moving ones.
pub struct Reference {
    view: View,
    options: Options,
}

impl Reference {
    /// Builds the fixed image's pyramid. Only voxels that are finite and inside `mask` count.
    pub fn new(fixed: &Image, mask: Option<&Image>, options: &Options) -> Result<Self> {
        options.check()?;
        let view = fixed.device().run(|stream| View::of_fixed(stream, fixed, mask))?;
        Ok(Self { view, options: *options })
    }

    /// Begins a registration from `initial`, or else from where the headers place the images.
    pub fn start(
        &self,
        moving: &Image,
        mask: Option<&Image>,
        initial: Option<Matrix4<f64>>,
    ) -> Result<Registration> {
        let initial = initial.unwrap_or_else(Matrix4::identity);
        require_affine("initial", &initial)?;
        let (fixed, options) = (self.view.clone(), self.options);
        let device = fixed.pyramid.finest().device().clone();
        let shared_range = options.metric() == Metric::SquaredDifferences;
        let moving = device
            .run(|stream| View::of_moving(stream, &fixed, moving, mask, &initial, shared_range))?;

        // The frames are parallel. In 2D the gap between the planes is in them, not in this.
        let mut offset = (moving.to_frame * initial * fixed.to_world()).column(3).xyz();
        offset.z *= f64::from(fixed.geometry().dimensions() == 3);
        let placed = Matrix4::new_translation(&offset);
        let matrices =
            if options.search { search::starts(&fixed, &moving, placed) } else { vec![placed] };
        let spacings = schedule::spacings(&fixed, &moving);
        let steps = schedule::steps(&options, [&fixed, &moving], &spacings);
        Ok(Registration {
            device,
            views: [fixed, moving],
            options,
            placed,
            steps,
            spacings,
            done: 0,
            stage: None,
            estimate: Estimate { matrices, field: None, least_jacobian: 1.0 },
            iterations: 0,
            converged: false,
            failure: None,
        })
    }
}

/// How far a registration has come.
#[derive(Clone, Copy, Debug)]
pub struct Report {
    /// The metric at the start, on patches of the finest level. Lower is better. It is 0 where the
    /// images do not overlap.
    pub metric_before: f64,
    /// The same under the current transform.
    pub metric_after: f64,
    /// The share of those patches that lands on the moving image.
    pub overlap: f64,
    /// The least Jacobian determinant of the transform, as of the last finished level.
    pub least_jacobian: f64,
    /// Evaluations of the metric, over all levels.
    pub iterations: u32,
    /// Whether the last level met its tolerance before its limit of iterations.
    pub converged: bool,
}

/// One moving image on its way onto the fixed one.
pub struct Registration {
    device: Device,
    /// The fixed image, and the moving one.
    views: [View; 2],
    options: Options,
    /// The given placement, between the frames.
    placed: Matrix4<f64>,
    spacings: Vec<f64>,
    steps: Vec<Step>,
    /// The number of finished steps.
    done: usize,
    stage: Option<Stage>,
    estimate: Estimate,
    iterations: u32,
    converged: bool,
    failure: Option<Error>,
}

impl Registration {
    /// The transform so far. A registration that has failed has none.
    pub fn transform(&self) -> Result<Transform> {
        self.require_sound()?;
        let to_world = self.views[0].to_world();
        let field =
            self.estimate.field.as_ref().map(|Field { geometry, vectors, .. }| -> Result<_> {
                Ok(Field {
                    geometry: geometry.with_matrix(to_world * geometry.to_world()),
                    vectors: self.device.duplicate(vectors)?,
                    basis: to_world.fixed_view::<3, 3>(0, 0).into(),
                })
            });
        Ok(Transform {
            device: self.device.clone(),
            matrix: self.world_matrix(),
            field: field.transpose()?,
        })
    }

    /// Measures the transform so far.
    pub fn report(&self) -> Result<Report> {
        let (stream, metric) = (&mut self.device.stream()?, self.options.metric());
        let mut measure = |matrix, field| -> Result<Outcome> {
            let patches = Patches::new(
                stream,
                self.views.each_ref(),
                self.spacings[0],
                REPORT_PATCHES,
                metric,
            )?;
            Ok(Optimiser::measure(stream, patches.deformed(field), &[matrix])?[0])
        };
        let before = measure(self.placed, None)?;
        let after = measure(self.estimate.matrices[0], self.estimate.field.clone())?;
        let [low, high] = self.views[0].intensities.range;
        let unit =
            if metric == Metric::SquaredDifferences { 2.0 * (high - low).powi(2) } else { 1.0 };
        Ok(Report {
            metric_before: unit * before.cost,
            metric_after: unit * after.cost,
            overlap: after.overlap,
            least_jacobian: self.estimate.least_jacobian * self.world_matrix().determinant(),
            iterations: self.iterations,
            converged: self.converged && self.finished() && self.failure.is_none(),
        })
    }

    /// Fails if the registration has ended without a believable transform.
    pub fn require_sound(&self) -> Result<()> {
        self.failure.clone().map_or(Ok(()), Err)
    }

    fn world_matrix(&self) -> Matrix4<f64> {
        let mut matrix =
            self.views[1].to_world() * self.estimate.matrices[0] * self.views[0].to_frame;
        matrix.set_row(3, &Matrix4::identity().row(3));
        matrix
    }

    /// Judges the step that has just ended.
    fn check(&self, stream: &mut Stream, ended: Kind) -> Result<()> {
        let failed = |how| Err(Error::NoResult(format!("the registration failed: {how}")));
        let is_linear = |kind| matches!(kind, Kind::Linear { .. });
        if self.finished() && self.estimate.least_jacobian <= 0.0 {
            return failed("the field folded");
        }
        // A field can make any two images alike, so the match is judged before there is one.
        if !is_linear(ended) || self.steps.get(self.done).is_some_and(|next| is_linear(next.kind)) {
            return Ok(());
        }
        let matrix = self.estimate.matrices[0];
        let believable = GREATEST_VOLUME_CHANGE.recip()..GREATEST_VOLUME_CHANGE;
        if !believable.contains(&matrix.determinant()) {
            return failed("the transform collapsed");
        }
        // On the second coarsest level, different people and contrasts still look alike.
        let spacing = self.spacings[self.spacings.len().saturating_sub(2)];
        search::check(stream, self.views.each_ref(), spacing, matrix)
    }
}

impl Job for Registration {
    fn device(&self) -> &Device {
        &self.device
    }

    fn record(&mut self, stream: &mut Stream, steps: u32) -> Result<()> {
        let step = self.steps[self.done];
        let stage = match self.stage.take() {
            Some(stage) => stage,
            None => Stage::new(stream, self.views.each_ref(), &self.options, step, &self.estimate)?,
        };
        let stage = &*self.stage.insert(stage);
        match stage {
            Stage::Field(level, _) if stage.is_over(step) => level.record_look(stream),
            _ => stage.record(
                stream,
                steps.min(LONGEST_BATCH).min(step.most_iterations - stage.evaluations()),
            ),
        }
    }

    fn collect(&mut self, stream: &mut Stream) -> Result<u32> {
        let (mut stage, step) = (self.stage.take().expect("it recorded"), self.steps[self.done]);
        let was_over = stage.is_over(step);
        // After its last iteration, a field goes on until it is untangled.
        let (taken, has_ended) = match &mut stage {
            Stage::Field(level, _) if was_over => {
                let least = level.collect_look(stream)?;
                self.estimate.least_jacobian = least.unwrap_or(self.estimate.least_jacobian);
                (0, least.is_some())
            }
            Stage::Field(..) => (stage.collect(stream)?, false),
            Stage::Linear { .. } => (stage.collect(stream)?, stage.is_over(step)),
        };
        self.iterations += taken;
        stage.update(&mut self.estimate);
        if !has_ended {
            self.stage = Some(stage);
            return Ok(taken);
        }

        log::debug!("{:?} took {} evaluations", step.kind, stage.evaluations());
        (self.done, self.converged) = (self.done + 1, !stage.running());
        if let Err(error) = self.check(stream, step.kind) {
            (self.done, self.failure) = (self.steps.len(), Some(error.clone()));
            return Err(error);
        }
        Ok(taken)
    }

    fn finished(&self) -> bool {
        self.done == self.steps.len()
    }

    fn fraction(&self) -> f64 {
        let limit = self.steps.get(self.done).map_or(1, |step| step.most_iterations);
        let within =
            f64::from(self.stage.as_ref().map_or(0, Stage::evaluations)) / f64::from(limit);
        (self.done as f64 + within) / self.steps.len() as f64
    }
}
