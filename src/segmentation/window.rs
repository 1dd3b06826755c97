//! The window of intensities: estimated from the voxels around the seeds, and scaled to their noise.

use super::Request;
use super::seeds::{POLLED, Seeds};
use crate::Result;
use crate::error::require;
use crate::gpu::{Buffer, Stream};
use crate::image::Image;
use crate::shaders::segmentation::Extremes;
use crate::shaders::{Lattice, ValueRange};

/// Voxels within this many points of a click are taken to be of its tissue,
const OWN_RADIUS: f64 = 4.0;
/// and those within this many to show the tissues next to it.
const SURROUNDING_RADIUS: f64 = 16.0;
/// An estimate reaches at most this many of the tissue's deviations from its median,
const WIDEST_DEVIATIONS: f64 = 3.0;
/// or this share of the median, as a tissue varies more over an organ than around a click.
const WIDEST_SHARE: f64 = 0.35;
/// Voxels beyond this many deviations are of another tissue,
const OTHER_DEVIATIONS: f64 = 1.5;
/// if that is at least this share of the widest reach,
const OTHER_REACH: f64 = 0.2;
/// and if they are this share of the surroundings, which is twice what noise would put there.
const OTHER_SHARE: f64 = 0.14;
/// A voxel this many deviations inside the window has full speed, however wide the window is.
const SURE_DEVIATIONS: f64 = 4.0;
/// A few roundings of f32, by which a window is widened so that it holds its ends.
const ROUNDING: f64 = 1e-6;
/// The words of an image that one invocation looks through for its extremes.
const WORDS_EACH: u32 = 32;

/// What one pass over an image's finite voxels finds.
#[derive(Clone, Copy)]
pub(super) struct Range {
    least: f64,
    greatest: f64,
    is_whole: bool,
}

impl Range {
    /// Records the pass, unless its result is known.
    fn record(stream: &mut Stream, image: &Image, is_known: bool) -> Result<Buffer<ValueRange>> {
        let (least, negated_greatest, is_whole) = (i32::MAX, i32::MAX, i32::MAX);
        let range = stream.constant(&[ValueRange { least, negated_greatest, is_whole }])?;
        if !is_known {
            let (count, bytes) = (image.geometry().voxels(), image.voxel_type().bytes() as u32);
            let kernel = Extremes {
                voxel_type: image.type_code(),
                image: image.ptr(),
                range: range.ptr(),
                count,
                words: WORDS_EACH,
            };
            stream.each((count * bytes).div_ceil(4 * WORDS_EACH), &kernel)?;
            stream.moved(count, bytes);
        }
        Ok(range)
    }

    fn new(found: ValueRange) -> Self {
        // See `ordered` in `extremes.comp`.
        let float = |key: i32| f32::from_bits(if key < 0 { key ^ i32::MAX } else { key } as u32);
        Self {
            least: float(found.least).into(),
            greatest: (-float(found.negated_greatest)).into(),
            is_whole: found.is_whole != 0,
        }
    }
}

/// `D` as a function of intensity: 0 at the ends, and rising by 1 in each unit inwards.
#[derive(Clone, Copy)]
pub(super) struct Window {
    /// As given or estimated.
    pub stated: [f64; 2],
    /// Just outside those. An end that no voxel lies beyond is open, so that a saturated structure
    /// is filled.
    pub ends: [f64; 2],
    pub unit: f64,
    /// `D` reaches −1 at the image's extremes at the latest, so that a mask's zeros hold the front.
    pub outer_units: [f64; 2],
}

impl Window {
    /// Finishes the stream, and finds the image's `range` unless that is known.
    pub fn new(
        stream: &mut Stream,
        image: &Image,
        range: &mut Option<Range>,
        request: &Request,
        lattice: Lattice,
        given: Option<[f64; 2]>,
    ) -> Result<Self> {
        let found = Range::record(stream, image, range.is_some())?;
        let slots = stream.device.buffer::<f32>(2 * POLLED as usize)?;
        stream.fill(&slots, u32::MAX)?;
        let radii = [OWN_RADIUS, SURROUNDING_RADIUS];
        for (half, &radius) in radii[..if given.is_some() { 1 } else { 2 }].iter().enumerate() {
            let seeds = Seeds::new(stream, image, &lattice, request, radius)?;
            seeds.poll(stream, image, request, lattice, slots.at(half * POLLED as usize))?;
        }
        let (found, polled) = stream.download_both(&found, &slots)?;
        let finite = |values: &[f32]| -> Vec<f64> {
            values.iter().filter(|value| value.is_finite()).map(|&value| value.into()).collect()
        };
        let (own, around) = polled.split_at(POLLED as usize);
        let own = finite(own);
        require!(!own.is_empty(), "seeds: they cover no voxel with a finite value");
        let centre = median(own.clone());
        // For Gaussian noise, the deviation is 1.4826 median distances.
        let deviation = 1.4826 * median(own.iter().map(|value| (value - centre).abs()).collect());
        let stated = given.unwrap_or_else(|| estimate(centre, deviation, &finite(around)));

        let Range { least, greatest, is_whole } = *range.get_or_insert(Range::new(found[0]));
        let (far, [low, high]) = (f64::from(f32::MAX), stated);
        let margin = (ROUNDING * low.max(least).abs().max(high.min(greatest).abs()))
            .max(f32::MIN_POSITIVE.into());
        let [low, high] = if is_whole {
            [low.ceil() - 0.5, high.floor() + 0.5]
        } else {
            [low - margin, high + margin]
        };
        let ends =
            [if low <= least { -far } else { low }, if high >= greatest { far } else { high }];
        let half_width = (high.min(greatest) - low.max(least)) / 2.0;
        let unit = half_width.min(SURE_DEVIATIONS * deviation).max(margin);
        let outer_units = [low - least, greatest - high].map(|beyond| beyond.clamp(margin, unit));
        Ok(Self { stated, ends: ends.map(|end| end.clamp(-far, far)), unit, outer_units })
    }
}

/// Each end lies halfway to the tissue on that side, if `around` has one.
fn estimate(centre: f64, deviation: f64, around: &[f64]) -> [f64; 2] {
    let widest = (WIDEST_DEVIATIONS * deviation).max(WIDEST_SHARE * centre.abs());
    let own_reach = (OTHER_DEVIATIONS * deviation).max(OTHER_REACH * widest);
    [-1.0, 1.0].map(|side| {
        let distances = around.iter().map(|value| side * (value - centre));
        let others: Vec<_> = distances.filter(|&distance| distance > own_reach).collect();
        let is_tissue = others.len() as f64 > OTHER_SHARE * around.len() as f64;
        centre + side * if is_tissue { widest.min(median(others) / 2.0) } else { widest }
    })
}

fn median(mut values: Vec<f64>) -> f64 {
    let middle = values.len() / 2;
    *values.select_nth_unstable_by(middle, f64::total_cmp).1
}
