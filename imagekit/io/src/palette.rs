//! Samples that are the numbers of colours, and reading them as those colours.

use crate::planes::{PlaneReader, Rect};
use crate::{
    ChannelInfo, ColorModel, ImageFile, Lut, Metadata, PlaneIndex, Remedy, Result, SampleType, Shape,
    Warning, limits,
};

/// A table bends where a colour is this far from the mean of its neighbours, doubled.
const BEND: u16 = 4;

/// The table of samples that number these colours. It is a palette if it bends at more than a quarter of those that
/// are in use, since the mean of two samples then has no colour between theirs.
pub(crate) fn table(mut colors: Vec<[u8; 3]>) -> Option<Lut> {
    let last = *colors.last()?;
    let used = &colors[..colors.iter().rposition(|&color| color != last).map_or(1, |n| n + 2)];
    let bends = |three: &&[[u8; 3]]| {
        (0..3).any(|n| {
            let [before, own, after] = [0, 1, 2].map(|at| u16::from(three[at][n]));
            (before + after).abs_diff(2 * own) > BEND
        })
    };
    let is_palette = 4 * used.windows(3).filter(bends).count() > used.len();
    colors.resize(colors.len().max(256), last);
    if is_palette { Lut::palette(colors) } else { Lut::new(colors) }
}

/// The greys of samples of 1 to 7 bits, which are read as bytes.
pub(crate) fn greys(bits: u16, is_inverted: bool) -> Option<Lut> {
    let top = (1_u32 << bits) - 1;
    let grey = |n: u32| (n.min(top) * 255 / top) as u8;
    Lut::new((0..256).map(|n| [if is_inverted { 255 - grey(n) } else { grey(n) }; 3]))
}

/// Turns the [`greys`] of a low depth into a display range, for a format that holds no tables.
pub(crate) fn greys_as_range(channel: &mut ChannelInfo) {
    let mut depths = (1..8).flat_map(|bits| [(bits, false), (bits, true)]);
    let Some(lut) = channel.lut.as_ref().filter(|lut| lut.is_table()) else { return };
    if let Some((bits, is_inverted)) =
        depths.find(|&(bits, is_inverted)| greys(bits, is_inverted).as_ref() == Some(lut))
    {
        (channel.lut, channel.range) =
            (is_inverted.then(Lut::inverted), Some([0.0, f64::from((1_u8 << bits) - 1)]));
    }
}

/// The image in its colours, if its one channel has a palette and that `is_applied`.
pub(crate) fn as_chosen(mut image: ImageFile, is_applied: Option<bool>) -> Result<ImageFile> {
    let metadata = &image.metadata;
    let is_indexed = metadata.shape.c == 1
        && match (metadata.sample_type, metadata.channel(0).range) {
            (SampleType::U8, None) | (SampleType::U16, Some([0.0, _])) => true,
            (SampleType::U8, Some(range)) => range == [0.0, 255.0],
            _ => false,
        };
    let Some(lut) = metadata.channel(0).lut.filter(|lut| is_indexed && lut.is_palette()) else {
        return Ok(image);
    };
    if is_applied != Some(true) {
        image.metadata.has_undecided_palette = is_applied.is_none();
        return Ok(image);
    }
    let mut image = in_colors(image, vec![lut])?;
    let cause = "its samples number the colours of a palette, so those colours are taken";
    image.warnings.push(Warning::new(cause, Remedy::IgnorePalette));
    Ok(image)
}

/// The table of each plane of an image that is made of several, if it is one channel of bytes and its parts have palettes
/// that differ. Else there are none.
pub(crate) fn differing<'a>(joined: &Metadata, part_of: impl Fn(PlaneIndex) -> &'a Metadata) -> Vec<Lut> {
    let tables = || joined.shape.planes().map(|plane| part_of(plane).channel(0).lut);
    let may_differ =
        (joined.shape.c, joined.sample_type) == (1, SampleType::U8) && joined.channel(0).lut.is_none();
    if !may_differ || !tables().flatten().any(|table| table.is_palette()) {
        return Vec::new();
    }
    let grey = Lut::ramp([255; 3]);
    tables().map(|table| table.unwrap_or_else(|| grey.clone())).collect()
}

/// The image in its colours, if its planes have these tables of their own.
pub(crate) fn each_applied(mut image: ImageFile, tables: Vec<Lut>) -> Result<ImageFile> {
    if tables.is_empty() {
        return Ok(image);
    }
    image.warnings.push("its planes have palettes that differ, so their colours are read".into());
    in_colors(image, tables)
}

/// An image of one channel of `u8` or `u16` as RGB, or as grey if it has no other colours. There is one table for all its
/// planes, or one for each.
fn in_colors(mut image: ImageFile, tables: Vec<Lut>) -> Result<ImageFile> {
    let (stored, sample_bytes) = (image.shape(), image.sample_type().bytes());
    let is_grey = tables.iter().flat_map(Lut::colors).all(|[red, green, blue]| red == green && green == blue);
    let shape = Shape { c: if is_grey { 1 } else { 3 }, ..stored };
    limits::check(image.path(), shape)?;
    let mut metadata = image.metadata.rearranged(shape, |plane| PlaneIndex { c: 0, ..plane });
    metadata.color = if is_grey { ColorModel::Channels } else { ColorModel::Rgb };
    (metadata.sample_type, metadata.calibration.values) = (SampleType::U8, None);
    (metadata.channels, metadata.channel_names) = (Vec::new(), Vec::new());
    metadata.has_undecided_palette = false;
    (image.metadata, image.stored_type) = (metadata, SampleType::U8.name());
    image.reader = Box::new(Colors { numbers: image.reader, stored, sample_bytes, tables });
    Ok(image)
}

struct Colors {
    numbers: Box<dyn PlaneReader>,
    stored: Shape,
    sample_bytes: usize,
    tables: Vec<Lut>,
}

impl PlaneReader for Colors {
    fn read(&self, plane: PlaneIndex, rect: Rect, out: &mut [u8]) -> Result<()> {
        self.read_channels(&mut [(plane, out)], rect)
    }

    fn read_channels(&self, planes: &mut [(PlaneIndex, &mut [u8])], rect: Rect) -> Result<()> {
        let Some(&(first, _)) = planes.first() else { return Ok(()) };
        let (stored, count) = (PlaneIndex { c: 0, ..first }, rect.rows.len() * rect.columns.len());
        let mut words = vec![0_u16; count];
        let bytes = &mut bytemuck::cast_slice_mut::<_, u8>(&mut words)[..count * self.sample_bytes];
        self.numbers.read(stored, rect, bytes)?;
        let colors = self.tables.get(self.stored.position(stored)).unwrap_or(&self.tables[0]).colors();
        for (plane, out) in planes {
            for (out, sample) in out.iter_mut().zip(bytes.chunks(self.sample_bytes)) {
                let number = match *sample {
                    [low, high] => u16::from_ne_bytes([low, high]),
                    _ => sample[0].into(),
                };
                *out = colors[usize::from(number).min(colors.len() - 1)][plane.c];
            }
        }
        Ok(())
    }
}
