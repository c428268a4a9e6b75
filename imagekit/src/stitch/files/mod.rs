//! Scans whose tiles are files.

mod agreement;
mod channels;
mod fields;
mod layers;
pub(super) mod offsets;
mod positions;
mod reader;
mod told;

use std::sync::Arc;

use self::fields::Field;
use self::reader::Header;
pub(crate) use self::reader::{FileTile, Reader};
use super::layout::{Entry, Extent, Unit};
use super::stage_axes::Unconfirmed;
use super::{Layout, Scan, Tile};
use crate::io::{Metadata, ReadOptions};
use crate::{Error, Remedy, Result, Source, Warning};

impl Scan<'static> {
    /// Checks the header of every tile of a layout. Pixels are read when they are needed, and at most 128 files
    /// stay open.
    ///
    /// Images of one field become one tile, where the layout or their headers say which channel, slice or time point each is.
    ///
    /// # Errors
    /// [`Error::Layout`] lists each tile that is missing or unreadable, that differs from most in its sample type,
    /// channels, their order or time points, or that lies absurdly far from the rest. A layout of several
    /// [scenes](Layout::scenes) is refused, and so are images of one field that would be blended, or that lack a channel,
    /// and tiles that cover the slide more than once.
    pub fn open(layout: &Layout) -> Result<Self> {
        Self::open_with(layout, ReadOptions::new())
    }

    /// [`open`](Self::open) with choices for each tile's file. A series that the layout names prevails, and
    /// palettes are applied unless the choices rule that out.
    ///
    /// # Errors
    /// Also if the choices do not fit a tile.
    pub fn open_with(layout: &Layout, options: ReadOptions) -> Result<Self> {
        layout.check_one_scene()?;
        Ok(Self::open_scenes_with(layout, options)?.swap_remove(0))
    }

    /// A scan for each of a layout's [scenes](Layout::scenes), or one if it has none. They share their open files.
    ///
    /// # Errors
    /// As [`open`](Self::open), with the problems of all scenes. Also if no two images lie near each other.
    pub fn open_scenes(layout: &Layout) -> Result<Vec<Self>> {
        Self::open_scenes_with(layout, ReadOptions::new())
    }

    /// [`open_scenes`](Self::open_scenes) with choices for each tile's file.
    ///
    /// # Errors
    /// Also if the choices do not fit a tile.
    pub fn open_scenes_with(layout: &Layout, options: ReadOptions) -> Result<Vec<Self>> {
        if let Some(size) = layout.pixel_size.filter(|&size| !(size.is_finite() && size > 0.0)) {
            return Err(Error::InvalidValue { what: "the pixel size", value: size, needed: "above 0" });
        }
        let reader = Arc::new(Reader::new(layout, options.or_apply_palette()));
        let (headers, mut scans, mut problems) = (reader.headers()?, Vec::new(), Vec::new());
        for (scene, images) in layout.each_scene() {
            let own: Vec<_> = images.iter().map(|&image| headers[image].as_ref()).collect();
            match Self::of_scene(scene, &own, &images, &reader) {
                Ok(scan) => scans.push(scan),
                Err(Error::Layout { problems: own }) => problems.extend(own),
                Err(error) => return Err(error),
            }
        }
        if !problems.is_empty() {
            return Err(Error::Layout { problems });
        }
        let is_unnamed = layout.entries.iter().all(|entry| entry.scene.is_none() && entry.scan.is_none());
        if is_unnamed && scans.len() > 1 && scans.iter().all(|scan| scan.tiles.len() == 1) {
            let cause = format!(
                "its {} images all lie far apart, so they are separate fields, or else the pixel size is wrong",
                scans.len()
            );
            return Err(layout.refusal(Warning::new(cause, Remedy::OneMosaic)));
        }
        Ok(scans)
    }

    /// `images` are the reader's numbers for the layout's entries.
    fn of_scene(
        mut layout: Layout,
        headers: &[Result<&Header, &Warning>],
        images: &[usize],
        reader: &Arc<Reader>,
    ) -> Result<Self> {
        let may_join = fields::may_join(&layout, headers.iter().flatten().copied());
        if let Ok(headers) = headers.iter().copied().collect::<Result<Vec<_>, _>>() {
            layers::check(&layout, &headers, may_join)?;
        }
        let may_differ = may_join || headers.iter().flatten().all(|header| channels::is_indexed(header));
        if !may_differ {
            agreement::check(&layout, headers.iter().map(|header| header.map(|header| &header.metadata)))?;
        }
        let unread = |(header, entry): (&Result<&Header, &Warning>, &Entry)| {
            header.err().map(|error| layout.remark(entry.line, error.clone()))
        };
        let problems: Vec<_> = headers.iter().zip(&layout.entries).filter_map(unread).collect();
        if !problems.is_empty() {
            return Err(Error::Layout { problems });
        }
        let headers: Vec<&Header> = headers.iter().flatten().copied().collect();

        let mut warnings = layout.warnings.clone();
        let mut remarked =
            layout.entries.iter().zip(&headers).filter(|(_, header)| !header.warnings.is_empty());
        if let Some((entry, header)) = remarked.next() {
            let others = match remarked.count() {
                0 => String::new(),
                count => format!(" (the first of {} tiles with warnings)", count + 1),
            };
            let about = |remark: &Warning| remark.about(format_args!("{}{others}", entry.name()));
            warnings.extend(header.warnings.iter().map(about));
        }

        let (mut entries, mut tiles, mut sources) = (Vec::new(), Vec::new(), Vec::<Box<dyn Source>>::new());
        for Field { entry, members, join, metadata } in fields::of(&layout, &headers, &mut warnings)? {
            let images = members.iter().map(|&n| (images[n], headers[n].metadata.shape)).collect();
            let Metadata { shape, sample_type, .. } = metadata;
            sources.push(Box::new(FileTile { reader: Arc::clone(reader), shape, sample_type, images, join }));
            entries.push(entry);
            tiles.push(metadata);
        }
        layout.entries = entries;
        let absent = channels::unite(&layout, &headers, (&mut tiles, &mut sources), &mut warnings);
        if may_differ {
            agreement::check(&layout, tiles.iter().map(Ok))?;
        }
        warnings.extend(agreement::warnings(&layout, &tiles));

        let sizes: Vec<_> = tiles.iter().map(|tile| tile.shape.size()).collect();
        let mut metadata = tiles[0].clone();
        // A camera that looks straight down tags its pictures at random.
        if tiles.iter().any(|tile| tile.orientation != metadata.orientation) {
            metadata.orientation = Default::default();
        }
        if let Some(size) = layout.pixel_size {
            (metadata.calibration.x, metadata.calibration.y) = (Some(size), Some(size));
        }
        let scale = positions::scale(&layout, &sizes, &metadata.calibration)?;
        let positions = positions::in_pixels(&layout, &sizes, scale, &mut warnings)?;
        let tile = |n: usize| Tile { name: layout.entries[n].name(), position: positions[n], size: sizes[n] };
        // Positions in pixels that a user or a program wrote are in the image's axes already.
        let is_unconfirmed = !layout.keeps_axes && (layout.is_from_stage || layout.unit != Unit::Sample);
        let is_grid = matches!(layout.unit, Unit::Cell(_));
        Ok(Self {
            tiles: (0..sizes.len()).map(tile).collect(),
            sources,
            warnings,
            metadata,
            details: tiles,
            absent,
            unconfirmed: is_unconfirmed.then_some(Unconfirmed { aspect: scale.x / scale.y, is_grid }),
            layout: Some(layout),
        })
    }
}

/// That of each of a layout's images which can be read.
pub(super) fn extents(layout: &Layout) -> Result<Vec<Option<Extent>>> {
    let extent = |Header { metadata: Metadata { shape, calibration, .. }, .. }| Extent {
        pixels: [shape.x, shape.y],
        pixel_size: calibration.x,
    };
    let headers = Reader::new(layout, ReadOptions::new()).headers()?;
    Ok(headers.into_iter().map(|header| header.ok().map(extent)).collect())
}
