//! Compute pipelines, made on first use and kept.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use ash::vk;
use parking_lot::Mutex;

use super::device::Core;
use super::{Kernel, Workgroups};
use crate::Result;

/// A kernel's name and its specialisation constants.
type Variant = (&'static str, Vec<(u32, u32)>);

#[derive(Clone, Copy)]
pub(super) struct Pipeline {
    pub raw: vk::Pipeline,
    /// The seconds that it took to make.
    pub compilation: f64,
}

pub(super) struct Pipelines {
    /// The one set that every kernel has: its uniform block, at a dynamic offset.
    pub set_layout: vk::DescriptorSetLayout,
    pub layout: vk::PipelineLayout,
    made: Mutex<HashMap<Variant, Pipeline>>,
    core: Arc<Core>,
}

impl Pipelines {
    pub fn new(core: &Arc<Core>) -> Result<Self> {
        let (set_layout, layout, made) = Default::default();
        let mut this = Self { set_layout, layout, made, core: core.clone() };
        let bindings = [vk::DescriptorSetLayoutBinding::default()
            .descriptor_type(vk::DescriptorType::UNIFORM_BUFFER_DYNAMIC)
            .descriptor_count(1)
            .stage_flags(vk::ShaderStageFlags::COMPUTE)];
        // SAFETY: each info points to data that lives through its call.
        unsafe {
            let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
            this.set_layout = core.raw.create_descriptor_set_layout(&info, None)?;
            let sets = [this.set_layout];
            let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&sets);
            this.layout = core.raw.create_pipeline_layout(&info, None)?;
        }
        Ok(this)
    }

    pub fn get<K: Kernel>(&self, kernel: &K, workgroups: Workgroups) -> Result<Pipeline> {
        let variant = (K::NAME, kernel.constants(workgroups));
        if let Some(&pipeline) = self.made.lock().get(&variant) {
            return Ok(pipeline);
        }
        log::debug!("creating the pipeline for {variant:?}");
        let spirv = K::SPIRV[if self.core.adapter.has_int64 { K::SPIRV.len() - 1 } else { 0 }];
        // That can take seconds, for which other threads must not wait. One may make the same.
        let start = Instant::now();
        let raw = self.create(spirv, &variant.1)?;
        let own = Pipeline { raw, compilation: start.elapsed().as_secs_f64() };
        let kept = *self.made.lock().entry(variant).or_insert(own);
        if kept.raw != raw {
            // SAFETY: nothing else has seen it.
            unsafe { self.core.raw.destroy_pipeline(raw, None) };
        }
        Ok(kept)
    }

    fn create(&self, spirv: &[u8], constants: &[(u32, u32)]) -> Result<vk::Pipeline> {
        let device = &self.core.raw;
        let code = ash::util::read_spv(&mut std::io::Cursor::new(spirv)).expect("valid SPIR-V");
        let entry = |constant_id, index: u32| vk::SpecializationMapEntry {
            constant_id,
            offset: 4 * index,
            size: 4,
        };
        let (entries, values): (Vec<_>, Vec<_>) =
            constants.iter().zip(0..).map(|(&(id, value), i)| (entry(id, i), value)).unzip();
        let specialisation = vk::SpecializationInfo::default()
            .map_entries(&entries)
            .data(bytemuck::cast_slice(&values));
        // SAFETY: shaderc made the code for Vulkan 1.2, and its one binding is in the layout. A
        // module is not needed once its pipeline exists.
        unsafe {
            let info = vk::ShaderModuleCreateInfo::default().code(&code);
            let module = device.create_shader_module(&info, None)?;
            let stage = vk::PipelineShaderStageCreateInfo::default()
                .stage(vk::ShaderStageFlags::COMPUTE)
                .module(module)
                .name(c"main")
                .specialization_info(&specialisation);
            let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(self.layout);
            let info = info.flags(vk::PipelineCreateFlags::DISPATCH_BASE);
            let made = device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None);
            device.destroy_shader_module(module, None);
            Ok(made.map_err(|(_, error)| error)?[0])
        }
    }
}

impl Drop for Pipelines {
    fn drop(&mut self) {
        let device = &self.core.raw;
        // SAFETY: streams hold the `Device`, so none is left; null handles are ignored.
        unsafe {
            for pipeline in self.made.get_mut().values() {
                device.destroy_pipeline(pipeline.raw, None);
            }
            device.destroy_pipeline_layout(self.layout, None);
            device.destroy_descriptor_set_layout(self.set_layout, None);
        }
    }
}
