//! The least-squares problem that every method starts from: weights, coil maps and scaled data.

use bytemuck::Pod;

use crate::error::require;
use crate::gpu::{Buffer, Device, Partials, Ptr, Stream};
use crate::nufft::{Complex, Nufft, whole};
use crate::shaders::reconstruction::{CoilPower, Products, RootWeights, Scale};
use crate::{Error, Result};

/// The most coils in a scan.
const MAX_COILS: usize = 256;
/// Coil maps come from the samples within this many cycles per field of view of the centre.
const CALIBRATION_RADIUS: f32 = 16.0;
/// Weights and maps that are further than this from 1 are rescaled, so that f32 can square them.
const SAFE_MAGNITUDE: f64 = 1e3;

/// `A x ≈ data`. Once it is weighed, `A` includes the weights and the maps, and the data the weights.
pub(super) struct Problem {
    pub operator: Nufft,
    pub data: Buffer<Complex>,
    /// The samples' density compensation, if it was needed.
    pub areas: Option<Buffer<f32>>,
    /// The host's k-space is this many times ours, before the weights.
    pub data_unit: f64,
    /// The host's image is this many times ours.
    pub image_unit: f64,
}

impl Problem {
    /// Checks the host's data, and copies it.
    pub fn new(nufft: &Nufft, kspace: &Buffer<Complex>) -> Result<Self> {
        let coils = whole("kspace", kspace.len(), nufft.samples(), "samples")?;
        require!(coils <= MAX_COILS, "kspace: {coils} coils are past the limit of {MAX_COILS}");
        let maps = nufft.coils();
        require!(
            nufft.maps().is_none() || maps == coils,
            "kspace: there are {coils} coils and {maps} maps"
        );
        nufft.device().run(|stream| {
            let (mut operator, data_unit) = (nufft.fork(), magnitude(stream, "kspace", kspace)?);
            let mut image_unit = data_unit;
            if let Some(given) = nufft.weights() {
                operator.use_weights(Some(near_one(stream, "weights", given)?.0));
            }
            if let Some(given) = nufft.maps() {
                let (maps, unit) = near_one(stream, "maps", given)?;
                operator.use_maps(maps);
                image_unit /= unit;
            }
            let data = scaled(stream, kspace, data_unit.recip())?;
            Ok(Self { operator, data, areas: None, data_unit, image_unit })
        })
    }

    /// Makes the weights and the maps that the host did not give, and weighs the data. No sample
    /// stands for more than `largest_area` in those weights.
    pub fn weigh(
        &mut self,
        stream: &mut Stream,
        largest_area: f32,
        needs_areas: bool,
    ) -> Result<()> {
        let (operator, count) = (&mut self.operator, self.data.cast::<f32>().len() as u32);
        if needs_areas || operator.weights().is_none() {
            self.areas = Some(operator.record_density_compensation(stream)?);
        }
        let weights = match (operator.weights(), &self.areas) {
            (Some(given), _) => given.clone(),
            (None, areas) => root_weights(stream, areas.as_ref().expect("made"), largest_area)?,
        };
        let kernel = Scale {
            weighted: true,
            source: self.data.ptr(),
            target: self.data.ptr(),
            weights: weights.ptr(),
            weight_count: weights.len() as u32,
            count,
            factor: 1.0,
        };
        stream.each(count, &kernel)?;
        if operator.maps().is_none() && self.data.len() > operator.samples() {
            let maps = estimate_maps(stream, operator, &self.data, &weights)?;
            operator.use_maps(maps);
        }
        operator.use_weights(Some(weights));
        Ok(())
    }

    /// Fails if the maps were estimated from nothing. Finishes the stream.
    pub fn require_maps(&self, stream: &mut Stream) -> Result<()> {
        match self.operator.maps() {
            Some(maps) if stream.greatest(maps)? == Some(0.0) => Err(Error::NoResult(format!(
                "coil maps cannot be estimated: there is no signal within {CALIBRATION_RADIUS} \
                 cycles per field of view of the centre of k-space; give the maps"
            ))),
            _ => stream.finish(),
        }
    }

    pub fn device(&self) -> &Device {
        self.operator.device()
    }

    pub fn voxels(&self) -> u32 {
        self.operator.shape().voxels()
    }

