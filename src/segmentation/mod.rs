//! Grows a region from seeds, by the monotone [`fill`] or by the [`level_set`].
//!
//! Both move a [`front`] at a [`speed`] that is worked out only where the front goes, and both end
//! by themselves, when their active set is empty.

mod fill;
mod front;
mod level_set;
mod request;
mod results;
mod schedule;
mod seeds;
mod speed;
mod window;

pub use request::{MAX_SEEDS, Method, Request, Seed, Speed};
pub use results::Bounds;

use front::Front;
use schedule::{Batch, Costs};
use seeds::Seeds;
use speed::Controls;
use window::{Range, Window};

use crate::gpu::{Buffer, Device, Stream};
use crate::image::{Image, VoxelType};
use crate::{Error, Job, Result};

/// The end cannot be foreseen, so progress is a half after this many steps, and tends to 1.
const HALFWAY_STEPS: f64 = 200.0;

/// How far a segmentation has come.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// The size of the active set now, which is 0 at the end.
    pub active: u32,
    /// Voxels in the mask.
    pub voxels: u32,
    /// Their volume in world units, or in 2D their area.
    pub volume: f64,
    /// The box around them.
    pub bounds: Bounds,
    /// The window in use, given or estimated.
    pub window: Option<[f64; 2]>,
}

/// One image on the device, segmented again with each request.
pub struct Segmentation {
    image: Image,
    /// Found by the first request that has a window.
    range: Option<Range>,
    front: Option<Front>,
    run: Option<Run>,
    /// One bit for each voxel of the mask that the host last took changes for.
    shown: Option<Buffer<u32>>,
    /// The box outside which that mask is empty.
    shown_bounds: Bounds,
    /// Whether `shown` may hold changes that a failed call kept from the host.
    is_ahead: bool,
}

struct Run {
    request: Request,
    controls: Controls,
    seeds: Seeds,
    /// A flag for each seed, which is set at the end.
    survived: Buffer<u32>,
    costs: Costs,
    history: Vec<u32>,
    /// `Some` at the end.
    failed_seeds: Option<Vec<u32>>,
}

impl Segmentation {
    /// Nothing is inside yet.
    pub fn new(image: &Image) -> Result<Self> {
        Ok(Self {
            image: image.clone(),
            range: None,
            front: None,
            run: None,
            shown: None,
            shown_bounds: Bounds::default(),
            is_ahead: false,
        })
    }

    /// Forgets the last result, and plants the seeds. A request that is refused changes nothing.
    pub fn start(&mut self, request: &Request) -> Result<()> {
        let image = self.image.clone();
        request.check(&image)?;
        let lattice = front::lattice_for(image.geometry(), request)?;
        let mut controls = Controls::new(&image, request)?;
        let stream = &mut image.device().stream()?;
        let seeds = Seeds::new(stream, &image, &lattice, request, controls.click_radius)?;
        if let Speed::Window(given) = request.speed {
            controls.window =
                Some(Window::new(stream, &image, &mut self.range, request, lattice, given)?);
        }

        self.run = None;
        let mut front =
            match self.front.take().filter(|front| front.suits(&lattice, request.method)) {
                Some(mut front) => front.clear(stream).map(|()| front)?,
                None => Front::new(stream, lattice, request.method)?,
            };
        let taps = controls.taps(&image, request);
        let costs = match request.method {
            Method::Fill => fill::costs(image.device(), &lattice, taps),
            Method::LevelSet => level_set::costs(taps),
        };
        let speeds = controls.kernel(&image, request, &front, &costs);
        seeds.plant(stream, &image, request, &front, &speeds)?;
        let planted = seeds.bricks(&front);
        let batch = Batch::after_planting(image.device(), &costs, planted);
        match request.method {
            Method::Fill => fill::begin(stream, &batch, &front, &speeds, planted)?,
            Method::LevelSet => level_set::begin(stream, &batch, &front, &speeds, planted)?,
        }
        let survived = stream.zeros(seeds.boxes.len())?;
        front.seen = stream.get(&front.state)?;
        self.front = Some(front);
        self.run = Some(Run {
            request: request.clone(),
            controls,
            seeds,
            survived,
            costs,
            history: Vec::new(),
            failed_seeds: None,
        });
        Ok(())
    }

    /// Makes everything outside again.
    pub fn reset(&mut self) -> Result<()> {
        self.run = None;
        if let Some(mut front) = self.front.take() {
            self.image.device().run(|stream| front.clear(stream))?;
            self.front = Some(front);
        }
        Ok(())
    }

    /// Drops the front, which a failed step leaves half changed.
    pub fn forget(&mut self) {
        (self.front, self.run) = (None, None);
    }

    /// Whether there is a request to run.
    pub fn is_started(&self) -> bool {
        self.run.is_some()
    }

    /// The size of the active set at each step: bricks for the fill, and points for the level set.
    pub fn history(&self) -> &[u32] {
        self.run.as_ref().map_or(&[], |run| &run.history)
    }

