//! The rounds of a mosaic, each of which gives it some channels. A plain scan is one round.

use imagekit_core::image::{ChannelInfo, ColorModel, Lut};

use super::correction::flat_fields;
use super::{FuseOptions, Layer, bounds};
use crate::stitch::{Position, Scan};
use crate::{Interpolation, Metadata, Result, SampleType, Source, Transform, Xyz};

const COLOURS: [(&str, [u8; 3]); 3] = [("red", [255, 0, 0]), ("green", [0, 255, 0]), ("blue", [0, 0, 255])];

pub(super) struct Round<'a> {
    pub scan: &'a Scan<'a>,
    /// From each tile's pixels to the first round's positions.
    pub transforms: Vec<Transform>,
    pub interpolation: Option<Interpolation>,
    pub layer: Layer<'a>,
}

impl<'a> Round<'a> {
    pub fn new(scan: &'a Scan<'a>, transforms: Vec<Transform>, options: FuseOptions) -> Result<Self> {
        let FuseOptions { blend, interpolation, flat, dark, mask, fill } = options;
        let [flat, dark] = [&flat, &dark].map(|image| image.as_ref().map(|image| image.view()));
        let sources = scan.sources.iter().map(|source| &**source as &dyn Source).collect();
        let mut layer = Layer::new(sources, scan.metadata.sample_type);
        layer.absent = scan.absent.clone();
        layer.flat_fields = flat_fields(scan, flat, dark)?;
        mask.iter().try_for_each(|mask| scan.tiles.iter().try_for_each(|tile| mask.check_fits(tile.size)))?;
        (layer.blend, layer.mask, layer.zero) = (blend, mask, scan.metadata.stored_zero());
        layer.fill = fill.map(|fill| scan.metadata.calibration.stored(fill));
        Ok(Self { scan, transforms, interpolation, layer })
    }

    /// Along each axis, the least position of a pixel.
    pub fn least(&self) -> Position {
        let of_tiles = self.transforms.iter().zip(&self.scan.tiles).map(|(transform, tile)| {
            transform.as_shift().unwrap_or_else(|| bounds(*transform, tile.size)[0] + Xyz::all(0.5))
        });
        of_tiles.fold(Xyz::all(f64::MAX), |least, own| least.zip_with(own, f64::min))
    }
}

/// Gives the first round's metadata the channels of all, if there are several. Those with no name are named by their round.
pub(super) fn join_channels(rounds: &[Round<'_>], sample_type: SampleType, metadata: &mut Metadata) {
    if rounds.len() == 1 {
        return;
    }
    let of_round = |(number, round): (usize, &Round<'_>)| {
        let own = &round.scan.metadata;
        let channel = |c: usize| {
            let (colour, info) = (COLOURS.get(c).filter(|_| own.color.is_rgb()), own.channel(c));
            let name = match (own.channel_names.get(c).filter(|name| !name.is_empty()), colour) {
                (Some(name), _) => name.clone(),
                (None, Some((colour, _))) => format!("round {number} {colour}"),
                (None, None) => format!("round {number} channel {c}"),
            };
            let lut = info.lut.or_else(|| colour.map(|&(_, colour)| Lut::ramp(colour)));
            (name, ChannelInfo { lut, ..info })
        };
        Vec::from_iter((0..own.shape.c).map(channel))
    };
    let (names, channels): (_, Vec<_>) = rounds.iter().enumerate().flat_map(of_round).unzip();
    (metadata.sample_type, metadata.color, metadata.is_premultiplied) =
        (sample_type, ColorModel::Channels, false);
    metadata.channel_names = names;
    metadata.set_channels(channels);
}