    /// An undefined image.
    pub fn image(&self) -> Result<Buffer<Complex>> {
        self.device().buffer(self.voxels() as usize)
    }

    /// `Aᴴ data`.
    pub fn back_projection(&mut self, stream: &mut Stream) -> Result<Buffer<Complex>> {
        let image = self.image()?;
        self.operator.record_adjoint(stream, &self.data, &image)?;
        Ok(image)
    }

    /// The density-compensated adjoint, with the coils combined.
    pub fn gridding(&mut self, stream: &mut Stream) -> Result<Buffer<Complex>> {
        let (image, voxels) = (self.back_projection(stream)?, self.voxels());
        if let Some(maps) = self.operator.maps() {
            let coils = self.operator.coils() as u32;
            stream.each(
                voxels,
                &CoilPower { of_maps: false, maps: maps.ptr(), image: image.ptr(), voxels, coils },
            )?;
        }
        Ok(image)
    }
}

fn root_weights(
    stream: &mut Stream,
    areas: &Buffer<f32>,
    largest_area: f32,
) -> Result<Buffer<f32>> {
    let (weights, count) = (stream.device.buffer(areas.len())?, areas.len() as u32);
    let kernel = RootWeights { areas: areas.ptr(), weights: weights.ptr(), largest_area, count };
    stream.each(count, &kernel)?;
    Ok(weights)
}

/// Each coil's image at low resolution, over the root of the sum of their squares. The maps take
/// the object's smooth phase with them.
fn estimate_maps(
    stream: &mut Stream,
    operator: &mut Nufft,
    data: &Buffer<Complex>,
    weights: &Buffer<f32>,
) -> Result<Buffer<Complex>> {
    let (coils, voxels) = (data.len() / operator.samples(), operator.shape().voxels());
    let maps = operator.device().buffer(coils * voxels as usize)?;
    operator.use_weights(Some(operator.low_pass(stream, weights, CALIBRATION_RADIUS)?));
    operator.record_adjoint(stream, data, &maps)?;
    let kernel = CoilPower {
        of_maps: true,
        maps: maps.ptr(),
        image: Ptr::UNUSED,
        voxels,
        coils: coils as u32,
    };
    stream.each(voxels, &kernel)?;
    Ok(maps)
}

/// `Σ|x|` and `Σ|x|²`. Finishes the stream.
pub(super) fn power_sums(stream: &mut Stream, values: &Buffer<Complex>) -> Result<[f64; 2]> {
    let count = values.len() as u32;
    let partials = Partials::new(&stream.device, count)?;
    stream.reduce(
        &partials,
        &Products { a: values.ptr(), b: values.ptr(), partials: partials.ptr(), count },
    )?;
    let [_, squares, sum, _] = stream.total(&partials)?;
    Ok([sum, squares])
}

/// A new buffer of `factor · source`.
pub(super) fn scaled<T: Pod>(
    stream: &mut Stream,
    source: &Buffer<T>,
    factor: f64,
) -> Result<Buffer<T>> {
    let target = stream.device.buffer(source.len())?;
    let kernel = Scale {
        weighted: false,
        source: source.ptr(),
        target: target.ptr(),
        weights: Ptr::UNUSED,
        weight_count: 1,
        count: source.cast::<f32>().len() as u32,
        factor: factor as f32,
    };
    stream.each(kernel.count, &kernel)?;
    Ok(target)
}

/// A power of two near the greatest magnitude in an argument, which divides it without rounding.
fn magnitude<T: Pod>(stream: &mut Stream, argument: &str, values: &Buffer<T>) -> Result<f64> {
    let greatest = stream.greatest(values)?;
    let greatest =
        greatest.ok_or_else(|| Error::Argument(format!("{argument}: a value is not finite")))?;
    require!(greatest >= f32::MIN_POSITIVE.into(), "{argument}: every value is zero");
    Ok(greatest.log2().floor().exp2())
}

/// `values` in a unit that brings them near 1, and that unit.
fn near_one<T: Pod>(
    stream: &mut Stream,
    argument: &str,
    values: &Buffer<T>,
) -> Result<(Buffer<T>, f64)> {
    let unit = magnitude(stream, argument, values)?;
    if unit.max(unit.recip()) <= SAFE_MAGNITUDE {
        return Ok((values.clone(), 1.0));
    }
    Ok((scaled(stream, values, unit.recip())?, unit))
}
