//! What the driver is told of each shape, and the device's limits for it.

use std::fmt::Display;

use cuda_sys::driver::{
    CUDA_ARRAY3D_CUBEMAP, CUDA_ARRAY3D_DESCRIPTOR, CUDA_ARRAY3D_LAYERED, CUDA_ARRAY3D_SURFACE_LDST,
};

use super::Format;
use crate::error::ensure;
use crate::{Device, DeviceAttribute as A, Extent, Result};

pub trait Sealed {
    const KIND: Kind;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    D1,
    D2,
    D3,
    Layered1d,
    Layered2d,
    Cubemap,
    LayeredCubemap,
}

/// What an array is for: the limits differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Texture,
    Mipmap,
    Surface,
}

/// For each axis the attribute that limits it, if any does.
pub(crate) type AxisLimits = [Option<A>; 3];

/// The other shape that a 3D array may fit in: narrower and deeper.
const ALTERNATE_3D: AxisLimits = [
    Some(A::CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_WIDTH_ALTERNATE),
    Some(A::CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_HEIGHT_ALTERNATE),
    Some(A::CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_DEPTH_ALTERNATE),
];

impl Kind {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::D1 => "1D",
            Self::D2 => "2D",
            Self::D3 => "3D",
            Self::Layered1d => "layered 1D",
            Self::Layered2d => "layered 2D",
            Self::Cubemap => "cubemap",
            Self::LayeredCubemap => "layered cubemap",
        }
    }

    /// The size of the next mip level. Layers and faces are not halved.
    pub(super) fn halved(self, extent: Extent) -> Extent {
        let [width, height, depth] = extent.to_array().map(|len| (len / 2).max(1));
        Extent { width, height, depth: if self == Self::D3 { depth } else { extent.depth } }
    }

    pub(super) fn descriptor(self, extent: Extent, format: Format, surface: bool) -> CUDA_ARRAY3D_DESCRIPTOR {
        let (height, depth, flags) = match self {
            Self::D1 => (0, 0, 0),
            Self::D2 => (extent.height, 0, 0),
            Self::D3 => (extent.height, extent.depth, 0),
            Self::Layered1d => (0, extent.depth, CUDA_ARRAY3D_LAYERED),
            Self::Layered2d => (extent.height, extent.depth, CUDA_ARRAY3D_LAYERED),
            Self::Cubemap => (extent.height, extent.depth, CUDA_ARRAY3D_CUBEMAP),
            Self::LayeredCubemap => {
                (extent.height, extent.depth, CUDA_ARRAY3D_CUBEMAP | CUDA_ARRAY3D_LAYERED)
            }
        };
        CUDA_ARRAY3D_DESCRIPTOR {
            Width: extent.width,
            Height: height,
            Depth: depth,
            Format: format.raw,
            NumChannels: format.channels,
            Flags: flags | if surface { CUDA_ARRAY3D_SURFACE_LDST } else { 0 },
        }
    }

    /// The largest extent, as copies see it, that the device allows.
    pub(super) fn max_extent(self, device: Device, role: Role) -> Result<Extent> {
        let [width, height, depth] =
            self.limits(role).map(|limit| limit.map(|limit| device.size_attribute(limit)));
        let width = width.unwrap_or(Ok(1))?;
        let (height, depth) = (height.unwrap_or(Ok(1))?, depth.unwrap_or(Ok(1))?);
        Ok(match self {
            Self::Cubemap => Extent { width, height: width, depth: 6 },
            Self::LayeredCubemap => Extent { width, height: width, depth: depth / 6 * 6 },
            _ => Extent { width, height, depth },
        })
    }

    /// Fails, naming the limit, unless the device allows `extent`.
    pub(crate) fn check(
        self,
        device: Device,
        role: Role,
        extent: Extent,
        operation: impl Display,
    ) -> Result<()> {
        let outcome = check_axes(device, self.limits(role), extent, &operation);
        if outcome.is_err() && self == Self::D3 && role != Role::Surface {
            return check_axes(device, ALTERNATE_3D, extent, &operation).or(outcome);
        }
        outcome
    }

    fn limits(self, role: Role) -> AxisLimits {
        let row = |x| [Some(x), None, None];
        let image = |x, y| [Some(x), Some(y), None];
        let rows = |x, z| [Some(x), None, Some(z)];
        let volume = |x, y, z| [Some(x), Some(y), Some(z)];
        match (self, role) {
            (Self::D1, Role::Texture) => row(A::CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_WIDTH),
            (Self::D1, Role::Mipmap) => row(A::CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_MIPMAPPED_WIDTH),
            (Self::D1, Role::Surface) => row(A::CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE1D_WIDTH),
            (Self::D2, Role::Texture) => image(
                A::CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_WIDTH,
                A::CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_HEIGHT,
            ),
            (Self::D2, Role::Mipmap) => image(
                A::CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_MIPMAPPED_WIDTH,
                A::CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_MIPMAPPED_HEIGHT,
            ),
            (Self::D2, Role::Surface) => image(
                A::CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_WIDTH,
                A::CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_HEIGHT,
            ),
            (Self::D3, Role::Surface) => volume(
                A::CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE3D_WIDTH,
                A::CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE3D_HEIGHT,
                A::CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE3D_DEPTH,
            ),
            (Self::D3, _) => volume(
                A::CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_WIDTH,
                A::CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_HEIGHT,
                A::CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_DEPTH,
            ),
            (Self::Layered1d, Role::Surface) => rows(
                A::CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE1D_LAYERED_WIDTH,
                A::CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE1D_LAYERED_LAYERS,
            ),
            (Self::Layered1d, _) => rows(
                A::CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LAYERED_WIDTH,
                A::CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LAYERED_LAYERS,
            ),
            (Self::Layered2d, Role::Surface) => volume(
                A::CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_LAYERED_WIDTH,
                A::CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_LAYERED_HEIGHT,
                A::CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_LAYERED_LAYERS,
            ),
            (Self::Layered2d, _) => volume(
                A::CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_WIDTH,
                A::CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_HEIGHT,
                A::CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_LAYERS,
            ),
            (Self::Cubemap, Role::Surface) => row(A::CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACECUBEMAP_WIDTH),
            (Self::Cubemap, _) => row(A::CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURECUBEMAP_WIDTH),
            (Self::LayeredCubemap, Role::Surface) => rows(
                A::CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACECUBEMAP_LAYERED_WIDTH,
                A::CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACECUBEMAP_LAYERED_LAYERS,
            ),
            (Self::LayeredCubemap, _) => rows(
                A::CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURECUBEMAP_LAYERED_WIDTH,
                A::CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURECUBEMAP_LAYERED_LAYERS,
            ),
        }
    }
}

/// Fails, naming the limit, unless each axis of `extent` is at least 1 and within its limit.
pub(crate) fn check_axes(
    device: Device,
    limits: AxisLimits,
    extent: Extent,
    operation: impl Display,
) -> Result<()> {
    for ((len, limit), axis) in extent.to_array().into_iter().zip(limits).zip(["width", "height", "depth"]) {
        ensure!(len > 0, "{operation}: the {axis} is 0, but must be at least 1");
        if let Some(limit) = limit {
            let most = device.size_attribute(limit)?;
            ensure!(
                len <= most,
                "{operation}: the {axis} is {len}, but the device allows {most} ({limit:?}); split it"
            );
        }
    }
    Ok(())
}
