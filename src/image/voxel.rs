//! The types that voxels have on the host and on the device.

use bytemuck::Pod;

use crate::Result;
use crate::error::require;

/// How a device stores voxels. The values are those in `common/voxels.glsl`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum VoxelType {
    F32 = 0,
    U8 = 1,
    I8 = 2,
    U16 = 3,
    I16 = 4,
    U32 = 5,
    I32 = 6,
}

impl VoxelType {
    pub(crate) fn bytes(self) -> usize {
        match self {
            Self::U8 | Self::I8 => 1,
            Self::U16 | Self::I16 => 2,
            Self::F32 | Self::U32 | Self::I32 => 4,
        }
    }

    /// The bits of a voxel with an argument's value, which an integer type must hold exactly.
    pub(super) fn bits_of(self, argument: &str, value: f64) -> Result<u32> {
        if self == Self::F32 {
            return Ok((value as f32).to_bits());
        }
        let values = 1i64 << (8 * self.bytes());
        let least = if matches!(self, Self::I8 | Self::I16 | Self::I32) { -values / 2 } else { 0 };
        require!(
            value.fract() == 0.0 && (least..least + values).contains(&(value as i64)),
            "{argument}: a {self:?} voxel cannot hold {value}"
        );
        Ok((value as i64).rem_euclid(values) as u32)
    }
}

/// A type that a host's voxels can have.
pub trait HostVoxel: Pod {
    /// The type on the device: the same one, but `f32` for `f64`.
    type Stored: Pod + Into<Self>;
    /// The name of [`Self::Stored`].
    const STORED: VoxelType;

    /// The value on the device.
    fn stored(self) -> Self::Stored;
}

macro_rules! host_voxels {
    ($($host:ty => $stored:ty, $name:ident;)+) => {$(
        impl HostVoxel for $host {
            type Stored = $stored;
            const STORED: VoxelType = VoxelType::$name;

            fn stored(self) -> $stored {
                self as $stored
            }
        }
    )+};
}

host_voxels! {
    u8 => u8, U8;
    i8 => i8, I8;
    u16 => u16, U16;
    i16 => i16, I16;
    u32 => u32, U32;
    i32 => i32, I32;
    f32 => f32, F32;
    f64 => f32, F32;
}
