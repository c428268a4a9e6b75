//! Where in its block each sample of an image lies.

use std::path::Path;

use super::description::{Channel, Dimension, Image};
use crate::raster::{Raster, Stored};
use crate::units::{micrometres, positive, seconds};
use crate::{
    Calibration, ChannelInfo, ColorModel, Error, Metadata, Result, SampleType, Shape, Warning, limits,
};

// The ids of dimensions.
const X: u64 = 1;
const Y: u64 = 2;
const Z: u64 = 3;
const T: u64 = 4;
const EMISSION: u64 = 5;
const EXCITATION: u64 = 9;
const TILES: u64 = 10;

/// The length of a dimension, and the bytes between neighbours.
#[derive(Clone, Copy)]
pub(super) struct Axis {
    pub count: usize,
    pub step: u64,
}

/// Every sample of every tile lies within the block.
pub(super) struct Layout {
    /// Of one tile.
    pub metadata: Metadata,
    pub raster: Raster,
    pub t: Axis,
    pub z: Axis,
    pub tiles: Axis,
    /// For each channel, where its first plane begins, and which sample of a pixel it is.
    pub channels: Vec<(u64, usize)>,
    pub warning: Option<Warning>,
}

impl Image {
    fn dimension(&self, id: u64) -> Option<&Dimension> {
        self.dimensions.iter().find(|dimension| dimension.id == id && dimension.count != 1)
    }

    fn axis(&self, id: u64) -> Axis {
        self.dimension(id)
            .map_or(Axis { count: 1, step: 0 }, |each| Axis { count: each.count, step: each.step })
    }

    /// How many tiles it has, but no more than a block of this length has room for.
    pub fn tile_count(&self, block_bytes: u64) -> usize {
        let Axis { count, step } = self.axis(TILES);
        count.min(block_bytes.div_ceil(step.max(1)) as usize).max(1)
    }

    /// In nm, at a step along a spectral axis.
    fn wavelength(&self, id: u64, index: usize) -> Option<f64> {
        let dimension = self.dimension(id)?;
        let along = dimension.origin + dimension.length * index as f64 / (dimension.count - 1) as f64;
        Some((along * micrometres(&dimension.unit)? * 1e4).round() / 10.0)
    }

    /// In µm or seconds.
    fn spacing(&self, id: u64) -> Option<f64> {
        let dimension = self.dimension(id)?;
        let unit = if id == T { seconds(&dimension.unit) } else { micrometres(&dimension.unit) };
        let spacing = positive(dimension.length.abs() * unit? / (dimension.count as f64 - 1.0))?;
        // Computed images count their pixels, and call them metres.
        (id == T || spacing < 1e5).then_some(spacing)
    }
}

