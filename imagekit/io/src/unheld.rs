//! What of the metadata each format that is written holds, and the warnings for the rest.

use crate::{ColorModel, Fact, Format, Metadata, SampleType, Warning, limits, png, zarr};

/// What of the metadata a format cannot hold, a line each.
pub(crate) fn dropped_metadata(metadata: &Metadata, format: Option<Format>) -> Vec<Warning> {
    let mut warnings = Vec::new();
    if let Some(scale) = metadata.calibration.values.as_ref().filter(|_| format != Some(Format::ImageJTiff)) {
        let (offset, slope) = (scale.offset, scale.slope);
        warnings.push(
            format!("only ImageJ TIFF records that values stand for {offset} + {slope} x stored").into(),
        );
    }
    let Some(format) = format else { return warnings };
    warnings.extend(metadata.unheld(format, |fact| holds(format, metadata, fact)).map(|lost| match format {
        Format::OmeTiff => format!("{lost} of more than {} planes", limits::MAX_DESCRIBED_PLANES).into(),
        _ if metadata.sample_type.bytes() == 8 && metadata.sample_type != SampleType::F64 => lost,
        _ => format!("{lost}; .ome.tif can").into(),
    }));
    warnings
}

/// What the input's file has that no output gets.
pub(crate) fn left_behind(metadata: &Metadata) -> Option<Warning> {
    let what = match (metadata.has_rois, metadata.has_annotations) {
        (false, false) => return None,
        (true, false) => "ROIs or overlays",
        (false, true) => "annotations",
        (true, true) => "ROIs or overlays, and its annotations,",
    };
    Some(format!("the input's {what} are not carried over; keep the original file").into())
}

fn holds(format: Format, metadata: &Metadata, fact: Fact) -> bool {
    use Fact::*;
    match (format, fact) {
        (Format::OmeTiff, Times | Exposures | PlanePositions | Labels) => {
            metadata.shape.plane_count() <= limits::MAX_DESCRIBED_PLANES
        }
        (Format::OmeTiff, _) => true,
        (Format::ImageJTiff, Times | Exposures | PlanePositions | ChannelNames | Wavelengths) => false,
        (Format::ImageJTiff, Transparency) => {
            (metadata.color, metadata.sample_type) == (ColorModel::Rgba, SampleType::U8)
        }
        (Format::ImageJTiff, Colors | Inversion | Luts | Ranges) => {
            !(metadata.color.is_rgb() && metadata.sample_type == SampleType::U8)
        }
        (Format::ImageJTiff, _) => true,
        (Format::OmeZarr, _) => zarr::holds(fact),
        (Format::Png, _) => png::holds(metadata, fact),
        _ => false,
    }
}
