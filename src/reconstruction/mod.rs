//! Images from non-Cartesian k-space: gridding, CG-SENSE, and total variation.

mod cg;
mod noise;
mod problem;
mod tv;

use cg::{ConjugateGradients, Stop};
use problem::{Problem, scaled};
use tv::TotalVariation;

use crate::error::require;
use crate::gpu::{Buffer, Device, Stream};
use crate::nufft::{Complex, Nufft};
use crate::{Error, Job, Result};

/// The iterations of the least-squares fit that total variation starts from.
const FIT_ITERATIONS: u32 = 12;
/// Beyond this fall of its residual, CG would only follow rounding errors.
const ROUNDING_TOLERANCE: f64 = 1e-6;
/// By default CG stops at this fall of its residual,
const CG_TOLERANCE: f64 = 1e-3;
/// or once an iteration removes less than this share of the misfit. What is left then is noise,
/// which further iterations would only magnify.
const CG_LEAST_GAIN: f64 = 0.03;
/// By default TV stops when an iteration changes the image by less than this share.
const TV_TOLERANCE: f64 = 3e-4;
/// Where each stops by default, if it has not converged.
const CG_ITERATIONS: u32 = 30;
const TV_ITERATIONS: u32 = 200;
/// Iterations that are recorded together. More would mostly be recorded to be skipped.
const LONGEST_BATCH: u32 = 16;

/// How to find the image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// The density-compensated adjoint.
    Gridding,
    /// Least squares by conjugate gradients.
    ConjugateGradients,
    /// The least total variation that fits the data to within its noise.
    TotalVariation,
}

/// A method and its settings. `None` takes the method's default.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// How to find the image.
    pub method: Method,
    /// The most iterations.
    pub max_iterations: Option<u32>,
    /// Where to stop: the fall of CG's residual, or TV's relative change in one iteration.
    pub tolerance: Option<f64>,
    /// For TV, the noise's standard deviation in a complex sample. `None` estimates it.
    pub noise: Option<f64>,
    /// For TV with estimated noise, more than 1 smooths more and less than 1 less.
    pub regularisation: f64,
}

impl Options {
    /// A method with its defaults.
    pub fn new(method: Method) -> Self {
        Self { method, max_iterations: None, tolerance: None, noise: None, regularisation: 1.0 }
    }

    fn max_iterations(&self) -> u32 {
        self.max_iterations.unwrap_or(if self.method == Method::TotalVariation {
            TV_ITERATIONS
        } else {
            CG_ITERATIONS
        })
    }

    fn tv_tolerance(&self) -> f64 {
        self.tolerance.unwrap_or(TV_TOLERANCE)
    }

    /// A host that limits CG itself gets no other limit.
    fn cg_stop(&self) -> Stop {
        match (self.method, self.max_iterations, self.tolerance) {
            (Method::ConjugateGradients, None, None) => {
                Stop { tolerance: CG_TOLERANCE, least_gain: CG_LEAST_GAIN }
            }
            (Method::ConjugateGradients, _, Some(tolerance)) => Stop { tolerance, least_gain: 0.0 },
            _ => Stop { tolerance: ROUNDING_TOLERANCE, least_gain: 0.0 },
        }
    }

    fn check(&self) -> Result<()> {
        let (tolerance, noise) = (self.tolerance.unwrap_or(0.0), self.noise.unwrap_or(0.0));
        require!((0.0..1.0).contains(&tolerance), "tolerance: {tolerance} is not between 0 and 1");
        for (name, value) in [("noise", noise), ("regularisation", self.regularisation)] {
            require!(
                value >= 0.0 && value.is_finite(),
                "{name}: {value} is negative or not finite"
            );
        }
        Ok(())
    }
}

/// How far a reconstruction has come.
#[derive(Clone, Copy, Debug)]
pub struct Report {
    /// The method's own iterations, without those of the fit that TV starts from.
    pub iterations: u32,
    /// Whether the tolerance was met.
    pub converged: bool,
    /// The noise level that TV works with, once it is known.
    pub noise: Option<f64>,
}

/// One image on its way out of k-space.
pub struct Reconstruction {
    problem: Problem,
    options: Options,
    solver: Solver,
}

enum Solver {
    /// The weights and the maps are still to be made.
    Unweighed,
    /// They are, unless there was no signal for the maps.
    Weighed(Result<()>),
    Gridded(Buffer<Complex>),
    Cg(ConjugateGradients),
    /// The fit that TV starts from, with its forward transform.
    Fitted(ConjugateGradients, Buffer<Complex>),
    Tv(TotalVariation),
}

impl Reconstruction {
    /// Copies `kspace`, which holds the samples of one coil after another.
    ///
    /// The operator's weights, if it has any, replace the root of the density compensation. Its
    /// maps, if it has none, are estimated.
    pub fn new(nufft: &Nufft, kspace: &Buffer<Complex>, options: &Options) -> Result<Self> {
        options.check()?;
        let problem = Problem::new(nufft, kspace)?;
        Ok(Self { problem, options: *options, solver: Solver::Unweighed })
    }

