//! Small patches of one image, and the metric between them and another image.

use std::f64::consts::TAU;

use nalgebra::{Matrix4, Vector3};

use super::Metric;
use super::view::View;
use crate::Result;
use crate::gpu::{Buffer, Ptr, Stream};
use crate::image::{Field, Geometry, Image, Transform};
use crate::shaders::PatchShape;
use crate::shaders::registration::{
    ChoosePatches, Histogram, Information, SumPatchesCpu, SumPatchesGpu,
};

/// See `patches.glsl` and `bins.glsl`.
const POINTS: u32 = 16;
const PADDED_SUMS: u32 = 76;
const BINS: usize = 32;
/// A patch's radius in voxels, in 2D and in 3D. Its points are then about 1.5 voxels apart.
const RADIUS: [f64; 2] = [3.5, 2.5];
/// The places that are tried for a patch in an image with no mask.
const TRIES: f64 = 16.0;
const MOST_TRIES: f64 = 4096.0;
/// Patches come from the moving image if it has less than this share of the fixed one's volume, as
/// most of the fixed image's would then miss it.
const SMALLER_MOVING: f64 = 0.5;
/// The patches for each workgroup on a GPU; see `sum_patches_gpu.comp`.
const PATCHES_IN_GROUP: u32 = 32;
/// A CPU's workgroups each end in a long sum, so they have more patches, and there are few.
const PATCHES_IN_GROUP_ON_CPU: u32 = 128;
const MOST_GROUPS_ON_CPU: u32 = 128;

/// Patches of one level of the source, to be compared with that level of the target.
pub(super) struct Patches {
    target: Image,
    metric: Metric,
    /// A displacement of the patches, which comes before a candidate's transform.
    deformation: Transform,
    centres: Buffer<[f32; 4]>,
    values: Buffer<f32>,
    shape: PatchShape,
    /// The length by which rotations are scaled to be comparable with translations.
    pub radius: f64,
    histogram: Buffer<u32>,
    pub table: Buffer<[f32; 4]>,
}

/// The parameters of `compare.glsl`, for any kernel that includes it.
macro_rules! compare {
    (
        $kernel:ident { $($own:ident),* }, $this:expr, $candidates:expr, $result:expr
    ) => {
        $kernel {
            $($own,)*
            has_field: $this.deformation.field.is_some(),
            centres: $this.centres.ptr(),
            values: $this.values.ptr(),
            image: $this.target.ptr(),
            field: $this.deformation.field_ptr(),
            candidates: $candidates,
            table: $this.table.ptr(),
            result: $result,
            size: $this.target.extent(),
            count: $this.count(),
            radius: $this.radius as f32,
            to_index: $this.target.geometry().to_index().into(),
            deformation: $this.deformation.mapping(Matrix4::identity(), Matrix4::identity()),
            shape: $this.shape,
        }
    };
}

impl Patches {
    pub fn new(
        stream: &mut Stream,
        [source, target]: [&View; 2],
        spacing: f64,
        count: u32,
        metric: Metric,
    ) -> Result<Self> {
        let (image, device) = (source.pyramid.at(spacing), stream.device.clone());
        let this = Self {
            target: target.pyramid.at(spacing).clone(),
            metric,
            deformation: Transform {
                device: device.clone(),
                matrix: Matrix4::identity(),
                field: None,
            },
            centres: device.buffer(count as usize)?,
            values: device.buffer((count * POINTS) as usize)?,
            shape: shape(image.geometry(), spacing),
            radius: source.geometry().radius() / 2.0,
            histogram: device.buffer(BINS * BINS)?,
            table: device.buffer(BINS * BINS)?,
        };
        let kernel = ChoosePatches {
            image: image.ptr(),
            centres: this.centres.ptr(),
            values: this.values.ptr(),
            size: image.extent(),
            count,
            most_tries: (TRIES / source.intensities.present).min(MOST_TRIES) as u32,
            to_frame: image.geometry().to_world().into(),
            to_index: image.geometry().to_index().into(),
            shape: this.shape,
        };
        stream.each(count, &kernel)?;
        if metric == Metric::MutualInformation {
            stream.fill(&this.histogram, 0)?;
        }
        Ok(this)
    }

