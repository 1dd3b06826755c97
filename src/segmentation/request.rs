//! What a host asks a segmentation for.

use crate::Result;
use crate::error::require;
use crate::image::Image;

/// The most seeds in a request: each has a row of workgroups.
pub const MAX_SEEDS: usize = 65_000;

/// How the front moves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Method {
    /// The monotone fill.
    #[default]
    Fill,
    /// The level set of Roberts et al.
    LevelSet,
}

/// Where the front grows: the term `D`, from −1 to 1.
#[derive(Clone)]
pub enum Speed {
    /// Between two intensities. `None` estimates them around the seeds.
    Window(Option<[f64; 2]>),
    /// Where the gradient, in intensity per world unit, is below this.
    Edges(f64),
    /// Where this image, which is `D` itself, is positive.
    Image(Image),
}

impl Default for Speed {
    fn default() -> Self {
        Self::Window(None)
    }
}

/// A click, or a sphere that starts inside.
#[derive(Clone, Copy, Debug)]
pub struct Seed {
    /// The voxel at its centre.
    pub index: [i64; 3],
    /// In world units. `None` is a click.
    pub radius: Option<f64>,
}

/// Everything that a result depends on. Lengths are in world units, and images may have any grid.
#[derive(Clone, Default)]
pub struct Request {
    /// How the front moves.
    pub method: Method,
    /// Where it grows.
    pub speed: Speed,
    /// Where it starts.
    pub seeds: Vec<Seed>,
    /// It also starts wherever this is not zero.
    pub seed_mask: Option<Image>,
    /// It never enters where this is not zero.
    pub barrier: Option<Image>,
    /// It never leaves where this is not zero.
    pub region: Option<Image>,
    /// The deviation of a Gaussian on the image.
    pub smoothing: f64,
    /// The radius of curvature that stops a front at full speed. `None` is a fraction of a voxel.
    pub surface_smoothness: Option<f64>,
    /// The radius of the thinnest bridge that the front crosses. `None` is about half a voxel.
    pub leak_radius: Option<f64>,
}

impl Request {
    pub(super) fn check(&self, image: &Image) -> Result<()> {
        let size = image.geometry().size();
        require!(
            !self.seeds.is_empty() || self.seed_mask.is_some(),
            "seeds: their count is zero, and there is no seed mask"
        );
        for (number, Seed { index, radius }) in self.seeds.iter().enumerate() {
            let inside = (0..3).all(|axis| (0..size[axis].into()).contains(&index[axis]));
            require!(
                inside,
                "seed {number} at index {index:?} is outside the image, whose size is {size:?}"
            );
            require_length(&format!("the radius of seed {number}"), *radius)?;
        }
        require_length("smoothing", Some(self.smoothing))?;
        require_length("surface_smoothness", self.surface_smoothness)?;
        require_length("leak_radius", self.leak_radius)?;
        match self.speed {
            Speed::Window(Some([low, high])) => {
                require!(low <= high, "window: {low} to {high} is not a range from low to high");
            }
            Speed::Edges(threshold) => {
                require!(
                    (threshold as f32).is_normal() && threshold > 0.0,
                    "edge_threshold: {threshold} is not a positive number"
                );
            }
            _ => {}
        }
        let others = [
            self.seed_mask.as_ref(),
            self.barrier.as_ref(),
            self.region.as_ref(),
            self.speed_image(),
        ];
        for (name, other) in
            ["seed_mask", "barrier", "region", "speed_image"].into_iter().zip(others)
        {
            require!(
                other.is_none_or(|other| other.device() == image.device()),
                "{name} is on another device"
            );
        }
        Ok(())
    }

    pub(super) fn speed_image(&self) -> Option<&Image> {
        if let Speed::Image(image) = &self.speed { Some(image) } else { None }
    }
}

fn require_length(name: &str, length: Option<f64>) -> Result<()> {
    let length = length.unwrap_or(0.0);
    require!(length >= 0.0 && length.is_finite(), "{name}: {length} is negative or not finite");
    Ok(())
}
