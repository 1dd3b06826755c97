//! Gives each dispatch its pipeline and its size of workgroup.

use ash::vk;

use super::pipelines::Pipeline;
use super::tuner::{Choice, Tunable};
use super::{Device, Kernel, Sizing, Workgroups};
use crate::Result;

/// A kernel, as one dispatch runs it.
pub(super) struct Variant {
    pub pipeline: vk::Pipeline,
    pub group: [u32; 3],
    /// `None` if the size could not have been another.
    pub choice: Option<Choice>,
}

impl Device {
    /// The workgroup of a kernel whose caller counts the workgroups. A team's may differ from it.
    pub(crate) fn group_size<K: Kernel>(&self) -> [u32; 3] {
        K::group_size(self.0.core.adapter.workgroups)
    }

    /// `extent` is that of a dispatch which can take any size of workgroup.
    pub(super) fn variant<K: Kernel>(
        &self,
        kernel: &K,
        extent: Option<[u32; 3]>,
    ) -> Result<Variant> {
        let (pipelines, adapter) = (&self.0.pipelines, &self.0.core.adapter);
        let Pipeline { raw: pipeline, compilation } = pipelines.get(kernel, adapter.workgroups)?;
        let usual = Variant { pipeline, group: self.group_size::<K>(), choice: None };
        let extent = extent.filter(|_| K::SIZING != Sizing::Fixed);
        let Some((tuner, extent)) = self.0.tuner.as_ref().zip(extent) else { return Ok(usual) };

        let tunable = Tunable { pipeline, compilation, sizing: K::SIZING };
        let choice = tuner.choose(tunable, extent);
        if choice.lanes == Workgroups::DEFAULT_LANES {
            return Ok(Variant { choice: Some(choice), ..usual });
        }
        let workgroups = Workgroups::new(adapter.shapes, choice.lanes);
        Ok(match pipelines.get(kernel, workgroups) {
            Ok(Pipeline { raw, .. }) => {
                Variant { pipeline: raw, group: K::group_size(workgroups), choice: Some(choice) }
            }
            // The job does not need that size.
            Err(error) => {
                log::warn!("{} cannot have workgroups of {}: {error}", K::NAME, choice.lanes);
                tuner.give_up(tunable);
                usual
            }
        })
    }
}