impl Layout {
    pub fn new(path: &Path, image: &Image, block_bytes: u64) -> Result<Self> {
        let unsupported =
            |feature: &str| Error::unsupported(path, format!("{feature}, as in its image '{}',", image.name));
        let damaged = |fault: &str| Error::damaged(path, format!("its image '{}' {fault}", image.name));
        check_kind(image).map_err(|feature| unsupported(&feature))?;
        if block_bytes == 0
            || image.channels.is_empty()
            || image.dimensions.iter().any(|each| each.count == 0)
        {
            return Err(damaged("has no pixels"));
        }
        let stored = stored_type(&image.channels).map_err(|feature| unsupported(&feature))?;
        let [x, y, z, mut t, emission, excitation, mut tiles] =
            [X, Y, Z, T, EMISSION, EXCITATION, TILES].map(|id| image.axis(id));
        let c = image.channels.len().saturating_mul(emission.count).saturating_mul(excitation.count);
        limits::check(path, Shape { t: t.count, z: z.count, c, y: y.count, x: x.count })?;

        let sample_bytes = stored.bytes() as u64;
        let pixel_bytes = if x.count > 1 { x.step } else { sample_bytes };
        let samples = (pixel_bytes / sample_bytes) as usize;
        let row_bytes = pixel_bytes.saturating_mul(x.count as u64);
        let row_step = if y.count > 1 { y.step } else { row_bytes };
        if pixel_bytes % sample_bytes != 0
            || !(1..=image.channels.len()).contains(&samples)
            || row_step < row_bytes
        {
            return Err(unsupported("LIF whose rows are not stored whole"));
        }

        let mut detectors: Vec<_> = image.channels.iter().collect();
        detectors.sort_by_key(|channel| channel.offset);
        let last_offset = detectors[detectors.len() - 1].offset;
        // The samples that share a pixel begin where the first of them does.
        let mut detectors: Vec<_> = detectors
            .chunks(samples)
            .flat_map(|pixel| {
                pixel.iter().enumerate().map(|(sample, &channel)| (channel, pixel[0].offset, sample))
            })
            .collect();
        if detectors.len() % samples != 0
            || detectors
                .iter()
                .any(|&(channel, first, sample)| channel.offset - first != sample as u64 * sample_bytes)
        {
            return Err(unsupported("LIF with gaps between the samples of a pixel"));
        }
        let is_rgb = c == 3 && (1..=3).all(|tag| image.channels.iter().any(|channel| channel.tag == tag));
        if is_rgb {
            detectors.sort_by_key(|(channel, ..)| channel.tag);
        }

        // An acquisition that was stopped has fewer time points or tiles than were planned.
        let span = |axes: &[Axis]| {
            let spans = axes.iter().map(|axis| axis.step.saturating_mul(axis.count as u64 - 1));
            spans.fold(last_offset.saturating_add(sample_bytes), u64::saturating_add)
        };
        let (outer, other, what) =
            if t.step > tiles.step { (&mut t, tiles, "time points") } else { (&mut tiles, t, "tiles") };
        let room = block_bytes.checked_sub(span(&[x, y, z, emission, excitation, other]));
        let room = room.ok_or_else(|| damaged(&format!("does not fit its block of {block_bytes} bytes")))?;
        let (planned, complete) =
            (outer.count, room.checked_div(outer.step).map_or(1, |more| more as usize + 1));
        outer.count = planned.min(complete);
        let warning = (complete < planned).then(|| {
            format!(
                "the acquisition stopped early; {complete} of {planned} {what} are complete, and are read"
            )
            .into()
        });

        let shape = Shape { t: t.count, z: z.count, c, y: y.count, x: x.count };
        let lengths = [tiles.count, shape.t, shape.z, shape.c, shape.y, shape.x];
        if lengths.iter().fold(sample_bytes, |bytes, &count| bytes.saturating_mul(count as u64)) > block_bytes
        {
            return Err(damaged("has planes that overlap"));
        }

        let (mut channels, mut names, mut infos) = (Vec::new(), Vec::new(), Vec::new());
        for (channel, first, sample) in detectors {
            for (ex, em) in (0..excitation.count).flat_map(|ex| (0..emission.count).map(move |em| (ex, em))) {
                channels.push((first + ex as u64 * excitation.step + em as u64 * emission.step, sample));
                names.push(channel_name(image, channel, ex, em));
                infos.push(ChannelInfo {
                    lut: channel.lut.clone(),
                    range: channel.range,
                    excitation: image.wavelength(EXCITATION, ex),
                    emission: image.wavelength(EMISSION, em),
                });
            }
        }
        let [x_size, y_size, z_size, interval] = [X, Y, Z, T].map(|id| image.spacing(id));
        let mut metadata = Metadata {
            calibration: Calibration { x: x_size, y: y_size, z: z_size, t: interval, values: None },
            color: if is_rgb { ColorModel::Rgb } else { ColorModel::Channels },
            channel_names: if is_rgb || names.iter().all(String::is_empty) { Vec::new() } else { names },
            ..Metadata::new(shape, stored.sample_type())
        };
        metadata.set_channels(infos.into_iter().filter(|_| !is_rgb));
        let raster = Raster { stored, is_big_endian: false, samples, row_step: row_step as usize };
        Ok(Self { metadata, raster, t, z, tiles, channels, warning })
    }
}

/// Names what the image has that does not fit t, z, c, y and x.
fn check_kind(image: &Image) -> Result<(), String> {
    if image.is_flim {
        return Err("FLIM's list of photons".into());
    }
    let mut seen = Vec::new();
    for dimension in image.dimensions.iter().filter(|dimension| dimension.count > 1) {
        let axis = match dimension.id {
            id if seen.contains(&id) => "the same axis twice",
            id @ (X | Y | Z | T | EMISSION | EXCITATION | TILES) => {
                seen.push(id);
                continue;
            }
            6 => "an axis of rotation",
            7 => "an axis of xt slices",
            8 => "an axis of t slices",
            11 => "an axis of loops",
            id => &format!("an axis of kind {id}"),
        };
        return Err(format!("LIF with {axis}"));
    }
    Ok(())
}

fn stored_type(channels: &[Channel]) -> Result<Stored, String> {
    let stored = |channel: &Channel| match (channel.data_type, channel.bits) {
        (0, 1..=8) => Ok(Stored::As(SampleType::U8)),
        (0, 9..=16) => Ok(Stored::As(SampleType::U16)),
        (0, 17..=32) => Ok(Stored::As(SampleType::U32)),
        (0, 33..=64) => Ok(Stored::As(SampleType::U64)),
        (1, 16) => Ok(Stored::F16),
        (1, 32) => Ok(Stored::As(SampleType::F32)),
        (1, 64) => Ok(Stored::As(SampleType::F64)),
        (kind, bits) => Err(format!("LIF's data type {kind} of {bits} bits")),
    };
    let first = stored(&channels[0])?;
    for channel in channels {
        if stored(channel)? != first {
            return Err("LIF with channels of several types".into());
        }
    }
    Ok(first)
}

/// A spectral scan's channels are named by their wavelengths, after the detector's name if there are several.
fn channel_name(image: &Image, channel: &Channel, excitation: usize, emission: usize) -> String {
    let wavelength = |(id, index, prefix): (u64, usize, &str)| {
        image.dimension(id)?;
        Some(match image.wavelength(id, index) {
            Some(nm) => format!("{prefix}{} nm", nm as f32),
            None => format!("{prefix}{}", index + 1),
        })
    };
    let axes = [(EXCITATION, excitation, "excitation "), (EMISSION, emission, "")];
    let mut parts: Vec<_> = axes.into_iter().filter_map(wavelength).collect();
    if parts.is_empty() || image.channels.len() > 1 {
        parts.insert(0, channel.name.clone());
    }
    parts.join(" ")
}
