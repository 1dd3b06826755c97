//! Turns a request's window and lengths into the speed of the front.

use bytemuck::Zeroable;

use super::front::{BRICK, Front, LIST_GROUP_SIZE};
use super::schedule::{Batch, Costs};
use super::window::Window;
use super::{Method, Request, Speed};
use crate::Result;
use crate::error::require;
use crate::gpu::{Ptr, Stream};
use crate::image::Image;
use crate::shaders::Overlay;
use crate::shaders::segmentation;

/// The widest Gaussian, in voxels. It bounds the work for one brick.
const MAX_SIGMA: f64 = 3.0;
/// `REACH` in `speed.comp`.
const REACH: f64 = 2.5;
/// The narrowest one that has a derivative.
const LEAST_EDGE_SIGMA: f64 = 0.6;
/// The surface smoothness where none is given, in points.
const DEFAULT_SMOOTHNESS: f64 = 0.25;
/// The largest leak radius and surface smoothness, in points. Speeds are too coarse beyond it.
const MAX_RADIUS: f64 = 16.0;
/// Image smoothing of this many voxels halves that, and more takes it away, as no noise is left to
/// hold the front together against, and thin structures are spared.
const SMOOTHING_RELIEF: f64 = 0.28;
/// The speed for `D = 1` in the level set, and the greatest in either method.
const TOP_SPEED: f64 = 127.0;
/// The fill's speed for `λD = 1`.
const FILL_UNIT: f64 = 63.5;
/// The least speed that passes a rod, times its radius in points: for the fill over `d − 1`, and
/// for the level set over the surface smoothness. Both are measured on straight and oblique rods.
const FILL_LEAK: f64 = 78.0;
const LEVEL_SET_LEAK: f64 = 186.0;
/// The level set's curvature is too coarse to balance the speed beyond this smoothness in points.
/// It needs half its leak radius.
const MAX_LEVEL_SET_SMOOTHNESS: f64 = 2.5;
/// A click's radius in points, before it is widened for curvature.
const CLICK_RADIUS: f64 = 2.5;

/// The constants of `speed.comp`, and what follows from the same lengths.
#[derive(Clone, Copy)]
pub(super) struct Controls {
    /// The level set's α.
    pub curvature_weight: f64,
    /// In points.
    pub click_radius: f64,
    sigma: [f64; 3],
    smooths: bool,
    /// See `speed.comp`.
    side: u32,
    gain: f64,
    top_speed: f64,
    pub window: Option<Window>,
}

impl Controls {
    /// Without the window, which may have to be estimated with these.
    pub fn new(image: &Image, request: &Request) -> Result<Self> {
        let geometry = image.geometry();
        let finest = geometry.finest_spacing();
        let in_points = |name, length: f64, most: f64| {
            require!(
                length <= most * finest * 1.001,
                "{name}: {length:?} is past the limit of {most} voxels, which is {}",
                most * finest
            );
            Ok(length / finest)
        };
        let blur = in_points("smoothing", request.smoothing, MAX_SIGMA)?;
        let is_fill = request.method == Method::Fill;
        let [most, widest] = if is_fill {
            [MAX_RADIUS; 2]
        } else {
            [1.0, 2.0].map(|times| times * MAX_LEVEL_SET_SMOOTHNESS)
        };
        let leak_radius = request
            .leak_radius
            .map(|length| in_points("leak_radius", length, widest))
            .transpose()?;
        let given =
            request.surface_smoothness.map(|length| in_points("surface_smoothness", length, most));
        let mut smoothness = given
            .transpose()?
            .unwrap_or(DEFAULT_SMOOTHNESS / (1.0 + (blur / SMOOTHING_RELIEF).powi(4)));
        // Only curvature can stop the level set in a rod.
        smoothness =
            smoothness.max(leak_radius.filter(|_| !is_fill).map_or(1e-3, |radius| radius / 2.0));

        let least_sigma =
            if matches!(request.speed, Speed::Edges(_)) { LEAST_EDGE_SIGMA } else { 0.0 };
        let sigma = geometry
            .spacing()
            .map(|spacing| (request.smoothing / spacing).clamp(least_sigma, MAX_SIGMA));

        // A front that is a sphere of radius r is pulled back by a curvature of (d − 1)/r.
        let bends = geometry.dimensions() as f64 - 1.0;
        let curvature_weight = smoothness / (smoothness + bends);
        let (gain, leak_speed) = match request.method {
            Method::Fill => (FILL_UNIT * bends / smoothness, FILL_LEAK * bends),
            Method::LevelSet => (TOP_SPEED, LEVEL_SET_LEAK * smoothness),
        };
        let top_speed =
            leak_radius.map_or(TOP_SPEED, |radius| (leak_speed / radius).min(TOP_SPEED));
        let click_radius =
            CLICK_RADIUS + 1.5 * leak_radius.unwrap_or(0.0).max(smoothness - DEFAULT_SMOOTHNESS);
        let smooths = request.speed_image().is_none() && sigma != [0.0; 3];
        let side = if image.device().has_cpu_shapes() { BRICK } else { 1 };
        let window = None;
        Ok(Self { curvature_weight, click_radius, sigma, smooths, side, gain, top_speed, window })
    }

