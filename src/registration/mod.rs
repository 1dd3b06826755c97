//! Finds the transform from a fixed image's world to a moving image's.
//!
//! Both images become Gaussian pyramids ([`view`]). A [`schedule`] then goes from coarse to fine:
//! first Gauss-Newton on patches ([`linear`]) from several starts ([`search`]). If a [`check`] of
//! that gives too little [`confidence`], a [`scan`] of many poses finds more starts. Then comes, if
//! asked for, a displacement field that is coarser than the image ([`field`]). It is found by
//! [`elastic`] within a subject, [`discrete`] and then [`fluid`] between subjects, or the paper's
//! [`flow`].

mod check;
mod confidence;
mod deformable;
mod discrete;
mod elastic;
mod field;
mod flow;
mod fluid;
mod linear;
mod options;
mod patches;
mod scan;
mod schedule;
mod search;
mod stage;
mod view;

pub use options::{LinearModel, Method, Metric, Model, Options, Preset};

use nalgebra::Matrix4;

use check::{Agreement, Check};
use deformable::Deformable;
use linear::{Linear, Outcome, candidate};
use patches::Patches;
use scan::Scan;
use schedule::{Planned, Schedule};
use stage::{Estimate, Stage};
use view::{Source, View};

use crate::gpu::{Device, Stream};
use crate::image::{Field, Image, Transform, require_affine};
use crate::{Error, Job, Result};

/// The patches that the report's figures come from.
const REPORT_PATCHES: u32 = 4096;

/// A fixed image, prepared once for any number of moving ones.
pub struct Reference {
    device: Device,
    fixed: Fixed,
    options: Options,
}

/// The first start builds its pyramid, in the submission that surveys the moving image.
enum Fixed {
    Surveyed(Box<Source>),
    Built(Box<View>),
}

impl Reference {
    /// Only voxels that are finite and inside `mask` count.
    pub fn new(fixed: &Image, mask: Option<&Image>, options: &Options) -> Result<Self> {
        options.check()?;
        let device = fixed.device().clone();
        let source = device.run(|stream| Source::new(stream, "fixed", fixed, mask))?;
        Ok(Self { device, fixed: Fixed::Surveyed(source.into()), options: *options })
    }