    /// The image so far, on the scale of the forward transform.
    pub fn image(&self) -> Result<Buffer<Complex>> {
        let image = match &self.solver {
            Solver::Unweighed | Solver::Weighed(Ok(())) => return Err(not_run()),
            Solver::Weighed(Err(error)) => return Err(error.clone()),
            Solver::Gridded(image) => image,
            Solver::Cg(cg) | Solver::Fitted(cg, _) => &cg.image,
            Solver::Tv(tv) => &tv.image,
        };
        if !(self.problem.image_unit as f32).is_normal() {
            return Err(Error::NoResult("the image's scale is past that of 32-bit floats".into()));
        }
        let mut stream = self.problem.device().stream()?;
        let image = scaled(&mut stream, image, self.problem.image_unit)?;
        stream.require_finite("the image", &image)?;
        Ok(image)
    }

    /// The coil maps in use, given or estimated. Given ones may be rescaled by a power of two.
    pub fn coil_maps(&self) -> Result<Buffer<Complex>> {
        match &self.solver {
            Solver::Unweighed => return Err(not_run()),
            Solver::Weighed(outcome) => outcome.clone()?,
            _ => {}
        }
        let maps = self.problem.operator.maps();
        self.problem.device().duplicate(maps.ok_or(Error::State("one coil has no maps".into()))?)
    }

    /// How far the reconstruction has come.
    pub fn report(&self) -> Report {
        let (iterations, running, noise) = match &self.solver {
            Solver::Gridded(_) => (0, 0, None),
            Solver::Cg(cg) if !self.is_tv() => (cg.seen.iterations, cg.seen.running, None),
            Solver::Tv(tv) => (tv.seen.iterations, tv.seen.running, Some(tv.noise)),
            _ => (0, 1, None),
        };
        Report { iterations, converged: running == 0, noise }
    }

    fn is_tv(&self) -> bool {
        self.options.method == Method::TotalVariation
    }

    /// The solver that follows the weighing.
    fn first_solver(&mut self, stream: &mut Stream) -> Result<Solver> {
        let Self { problem, options, .. } = self;
        if options.method == Method::Gridding {
            return problem.gridding(stream).map(Solver::Gridded);
        }
        let cg = ConjugateGradients::new(stream, problem, options.cg_stop())?;
        if options.method == Method::ConjugateGradients {
            let uses = options.max_iterations.unwrap_or(FIT_ITERATIONS);
            problem.operator.prepare_normal(stream, Some(uses))?;
        }
        Ok(Solver::Cg(cg))
    }
}

fn not_run() -> Error {
    Error::State("call voxkiln_reconstruction_run first".into())
}

impl Job for Reconstruction {
    fn device(&self) -> &Device {
        self.problem.device()
    }

    fn record(&mut self, stream: &mut Stream, steps: u32) -> Result<()> {
        let (is_tv, most) = (self.is_tv(), self.options.max_iterations());
        let steps = steps.min(LONGEST_BATCH);
        let most_cg = if is_tv { FIT_ITERATIONS } else { most };
        match &self.solver {
            Solver::Unweighed => {
                // A lone sample may fill the gap around it in gridding. In a solver it would set ‖A‖.
                let is_gridding = self.options.method == Method::Gridding;
                self.problem.weigh(stream, if is_gridding { f32::MAX } else { 1.0 }, is_tv)?;
            }
            Solver::Weighed(outcome) => {
                outcome.clone()?;
                self.solver = self.first_solver(stream)?;
            }
            Solver::Cg(cg) if cg.seen.running != 0 && cg.seen.iterations < most_cg => {
                cg.record(stream, &mut self.problem, steps.min(most_cg - cg.seen.iterations))?;
            }
            Solver::Cg(fit) => {
                let fitted = stream.device.buffer(self.problem.data.len())?;
                self.problem.operator.record_forward(stream, &fit.image, &fitted)?;
                self.solver = Solver::Fitted(fit.clone(), fitted);
            }
            Solver::Tv(tv) => {
                tv.record(stream, &mut self.problem, steps.min(most - tv.seen.iterations))?;
            }
            Solver::Gridded(_) | Solver::Fitted(..) => unreachable!("nothing is left to record"),
        }
        Ok(())
    }

    fn collect(&mut self, stream: &mut Stream) -> Result<u32> {
        match &mut self.solver {
            Solver::Unweighed => {
                let outcome = self.problem.require_maps(stream);
                self.solver = Solver::Weighed(outcome.clone());
                outcome?;
            }
            Solver::Weighed(_) | Solver::Gridded(_) => stream.finish()?,
            Solver::Cg(cg) => return cg.collect(stream),
            Solver::Fitted(fit, fitted) => {
                let tv =
                    TotalVariation::new(stream, &self.problem, fit, fitted.clone(), &self.options);
                self.solver = Solver::Tv(tv?);
            }
            Solver::Tv(tv) => return tv.collect(stream),
        }
        Ok(0)
    }

    fn finished(&self) -> bool {
        let report = self.report();
        report.converged || report.iterations >= self.options.max_iterations()
    }

    fn fraction(&self) -> f64 {
        f64::from(self.report().iterations) / f64::from(self.options.max_iterations())
    }
}
