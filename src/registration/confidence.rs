//! Whether a linear result can be believed. A field can make any two images alike, so this comes
//! before there is one.

use nalgebra::{Matrix4, Vector3};

use super::Metric;
use super::patches::{self, Patches, inverse_if};
use super::stage::{Estimate, Stage};
use super::view::View;
use crate::Result;
use crate::gpu::{Buffer, Stream};
use crate::shaders::registration::MatchBlocks;

const BLOCKS: u32 = 256;

#[derive(Clone, Copy, Debug)]
pub(super) struct Level {
    spacings: [f64; 3],
}

impl Level {
    pub fn among(spacings: &[f64]) -> Self {
        Self { spacings: [2, 3, 4].map(|k| spacings[spacings.len().saturating_sub(k)]) }
    }
}

pub(super) struct Check {
    results: Vec<Buffer<f32>>,
    is_over: bool,
}

impl Check {
    pub fn new(stream: &mut Stream, views: [&View; 2], level: Level, matrix: Matrix4<f64>) -> Result<Self> {
        let (views, reversed) = patches::oriented(views);
        let matrix = inverse_if(reversed, matrix);
        let mut all = Vec::new();
        for spacing in level.spacings {
            let dimensions = views[0].geometry().dimensions();
            let patches = Patches::new(stream, views, spacing, BLOCKS, Metric::LocalCorrelation)?;
            let source = views[0].pyramid.at(spacing);
            let points = if dimensions == 2 { [8, 8, 1] } else { [4, 4, 4] };
            let reach = patches::flattened(views[0], 0.75 * f64::from(points[0] - 1) * spacing);
            let steps = Vector3::from_fn(|a, _| 2.0 * reach[a] / f64::from(points[a] - 1).max(1.0));
            let axes = views[0].geometry().axes();
            let lattice = axes.to_homogeneous() * Matrix4::new_nonuniform_scaling(&steps).append_translation(&-reach);
            let own = source.geometry().spacing();
            let finest = views[0].geometry().spacing();
            let shift = axes.to_homogeneous() * Matrix4::new_nonuniform_scaling(&Vector3::from_fn(|a, _| (2.5 * spacing).max(1.5 * own[a]) / finest[a]));
            let shifts = 1 + 2 * dimensions as u32;
            let results = stream.device.buffer((BLOCKS * shifts) as usize)?;
            let kernel = MatchBlocks {
                metric: 0,
                centres: patches.centres.ptr(),
                source: source.ptr(),
                target: patches.target.ptr(),
                results: results.ptr(),
                source_size: source.extent(),
                count: BLOCKS * shifts,
                target_size: patches.target.extent(),
                faint: patches.faint,
                points,
                shifts,
                lattice: lattice.into(),
                shift: shift.into(),
                to_source: source.geometry().to_index().into(),
                to_target: (patches.target.geometry().to_index() * matrix).into(),
            };
            stream.each(kernel.count, &kernel)?;
            all.push(results);
        }
        Ok(Self { results: all, is_over: false })
    }
}

impl Stage for Check {
    fn record(&mut self, _: &mut Stream, _: u32) -> Result<()> {
        Ok(())
    }

    fn collect(&mut self, stream: &mut Stream, estimate: &mut Estimate) -> Result<u32> {
        for results in &self.results {
            log::debug!("BLOCKS {:?}", stream.download(results)?.iter().map(|v| (v * 1000.0) as i32).collect::<Vec<_>>());
        }
        estimate.confidence = 0.0;
        self.is_over = true;
        Ok(0)
    }

    fn is_over(&self) -> bool {
        self.is_over
    }

    fn fraction(&self) -> f64 {
        0.0
    }
}