    /// Begins a registration from `initial`, or else from where the headers place the images.
    pub fn start(
        &mut self,
        moving: &Image,
        mask: Option<&Image>,
        initial: Option<Matrix4<f64>>,
    ) -> Result<Registration> {
        let initial = initial.unwrap_or_else(Matrix4::identity);
        require_affine("initial", &initial)?;
        let (device, options) = (self.device.clone(), self.options);
        let mut stream = device.stream()?;
        let fixed = match &self.fixed {
            Fixed::Surveyed(source) => View::of_fixed(&mut stream, (**source).clone())?,
            Fixed::Built(view) => (**view).clone(),
        };
        let shared_range = options.metric() == Metric::SquaredDifferences;
        let moving = View::of_moving(&mut stream, &fixed, moving, mask, &initial, shared_range)?;
        self.fixed = Fixed::Built(fixed.clone().into());

        // The frames are parallel. In 2D the gap between the planes is in them, not in this.
        let mut offset = (moving.to_frame * initial * fixed.to_world()).column(3).xyz();
        offset.z *= f64::from(fixed.geometry().dimensions() == 3);
        let placed = Matrix4::new_translation(&offset);
        let (views, model) = ([&fixed, &moving], options.linear_model());
        let starts =
            if options.search { search::starts(views, placed, model) } else { vec![placed] };
        let Schedule { near, wide, fields } = schedule::plan(&options, views, starts.len());
        let rounds = [near.len(), near.len() + wide.len()];
        let finest = schedule::finest_spacing(views);
        Ok(Registration {
            device,
            begun: Some(stream),
            views: [fixed, moving],
            outlined: None,
            options,
            placed,
            schedule: [near, wide, fields].into_iter().flatten().collect(),
            rounds,
            finest,
            done: 0,
            stage: None,
            estimate: Estimate {
                matrix: placed,
                field: None,
                least_jacobian: 1.0,
                evidence: Default::default(),
                starts,
                rejoining: vec![placed],
                scores: None,
                overlap: 0.0,
                agreement: Agreement::default(),
            },
            confidence: 0.0,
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
    /// From 0 to 1, once the linear stage has ended. Below 0.5 the result is doubtful.
    pub confidence: f64,
}

/// One moving image on its way onto the fixed one.
pub struct Registration {
    device: Device,
    /// What builds the moving image's pyramid, until the first batch goes on from it.
    begun: Option<Stream>,
    /// The fixed image, and the moving one.
    views: [View; 2],
    /// During a wide search, those with their outlines. On the coarsest level little else is left of
    /// a stripped image.
    outlined: Option<[View; 2]>,
    options: Options,
    /// The given placement, between the frames.
    placed: Matrix4<f64>,
    schedule: Vec<Planned>,
    /// Where in that the near search ends, and where the wide one.
    rounds: [usize; 2],
    /// The spacing of the finest level.
    finest: f64,
    /// The number of stages that are finished, or were not needed.
    done: usize,
    stage: Option<Box<dyn Stage>>,
    estimate: Estimate,
    confidence: f64,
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
    pub fn report(&mut self) -> Result<Report> {
        if let Some(begun) = &mut self.begun {
            begun.finish()?;
        }
        let (stream, metric) = (&mut self.device.stream()?, self.options.metric());
        let both =
            stream.constant(&[self.placed, self.estimate.matrix].each_ref().map(candidate))?;
        for (place, field) in [None, self.estimate.field.clone()].into_iter().enumerate() {
            let views = self.views.each_ref();
            let patches = Patches::new(stream, views, self.finest, REPORT_PATCHES, metric)?;
            linear::measure(stream, patches.deformed(field), both.at(place))?;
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
            confidence: self.confidence,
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
        self.schedule.len()
    }

    fn next_stage(&self, stream: &mut Stream) -> Result<Box<dyn Stage>> {
        let (views, estimate, options) = (self.views.each_ref(), &self.estimate, &self.options);
        let coarse = self.outlined.as_ref().map_or(views, <[View; 2]>::each_ref);
        Ok(match &self.schedule[self.done] {
            Planned::Linear(levels) => {
                Box::new(Linear::new(stream, views, coarse, levels, estimate)?)
            }
            Planned::Check { spacing } => {
                Box::new(Check::new(stream, views, *spacing, estimate.matrix)?)
            }
            Planned::Scan { spacing } => {
                Box::new(Scan::new(stream, coarse, *spacing, options.linear_model(), self.placed)?)
            }
            Planned::Field(plan) => {
                Box::new(Deformable::new(stream, views, *plan, options.smoothness, estimate)?)
            }
        })
    }

    /// Decides what follows the stage that has just ended.
    fn go_on(&mut self, stream: &mut Stream) -> Result<()> {
        let ([near, wide], dimensions) = (self.rounds, self.views[0].geometry().dimensions());
        if self.done == near && near < wide {
            self.estimate.rejoining.push(self.estimate.matrix);
            if confidence::without_rivals(&self.estimate, dimensions) >= confidence::ENOUGH {
                // The rivals of a near search say nothing of all the others.
                (self.done, self.estimate.scores) = (wide, None);
            } else {
                let [fixed, moving] = &self.views;
                self.outlined =
                    Some([fixed.outlined(stream, None)?, moving.outlined(stream, None)?]);
            }
        }
        if self.done == wide {
            log::debug!("{:?}, and scores {:?}", self.estimate.agreement, self.estimate.scores);
            self.outlined = None;
            confidence::require_usable(&self.estimate)?;
            self.confidence = confidence::at_last(&self.estimate, &self.options, dimensions);
            if !self.options.force {
                confidence::require_enough(self.confidence)?;
            }
        }
        if self.done == wide && !self.finished() {
            let shared_range = self.options.metric() == Metric::SquaredDifferences;
            let scaling = self.estimate.matrix.determinant();
            self.views = view::with_shared_outline(stream, &self.views, scaling, shared_range)?;
        }
        stream.finish()?;
        if self.finished() && self.estimate.least_jacobian <= 0.0 {
            return Err(Error::NoResult("the registration failed: the field folded".into()));
        }
        Ok(())
    }
}

impl Job for Registration {
    fn device(&self) -> &Device {
        &self.device
    }

    fn record(&mut self, stream: &mut Stream, steps: u32) -> Result<()> {
        if let Some(begun) = self.begun.take() {
            *stream = begun;
        }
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
        (self.done, self.converged) = (self.done + 1, stage.converged().unwrap_or(self.converged));
        if let Err(error) = self.go_on(stream) {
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
