//! Finds the transform from a fixed image's world to a moving image's.
//!
//! Both images become Gaussian pyramids ([`view`]). A [`schedule`] then goes from coarse to fine:
//! first Gauss-Newton on patches ([`linear`]) from several starts ([`search`]), and then, if asked
//! for, a displacement field that is coarser than the image ([`field`]). It is found by
//! [`elastic`] within a subject, [`fluid`] between subjects, or the paper's [`flow`].

mod deformable;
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

use deformable::Deformable;
use linear::{Level, Linear, Outcome, candidate};
use patches::Patches;
use schedule::Schedule;
use stage::{Estimate, Stage};
use view::View;

use crate::gpu::{Device, Stream};
use crate::image::{Field, Image, Transform, require_affine};
use crate::{Error, Job, Result};

/// The patches that the report's figures come from.
const REPORT_PATCHES: u32 = 4096;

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
        let starts =
            if options.search { search::starts(&fixed, &moving, placed) } else { vec![placed] };
        let spacings = schedule::spacings(&fixed, &moving);
        let schedule = schedule::plan(&options, [&fixed, &moving], &spacings, starts.len());
        Ok(Registration {
            device,
            views: [fixed, moving],
            options,
            placed,
            starts,
            schedule,
            finest: spacings[0],
            done: 0,
            stage: None,
            estimate: Estimate { matrix: placed, field: None, least_jacobian: 1.0 },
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
    /// That, and the others that a search tries.
    starts: Vec<Matrix4<f64>>,
    schedule: Schedule,
    /// The spacing of the finest level.
    finest: f64,
    /// The number of finished stages: the linear one, and then one for each level of the field.
    done: usize,
    stage: Option<Box<dyn Stage>>,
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
        let level = Level::measuring(self.finest, REPORT_PATCHES, metric);
        let both =
            stream.constant(&[self.placed, self.estimate.matrix].each_ref().map(candidate))?;
        for (place, field) in [None, self.estimate.field.clone()].into_iter().enumerate() {
            let views = self.views.each_ref();
            let patches = Patches::new(stream, views, self.finest, REPORT_PATCHES, metric)?;
            linear::measure(stream, patches.deformed(field), level, both.at(place))?;
        }
        let both = stream.download(&both)?;
        let [before, after] = [&both[0], &both[1]].map(Outcome::from);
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
        let mut matrix = self.views[1].to_world() * self.estimate.matrix * self.views[0].to_frame;
        matrix.set_row(3, &Matrix4::identity().row(3));
        matrix
    }

    fn stages(&self) -> usize {
        1 + self.schedule.fields.len()
    }

    fn next_stage(&self, stream: &mut Stream) -> Result<Box<dyn Stage>> {
        let (views, Schedule { linear, fields }) = (self.views.each_ref(), &self.schedule);
        Ok(match self.done.checked_sub(1) {
            None => Box::new(Linear::new(stream, views, linear, &self.starts)?),
            Some(level) => {
                let smoothness = self.options.smoothness;
                Box::new(Deformable::new(stream, views, fields[level], smoothness, &self.estimate)?)
            }
        })
    }

    /// Judges the stage that has just ended.
    fn check(&self, ended: &dyn Stage) -> Result<()> {
        if self.finished() && self.estimate.least_jacobian <= 0.0 {
            return Err(Error::NoResult("the registration failed: the field folded".into()));
        }
        ended.check()
    }
}

impl Job for Registration {
    fn device(&self) -> &Device {
        &self.device
    }

    fn record(&mut self, stream: &mut Stream, steps: u32) -> Result<()> {
        let stage = self.stage.take().map_or_else(|| self.next_stage(stream), Ok)?;
        self.stage.insert(stage).record(stream, steps)
    }

    fn collect(&mut self, stream: &mut Stream) -> Result<u32> {
        let mut stage = self.stage.take().expect("it recorded");
        let taken = stage.collect(stream, &mut self.estimate)?;
        self.iterations += taken;
        if !stage.is_over() {
            self.stage = Some(stage);
            return Ok(taken);
        }
        (self.done, self.converged) = (self.done + 1, stage.converged());
        if let Err(error) = self.check(stage.as_ref()) {
            (self.done, self.failure) = (self.stages(), Some(error.clone()));
            return Err(error);
        }
        Ok(taken)
    }

    fn finished(&self) -> bool {
        self.done == self.stages()
    }

    fn fraction(&self) -> f64 {
        let within = self.stage.as_ref().map_or(0.0, |stage| stage.fraction());
        (self.done as f64 + within) / self.stages() as f64
    }
}