    /// The voxels that are read for the speeds of one brick.
    pub fn taps(&self, image: &Image, request: &Request) -> f32 {
        let along = |axis: usize| {
            let own = f64::from(if axis == 0 { BRICK } else { self.side });
            let reach = if self.smooths { (REACH * self.sigma[axis]).ceil() } else { 0.0 };
            f64::from(BRICK) * (own + 2.0 * reach) / own
        };
        let passes = if matches!(request.speed, Speed::Edges(_)) { 3.0 } else { 1.0 };
        (passes * (0..image.geometry().dimensions()).map(along).product::<f64>()) as f32
    }

    /// The kernel for the boxes of the clicks. [`for_list`] turns it to other bricks.
    pub fn kernel<'a>(
        &self,
        image: &'a Image,
        request: &'a Request,
        front: &'a Front,
        costs: &Costs,
    ) -> segmentation::Speed<'a> {
        let ([barrier, region], fences) = fences(image, request);
        let (given, given_overlay) = overlay(image, request.speed_image());
        let (term, unit) = match request.speed {
            Speed::Window(_) => (0, self.window.map_or(1.0, |window| window.unit)),
            Speed::Edges(threshold) => (1, threshold),
            Speed::Image(_) => (2, 1.0),
        };
        let [window, outer_units] =
            self.window.map_or([[0.0; 2]; 2], |window| [window.ends, window.outer_units]);
        segmentation::Speed {
            voxel_type: image.type_code(),
            term,
            smooths: self.smooths,
            side: self.side,
            fenced: request.barrier.is_some() || request.region.is_some(),
            image: image.ptr(),
            given,
            barrier_image: barrier,
            region,
            speeds: front.speeds.ptr(),
            brick_flags: front.brick_flags.ptr(),
            touched: front.touched.ptr(),
            keys: Ptr::UNUSED,
            seeds: Ptr::UNUSED,
            state: front.state.ptr(),
            lattice: front.lattice,
            fences,
            given_overlay,
            sigma: self.sigma.map(|sigma| sigma as f32),
            list: -1,
            active_list: 0,
            per_length: image.geometry().spacing().map(|spacing| spacing.recip() as f32),
            window: window.map(|end| end as f32),
            unit: unit as f32,
            outer_units: outer_units.map(|unit| unit as f32),
            gain: self.gain as f32,
            top_speed: self.top_speed as f32,
            schedule: costs.schedule(image.device(), &front.seen),
        }
    }
}

/// Works out the speeds of the bricks that hold the keys of a list, of which there are at most
/// `most`, and plans the next step.
pub(super) fn for_list(
    stream: &mut Stream,
    batch: &Batch,
    front: &Front,
    kernel: &segmentation::Speed,
    (list, keys): (usize, Ptr),
    most: u32,
) -> Result<()> {
    let kernel = segmentation::Speed { keys, list: list as i32, ..*kernel };
    batch.run(stream, front.over_list(list), most.div_ceil(LIST_GROUP_SIZE), &kernel)
}

/// The parameters with which `overlay.glsl` reads `other` at the voxels of `image`.
pub(super) fn overlay<'a>(image: &Image, other: Option<&'a Image>) -> (Ptr<'a>, Overlay) {
    other.map_or((Ptr::UNUSED, Zeroable::zeroed()), |other| {
        let to_index = (other.geometry().to_index() * image.geometry().to_world()).into();
        (other.ptr(), Overlay { to_index, size: other.extent(), voxel_type: other.type_code() })
    })
}

/// The barrier and the region of interest.
pub(super) fn fences<'a>(image: &Image, request: &'a Request) -> ([Ptr<'a>; 2], [Overlay; 2]) {
    let [barrier, region] =
        [&request.barrier, &request.region].map(|fence| overlay(image, fence.as_ref()));
    ([barrier.0, region.0], [barrier.1, region.1])
}
