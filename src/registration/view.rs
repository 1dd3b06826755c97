//! An image as the stages see it: a pyramid in a frame of its own.
//!
//! A frame has its origin at the image's centre, which keeps f32 precise however far away the
//! world's origin is. A 2D image lies in its frame's xy plane.

use nalgebra::{Matrix4, Point3, Rotation3, Vector3};

use crate::Result;
use crate::error::require;
use crate::gpu::Stream;
use crate::image::{Geometry, Image, Intensities, Pyramid, Survey};

/// An image needs this many voxels along each of its axes.
const SHORTEST_SIDE: u32 = 4;

#[derive(Clone)]
pub(super) struct View {
    pub pyramid: Pyramid,
    pub intensities: Intensities,
    survey: Survey,
    /// From the world to the frame.
    pub to_frame: Matrix4<f64>,
    /// The rotation in `to_frame`.
    rotation: Rotation3<f64>,
}

impl View {
    pub fn of_fixed(stream: &mut Stream, image: &Image, mask: Option<&Image>) -> Result<Self> {
        Self::new(stream, "fixed", image, mask, None, image.geometry(), Rotation3::identity())
    }

    /// The moving image, pulled back through `initial`. With `shared_range` it is normalised like
    /// the fixed one.
    pub fn of_moving(
        stream: &mut Stream,
        fixed: &Self,
        image: &Image,
        mask: Option<&Image>,
        initial: &Matrix4<f64>,
        shared_range: bool,
    ) -> Result<Self> {
        let dimensions = [fixed.geometry(), image.geometry()].map(Geometry::dimensions);
        require!(
            dimensions[0] == dimensions[1],
            "the fixed image is {}D and the moving image {}D",
            dimensions[0],
            dimensions[1]
        );
        let back = initial.try_inverse().expect("the matrix was checked");
        let geometry = image.geometry().with_matrix(back * image.geometry().to_world());
        let range = shared_range.then_some(&fixed.survey);
        let view = Self::new(stream, "moving", image, mask, range, &geometry, fixed.rotation)?;
        Ok(Self { to_frame: view.to_frame * back, ..view })
    }

    /// The finest level's grid, in the frame.
    pub fn geometry(&self) -> &Geometry {
        self.pyramid.finest().geometry()
    }

    pub fn to_world(&self) -> Matrix4<f64> {
        self.to_frame.try_inverse().expect("a frame is regular")
    }

    pub fn centroid(&self) -> Point3<f64> {
        self.geometry().to_world().transform_point(&self.intensities.centroid)
    }

    /// The volume, or in 2D the area, of the present voxels.
    pub fn volume(&self) -> f64 {
        let geometry = self.geometry();
        geometry.axes().determinant().abs()
            * f64::from(geometry.voxels())
            * self.intensities.present
    }

    /// The longest side of the image.
    pub fn extent(&self) -> f64 {
        let (size, spacing) = (self.geometry().size(), self.geometry().spacing());
        (0..3).map(|axis| f64::from(size[axis]) * spacing[axis]).fold(0.0, f64::max)
    }

    /// Finishes the stream. It is normalised by another image's `range`, or else by its own.
    fn new(
        stream: &mut Stream,
        name: &str,
        image: &Image,
        mask: Option<&Image>,
        range: Option<&Survey>,
        geometry: &Geometry,
        mut rotation: Rotation3<f64>,
    ) -> Result<Self> {
        require_usable(stream, name, image, mask)?;
        let is_flat = geometry.dimensions() == 2;
        if is_flat {
            let axes = rotation * geometry.axes();
            let normal = axes.column(0).cross(&axes.column(1));
            let upward = Rotation3::rotation_between(&(normal * normal.z.signum()), &Vector3::z());
            rotation = upward.expect("the normal does not point down") * rotation;
        }
        let to_frame = rotation.to_homogeneous().prepend_translation(&-geometry.centre().coords);
        let mut placed = to_frame * geometry.to_world();
        if is_flat {
            placed.row_mut(2).fill(0.0);
            placed.set_column(2, &(Vector3::z() * geometry.finest_spacing()).to_homogeneous());
        }
        let (survey, placed) = (Survey::record(stream, image, mask)?, geometry.with_matrix(placed));
        let pyramid = Pyramid::new(stream, image, mask, &placed, range.unwrap_or(&survey))?;
        let intensities = survey.collect(stream, name)?;
        Ok(Self { pyramid, intensities, survey, to_frame, rotation })
    }
}

fn require_usable(stream: &Stream, name: &str, image: &Image, mask: Option<&Image>) -> Result<()> {
    let (size, dimensions) = (image.geometry().size(), image.geometry().dimensions());
    require!(
        size[..dimensions].iter().all(|&side| side >= SHORTEST_SIDE),
        "the {name} image has size {size:?}; it needs {SHORTEST_SIDE} voxels along each axis, or \
         in 2D one along the third"
    );
    for part in [Some(image), mask].into_iter().flatten() {
        require!(
            *part.device() == stream.device,
            "the {name} image or its mask is on another device"
        );
    }
    let masked = mask.map_or(dimensions, |mask| mask.geometry().dimensions());
    require!(masked >= dimensions, "the {name} image is 3D and its mask 2D");
    Ok(())
}
