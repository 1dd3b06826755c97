//! Estimates the window of intensities from the voxels around the seeds.

use super::Request;
use super::seeds::Seeds;
use crate::Result;
use crate::error::require;
use crate::gpu::Stream;
use crate::image::Image;
use crate::shaders::Lattice;

/// Voxels within this many points of a click are taken to be of its tissue,
const OWN_RADIUS: f64 = 4.0;
/// and those within this many to show the tissues next to it.
const SURROUNDING_RADIUS: f64 = 16.0;
/// The window reaches at most this many of the tissue's deviations from its median,
const WIDEST_DEVIATIONS: f64 = 3.0;
/// or this share of the median, as a tissue varies more over an organ than around a click.
const WIDEST_SHARE: f64 = 0.35;
/// Voxels beyond this many deviations are of another tissue,
const OTHER_DEVIATIONS: f64 = 1.5;
/// if that is at least this share of the widest reach,
const OTHER_REACH: f64 = 0.2;
/// and if they are this share of the surroundings, which is twice what noise would put there.
const OTHER_SHARE: f64 = 0.14;

/// Each end lies halfway to the tissue on that side, if there is one nearby. Finishes the stream.
pub(super) fn estimate(
    stream: &mut Stream,
    image: &Image,
    request: &Request,
    lattice: Lattice,
) -> Result<[f64; 2]> {
    let mut poll = |radius| {
        Seeds::new(image, &lattice, request, radius)?.poll(stream, image, request, lattice)
    };
    let (own, around) = (poll(OWN_RADIUS)?, poll(SURROUNDING_RADIUS)?);
    require!(!own.is_empty(), "seeds: they cover no voxel with a finite value");
    let centre = median(own.clone());
    // For Gaussian noise, the deviation is 1.4826 median distances.
    let deviation = 1.4826 * median(own.iter().map(|value| (value - centre).abs()).collect());
    let widest = (WIDEST_DEVIATIONS * deviation).max(WIDEST_SHARE * centre.abs());
    let own_reach = (OTHER_DEVIATIONS * deviation).max(OTHER_REACH * widest);
    Ok([-1.0, 1.0].map(|side| {
        let distances = around.iter().map(|value| side * (value - centre));
        let others: Vec<_> = distances.filter(|&distance| distance > own_reach).collect();
        let is_tissue = others.len() as f64 > OTHER_SHARE * around.len() as f64;
        centre + side * if is_tissue { widest.min(median(others) / 2.0) } else { widest }
    }))
}

fn median(mut values: Vec<f64>) -> f64 {
    let middle = values.len() / 2;
    *values.select_nth_unstable_by(middle, f64::total_cmp).1
}
