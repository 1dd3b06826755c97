//! The least-squares problem that every method starts from: weights, coil maps and scaled data.

use bytemuck::Pod;

use crate::error::require;
use crate::gpu::{Buffer, Device, Partials, Ptr, Stream};
use crate::nufft::{Complex, Nufft, whole};
use crate::shaders::reconstruction::{CoilPower, Greatest, Products, RootWeights, Scale};
use crate::{Error, Result};

/// The most coils in a scan.
const MAX_COILS: usize = 256;
/// Coil maps come from the samples within this many cycles per field of view of the centre.
const CALIBRATION_RADIUS: f32 = 16.0;
/// Weights and maps that are further than this from 1 are rescaled, so that f32 can square them.
const SAFE_MAGNITUDE: f64 = 1e3;

/// `A x ≈ data`, where `A` includes the weights and the maps, and the data the weights.
pub(super) struct Problem {
    pub operator: Nufft,
    pub data: Buffer<Complex>,
    pub weights: Buffer<f32>,
    /// The samples' density compensation, if it was needed.
    pub areas: Option<Buffer<f32>>,
    /// The host's k-space is this many times ours, before the weights.
    pub data_unit: f64,
    /// The host's image is this many times ours.
    pub image_unit: f64,
}

impl Problem {
    /// No sample stands for more than `largest_area` in the default weights.
    pub fn new(
        nufft: &Nufft,
        kspace: &Buffer<Complex>,
        largest_area: f32,
        needs_areas: bool,
    ) -> Result<Self> {
        let coils = whole("kspace", kspace.len(), nufft.samples(), "samples")?;
        require!(coils <= MAX_COILS, "kspace: {coils} coils are past the limit of {MAX_COILS}");
        let maps = nufft.coils();
        require!(
            nufft.maps().is_none() || maps == coils,
            "kspace: there are {coils} coils and {maps} maps"
        );
        let (device, mut operator) = (nufft.device(), nufft.fork());
        let mut stream = device.stream()?;
        let data_unit = magnitude(&mut stream, "kspace", kspace)?;

        let needs_areas = needs_areas || nufft.weights().is_none();
        let areas = needs_areas.then(|| operator.density_compensation()).transpose()?;
        let weights = match (nufft.weights(), &areas) {
            (Some(given), _) => near_one(&mut stream, "weights", given)?.0,
            (None, areas) => {
                let (areas, count) =
                    (areas.as_ref().expect("they were needed"), nufft.samples() as u32);
                let weights = device.buffer(areas.len())?;
                stream.each(
                    count,
                    &RootWeights {
                        areas: areas.ptr(),
                        weights: weights.ptr(),
                        largest_area,
                        count,
                    },
                )?;
                weights
            }
        };
        let data = scaled(&mut stream, kspace, data_unit.recip(), Some(&weights))?;

        let mut map_unit = 1.0;
        if let Some(given) = nufft.maps() {
            let (maps, unit) = near_one(&mut stream, "maps", given)?;
            operator.use_maps(maps);
            map_unit = unit;
        } else if coils > 1 {
            let maps = estimate_maps(&mut stream, &mut operator, &data, &weights)?;
            operator.use_maps(maps);
        }
        operator.use_weights(Some(weights.clone()));
        stream.finish()?;
        Ok(Self { operator, data, weights, areas, data_unit, image_unit: data_unit / map_unit })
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
    if power_sums(stream, &maps)?[0] == 0.0 {
        return Err(Error::NoResult(format!(
            "coil maps cannot be estimated: there is no signal within {CALIBRATION_RADIUS} cycles \
             per field of view of the centre of k-space; give the maps"
        )));
    }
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

/// A new buffer of `factor · weights · source`.
pub(super) fn scaled<T: Pod>(
    stream: &mut Stream,
    source: &Buffer<T>,
    factor: f64,
    weights: Option<&Buffer<f32>>,
) -> Result<Buffer<T>> {
    let target = stream.device.buffer(source.len())?;
    let kernel = Scale {
        weighted: weights.is_some(),
        source: source.ptr(),
        target: target.ptr(),
        weights: weights.map_or(Ptr::UNUSED, Buffer::ptr),
        weight_count: weights.map_or(1, Buffer::len) as u32,
        count: source.cast::<f32>().len() as u32,
        factor: factor as f32,
    };
    stream.each(kernel.count, &kernel)?;
    Ok(target)
}

/// A power of two near the greatest magnitude in an argument, which divides it without rounding.
fn magnitude<T: Pod>(stream: &mut Stream, argument: &str, values: &Buffer<T>) -> Result<f64> {
    let greatest = greatest(stream, values)?;
    let greatest =
        greatest.ok_or_else(|| Error::Argument(format!("{argument}: a value is not finite")))?;
    require!(greatest >= f32::MIN_POSITIVE.into(), "{argument}: every value is zero");
    Ok(greatest.log2().floor().exp2())
}

/// The greatest magnitude of any float in `values`, if all are finite. Finishes the stream.
pub(super) fn greatest<T: Pod>(stream: &mut Stream, values: &Buffer<T>) -> Result<Option<f64>> {
    let count = values.cast::<f32>().len() as u32;
    let partials = Partials::new(&stream.device, count)?;
    stream
        .reduce(&partials, &Greatest { values: values.ptr(), partials: partials.ptr(), count })?;
    let [not_finite, _, _, greatest] = stream.total(&partials)?;
    Ok((not_finite == 0.0).then_some(greatest))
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
    Ok((scaled(stream, values, unit.recip(), None)?, unit))
}
