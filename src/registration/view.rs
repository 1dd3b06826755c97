//! An image as the stages see it: a pyramid in a frame of its own.
//!
//! A frame has its origin at the middle of the object, which keeps f32 precise however far away
//! the world's origin is. A 2D image lies in its frame's xy plane.

use nalgebra::{Matrix4, Point3, Rotation3, Vector3};

use crate::Result;
use crate::error::require;
use crate::gpu::Stream;
use crate::image::{Geometry, Image, Intensities, Pyramid, Survey};

/// An image needs this many voxels along each of its axes.
const SHORTEST_SIDE: u32 = 4;
/// A background of this share of an image is more than the corners around a round field of view.
const STRIPPED_SHARE: f64 = 0.3;
/// Objects are the same structure only if their volumes are within this factor, once aligned.
const ALIKE_VOLUMES: f64 = 1.5;

/// What a view is made from.
#[derive(Clone)]
pub(super) struct Source {
    image: Image,
    mask: Option<Image>,
    survey: Survey,
}

impl Source {
    /// Finishes the stream. `name` says which image a message is about.
    pub fn new(
        stream: &mut Stream,
        name: &str,
        image: &Image,
        mask: Option<&Image>,
    ) -> Result<Self> {
        require_usable(stream, name, image, mask)?;
        let survey = Survey::take(stream, name, image, mask)?;
        Ok(Self { image: image.clone(), mask: mask.cloned(), survey })
    }
}

#[derive(Clone)]
pub(super) struct View {
    pub pyramid: Pyramid,
    pub intensities: Intensities,
    /// Kept only of a stripped image.
    stripped: Option<Source>,
    /// From the world to the frame.
    pub to_frame: Matrix4<f64>,
    /// The rotation in `to_frame`.
    rotation: Rotation3<f64>,
}

impl View {
    pub fn of_fixed(stream: &mut Stream, source: Source) -> Result<Self> {
        let geometry = *source.image.geometry();
        Self::new(stream, source, None, &geometry, Rotation3::identity())
    }

    /// The moving image, pulled back through `initial`, once the stream is finished again. With `shared_range` it is normalised like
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
        let range = shared_range.then_some(fixed.intensities.range);
        let source = Source::new(stream, "moving", image, mask)?;
        let view = Self::new(stream, source, range, &geometry, fixed.rotation)?;
        Ok(Self { to_frame: view.to_frame * back, ..view })
    }

    /// The same with a stripped background as part of it, so that the object has an outline. It is
    /// normalised by another image's `range`, or else by its own.
    pub fn outlined(&self, stream: &mut Stream, range: Option<[f64; 2]>) -> Result<Self> {
        let Some(Source { image, mask, survey }) = &self.stripped else { return Ok(self.clone()) };
        let whole = survey.intensities(&survey.background[1..]);
        let range = range.unwrap_or(whole.range);
        let pyramid = Pyramid::new(stream, image, mask.as_ref(), self.geometry(), &whole, range)?;
        let intensities = Intensities { range, ..self.intensities.clone() };
        Ok(Self { pyramid, intensities, ..self.clone() })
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

    /// The volume, or in 2D the area, of the object's present voxels.
    pub fn volume(&self) -> f64 {
        let (axes, dimensions) = (self.geometry().axes(), self.geometry().dimensions());
        let voxel = axes.determinant().abs() / if dimensions == 2 { axes[(2, 2)] } else { 1.0 };
        voxel * self.intensities.sides().iter().product::<f64>() * self.intensities.present
    }

    /// The object's length along each of the image's axes.
    pub fn lengths(&self) -> Vector3<f64> {
        Vector3::from(self.intensities.sides())
            .component_mul(&Vector3::from(self.geometry().spacing()))
    }

    /// About how far the object's points are from the frame's origin.
    pub fn radius(&self) -> f64 {
        self.lengths().norm() / 4.0
    }

    /// From 0 to 1 along each side of the object's box, between its outermost voxels' centres, to
    /// the frame.
    pub fn box_to_frame(&self) -> Matrix4<f64> {
        let first = self.intensities.bounds.each_ref().map(|side| f64::from(side.start));
        let spans = Vector3::from(self.intensities.sides()).add_scalar(-1.0);
        let to_index = Matrix4::new_nonuniform_scaling(&spans).append_translation(&first.into());
        self.geometry().to_world() * to_index
    }

    /// The longest side of the image.
    pub fn extent(&self) -> f64 {
        let (size, spacing) = (self.geometry().size(), self.geometry().spacing());
        (0..3).map(|axis| f64::from(size[axis]) * spacing[axis]).fold(0.0, f64::max)
    }

    /// It is normalised by another image's `range`, or else by its own.
    fn new(
        stream: &mut Stream,
        source: Source,
        range: Option<[f64; 2]>,
        geometry: &Geometry,
        mut rotation: Rotation3<f64>,
    ) -> Result<Self> {
        let Source { image, mask, survey } = &source;
        let intensities = survey.intensities(&survey.background);
        let is_flat = geometry.dimensions() == 2;
        if is_flat {
            let axes = rotation * geometry.axes();
            let normal = axes.column(0).cross(&axes.column(1));
            let upward = Rotation3::rotation_between(&(normal * normal.z.signum()), &Vector3::z());
            rotation = upward.expect("the normal does not point down") * rotation;
        }
        let middle = intensities.bounds.each_ref().map(|side| f64::from(side.start + side.end - 1));
        let centre = geometry.to_world().transform_point(&(Point3::from(middle) / 2.0));
        let to_frame = rotation.to_homogeneous().prepend_translation(&-centre.coords);
        let mut placed = to_frame * geometry.to_world();
        if is_flat {
            placed.row_mut(2).fill(0.0);
            placed.set_column(2, &(Vector3::z() * geometry.finest_spacing()).to_homogeneous());
        }
        let (placed, range) = (geometry.with_matrix(placed), range.unwrap_or(intensities.range));
        let pyramid = Pyramid::new(stream, image, mask.as_ref(), &placed, &intensities, range)?;
        let stripped = (survey.background_share() >= STRIPPED_SHARE).then_some(source);
        Ok(Self { pyramid, intensities, stripped, to_frame, rotation })
    }
}

/// The views with their outlines, if both were stripped alike: those are then the same structure,
/// which a field should match.
pub(super) fn with_shared_outline(
    stream: &mut Stream,
    views: &[View; 2],
    scaling: f64,
    shared_range: bool,
) -> Result<[View; 2]> {
    let ratio = scaling * views[0].volume() / views[1].volume();
    if views.iter().any(|view| view.stripped.is_none()) || ratio.max(ratio.recip()) >= ALIKE_VOLUMES
    {
        return Ok(views.clone());
    }
    let fixed = views[0].outlined(stream, None)?;
    let moving = views[1].outlined(stream, shared_range.then_some(fixed.intensities.range))?;
    Ok([fixed, moving])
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
