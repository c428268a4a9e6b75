//! The names of options' values.

use imagekit::drift::{self, Against, Edges};
use imagekit::filter::{Kind, Neighbourhood};
use imagekit::io::{Compression, ZarrVersion};
use imagekit::register::{Method, Model, Precision, Status};
use imagekit::stitch::{Blend, Corner, Order};
use imagekit::{Interpolation, Result, SampleType};

use crate::error::invalid;

/// A type whose values Python names.
pub trait Choice: Copy + PartialEq + 'static {
    /// The argument that takes it.
    const ARGUMENT: &str;
    const ALL: &[(&str, Self)];

    fn named(name: &str) -> Result<Self> {
        Self::ALL.iter().find(|choice| choice.0 == name).map(|choice| choice.1).ok_or_else(|| {
            let names = Vec::from_iter(Self::ALL.iter().map(|choice| choice.0)).join("', '");
            invalid(format!("{} must be one of '{names}', not '{name}'", Self::ARGUMENT))
        })
    }

    fn python_name(self) -> &'static str {
        Self::ALL.iter().find(|choice| choice.1 == self).expect("every value has a name").0
    }
}

macro_rules! choices {
    ($($Type:ty as $argument:literal { $($name:literal => $value:ident),* })*) => {$(
        impl Choice for $Type {
            const ARGUMENT: &str = $argument;
            const ALL: &[(&str, Self)] = &[$(($name, Self::$value)),*];
        }
    )*};
}

choices! {
    Against as "reference, unless it is an image," { "mean" => Mean, "first" => First, "previous" => Previous }
    Blend as "blend" { "feathered" => Feathered, "average" => Average, "maximum" => Maximum, "overlay" => Overlay }
    Compression as "compression" { "none" => None, "deflate" => Deflate, "lzw" => Lzw, "zstd" => Zstd }
    Corner as "origin" {
        "top-left" => TopLeft, "top-right" => TopRight, "bottom-left" => BottomLeft, "bottom-right" => BottomRight
    }
    drift::Model as "model" { "translation" => Translation, "rigid" => Rigid, "piecewise" => Piecewise }
    Edges as "edges" { "keep" => Keep, "crop" => Crop, "pad" => Pad }
    Interpolation as "order" { "0" => Nearest, "1" => Linear, "3" => Cubic }
    Kind as "the filter" {
        "minimum" => Minimum, "maximum" => Maximum, "mean" => Mean, "median" => Median, "variance" => Variance,
        "gaussian" => Gaussian, "opening" => Opening, "closing" => Closing, "top_hat" => TopHat,
        "difference_of_gaussians" => DifferenceOfGaussians
    }
    Method as "method" { "robust" => Robust, "fast" => Fast }
    Model as "model" { "translation" => Translation, "rigid" => Rigid, "similarity" => Similarity, "affine" => Affine }
    Neighbourhood as "footprint" { "ellipsoid" => Ellipsoid, "box" => Box }
    Order as "numbering" {
        "rows" => Rows, "columns" => Columns, "snake-rows" => SnakeRows, "snake-columns" => SnakeColumns
    }
    Precision as "precision" { "f32" => F32, "f64" => F64 }
    SampleType as "the dtype" {
        "uint8" => U8, "uint16" => U16, "uint32" => U32, "uint64" => U64, "int16" => I16, "int32" => I32, "int64" => I64,
        "float32" => F32, "float64" => F64
    }
    Status as "status" { "ok" => Ok, "unreliable" => Unreliable, "no-signal" => NoSignal }
    ZarrVersion as "zarr_version" { "0.4" => V0_4, "0.5" => V0_5 }
}