    /// At the end, the numbers of the seeds that came to nothing.
    pub fn failed_seeds(&self) -> &[u32] {
        self.run.as_ref().and_then(|run| run.failed_seeds.as_deref()).unwrap_or(&[])
    }

    /// Measures the mask so far.
    pub fn report(&self) -> Result<Report> {
        let (Some(run), Some(front)) = (&self.run, &self.front) else {
            return Ok(Report::default());
        };
        let (voxels, bounds) = self
            .image
            .device()
            .run(|stream| results::tally(stream, front, Bounds::touched(front), None))?;
        let (geometry, axes) = (self.image.geometry(), self.image.geometry().axes());
        let face = axes.column(0).cross(&axes.column(1));
        let voxel = if geometry.dimensions() == 2 { face.norm() } else { axes.determinant().abs() };
        Ok(Report {
            active: front.seen.planned.count,
            voxels,
            volume: voxel * f64::from(voxels),
            bounds,
            window: run.window(),
        })
    }

    /// Bytes that are 1 inside and 0 outside, for a box or for the whole image.
    pub fn mask(&self, bounds: Option<Bounds>) -> Result<Image> {
        results::export(&self.image, self.front.as_ref(), bounds, VoxelType::U8)
    }

    /// Floats from −1 outside to 1 inside, whose zero level is the surface between the voxels.
    pub fn field(&self, bounds: Option<Bounds>) -> Result<Image> {
        results::export(&self.image, self.front.as_ref(), bounds, VoxelType::F32)
    }

    /// The box around the voxels of the mask that have changed since the last call.
    pub fn take_changes(&mut self) -> Result<Bounds> {
        let Some(front) = &self.front else { return Ok(self.shown_bounds) };
        let ([width, height, depth], touched) =
            (self.image.geometry().size(), Bounds::touched(front));
        let stream = &mut self.image.device().stream()?;
        let shown = self
            .shown
            .clone()
            .map_or_else(|| stream.zeros((width.div_ceil(32) * height * depth) as usize), Ok)?;
        // If this call fails, the record may be ahead of the host anywhere in the box.
        self.shown_bounds = touched.union(self.shown_bounds);
        let was_ahead = std::mem::replace(&mut self.is_ahead, self.shown.is_some());
        let (_, changes) = results::tally(stream, front, self.shown_bounds, Some(&shown))?;
        stream.finish()?;
        let changes = if was_ahead { self.shown_bounds } else { changes };
        (self.shown, self.shown_bounds, self.is_ahead) = (Some(shown), touched, false);
        Ok(changes)
    }
}

impl Run {
    fn window(&self) -> Option<[f64; 2]> {
        self.controls.window.map(|window| window.stated)
    }

    fn nothing_grew(&self) -> Error {
        let terms = self.window().map_or("have no speed".into(), |[low, high]| {
            format!("are not well inside the window {low} to {high}")
        });
        Error::NoResult(format!(
            "no seed could grow: the voxels around the seeds {terms}, are fenced off, or make a \
             structure that is thinner than the leak radius or than two voxels"
        ))
    }
}

impl Job for Segmentation {
    fn device(&self) -> &Device {
        self.image.device()
    }

    fn record(&mut self, stream: &mut Stream, steps: u32) -> Result<()> {
        let (front, run) = self.front.as_ref().zip(self.run.as_mut()).expect("it is not finished");
        let Run { request, controls, seeds, survived, costs, .. } = run;
        if front.seen.finished == 0 {
            let speeds = controls.kernel(&self.image, request, front, costs);
            let batch = costs.resume(stream, front, steps)?;
            match request.method {
                Method::Fill => fill::record(stream, &batch, front, &speeds)?,
                Method::LevelSet => {
                    level_set::record(stream, &batch, front, &speeds, controls.curvature_weight)?;
                }
            }
        }
        seeds.check(stream, front, survived)
    }

    fn collect(&mut self, stream: &mut Stream) -> Result<u32> {
        let (front, run) = self.front.as_mut().zip(self.run.as_mut()).expect("it recorded");
        let (state, survived) = stream.download_both(&front.state, &run.survived)?;
        let before = std::mem::replace(&mut front.seen, state[0]);
        run.costs.learn(stream, &before, &front.seen);
        let taken = before.steps..front.seen.steps;
        let recent = &front.seen.recent_counts;
        let count = |step| recent[step as usize % recent.len()];
        run.history.extend(taken.clone().map(count));
        if front.seen.finished != 0 {
            let failed = run.seeds.failed(&survived);
            let is_doubtful = run.failed_seeds.insert(failed).len() == run.request.seeds.len();
            if is_doubtful && results::tally(stream, front, Bounds::touched(front), None)?.0 == 0 {
                return Err(self.run.take().expect("it was just used").nothing_grew());
            }
        }
        Ok(taken.len() as u32)
    }

    fn finished(&self) -> bool {
        self.run.as_ref().is_none_or(|run| run.failed_seeds.is_some())
    }

    fn fraction(&self) -> f64 {
        let steps = self.history().len() as f64;
        steps / (steps + HALFWAY_STEPS)
    }
}