    /// The same patches under a field.
    pub fn deformed(mut self, field: Option<Field>) -> Self {
        self.deformation.field = field;
        self
    }

    pub fn points(&self) -> u32 {
        self.count() * POINTS
    }

    /// The partial results for each candidate.
    pub fn groups(&self) -> u32 {
        if self.target.device().has_cpu_shapes() {
            self.count().div_ceil(PATCHES_IN_GROUP_ON_CPU).min(MOST_GROUPS_ON_CPU)
        } else {
            self.count().div_ceil(PATCHES_IN_GROUP)
        }
    }

    /// The floats that [`Patches::sum`] writes for each candidate.
    pub fn partial_floats(&self) -> usize {
        (self.groups() * PADDED_SUMS) as usize
    }

    /// Sums the metric, its gradient and its Hessian at each running candidate's trial.
    pub fn sum(
        &self,
        stream: &mut Stream,
        candidates: Ptr,
        count: u32,
        partials: Ptr,
    ) -> Result<()> {
        assert!(count == 1 || self.metric != Metric::MutualInformation, "there is one histogram");
        self.update_table(stream, candidates)?;
        let (metric, groups) = (self.metric as u32, [self.groups(), count, 1]);
        if stream.device.has_cpu_shapes() {
            stream.grid(groups, &compare!(SumPatchesCpu { metric }, self, candidates, partials))
        } else {
            stream.grid(groups, &compare!(SumPatchesGpu { metric }, self, candidates, partials))
        }
    }

    /// Learns the joint distribution of intensities, if the metric needs it.
    pub fn update_table(&self, stream: &mut Stream, candidate: Ptr) -> Result<()> {
        if self.metric != Metric::MutualInformation {
            return Ok(());
        }
        let histogram = self.histogram.ptr();
        stream.groups(
            self.groups().div_ceil(2),
            &compare!(Histogram {}, self, candidate, histogram),
        )?;
        stream.groups(1, &Information { histogram, table: self.table.ptr() })
    }

    fn count(&self) -> u32 {
        self.centres.len() as u32
    }
}

/// The source and the target of the patches, and whether the source is the moving image.
pub(super) fn oriented([fixed, moving]: [&View; 2]) -> ([&View; 2], bool) {
    let reversed = moving.volume() < SMALLER_MOVING * fixed.volume();
    (if reversed { [moving, fixed] } else { [fixed, moving] }, reversed)
}

/// A matrix that has collapsed stays as it is, and fails the final check.
pub(super) fn inverse_if(reversed: bool, matrix: Matrix4<f64>) -> Matrix4<f64> {
    matrix.try_inverse().filter(|_| reversed).unwrap_or(matrix)
}

/// Points that fill a disc or a ball evenly, on a golden spiral. A thin slab flattens the ball.
fn shape(geometry: &Geometry, spacing: f64) -> PatchShape {
    let dimensions = geometry.dimensions();
    let reach = Vector3::from_fn(|axis, _| {
        let voxels = RADIUS[dimensions - 2] * spacing / geometry.spacing()[axis];
        voxels.min(f64::from(geometry.size()[axis] - 1) / 4.0)
    });
    let golden = (5f64.sqrt() - 1.0) / 2.0;
    let offsets = std::array::from_fn(|i| {
        let radius = ((i as f64 + 0.5) / f64::from(POINTS)).powf((dimensions as f64).recip());
        let height = if dimensions == 3 {
            2.0 * ((i as f64 + 0.5) * 2f64.sqrt()).fract() - 1.0
        } else {
            0.0
        };
        let ((sin, cos), ring) =
            ((TAU * golden * i as f64).sin_cos(), (1.0 - height * height).sqrt());
        let unit = radius * Vector3::new(ring * cos, ring * sin, height);
        (geometry.axes() * unit.component_mul(&reach)).cast().to_homogeneous().into()
    });
    PatchShape { offsets }
}
