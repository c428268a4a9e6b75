use std::collections::HashSet;
use std::fmt;

use imagekit_core::ndarray::AsArray;

use super::stage_axes::Unconfirmed;
use super::{Position, Tile, position};
use crate::{Error, Metadata, Rank, Result, Sample, Source, View, Warning};

/// Tiles with their rough positions: files, arrays or any other sources. They may differ in size, but not in sample type,
/// channels or time points.
pub struct Scan<'a> {
    pub(super) tiles: Vec<Tile>,
    pub(super) sources: Vec<Box<dyn Source + 'a>>,
    /// The first tile's.
    pub(super) metadata: Metadata,
    /// Each tile's own.
    pub(super) details: Vec<Metadata>,
    /// Each tile and channel that was never taken. It reads as zeros, and is not fused.
    pub(super) absent: HashSet<[usize; 2]>,
    pub(super) warnings: Vec<Warning>,
    /// Set where x and y may be flipped or swapped.
    pub(super) unconfirmed: Option<Unconfirmed>,
    /// What it was opened from, with an entry for each tile.
    #[cfg(feature = "io")]
    pub(super) layout: Option<super::Layout>,
}

impl<'a> Scan<'a> {
    /// Tiles in arrays, all `[y, x]` or all `[z, y, x]`, each with its rough position.
    ///
    /// # Errors
    /// As [`from_sources`](Self::from_sources).
    pub fn from_arrays<P: Sample, D: Rank>(
        tiles: impl IntoIterator<Item = (impl AsArray<'a, P, D>, Position)>,
    ) -> Result<Self> {
        Self::from_sources(tiles.into_iter().map(|(array, position)| (View::new(array), position)))
    }

    /// Tiles of any kind, each with its rough position. The mosaic gets the first one's calibration and channels.
    ///
    /// # Errors
    /// If there is no tile, one is empty or of another kind than the first, or a position is beyond ±10⁹; and as
    /// [`Metadata::check_values`].
    pub fn from_sources(tiles: impl IntoIterator<Item = (impl Source + 'a, Position)>) -> Result<Self> {
        let (sources, positions): (Vec<Box<dyn Source + 'a>>, Vec<_>) =
            tiles.into_iter().map(|(source, position)| (Box::new(source) as _, position)).unzip();
        let no_tiles = Error::InvalidValue { what: "the number of tiles", value: 0.0, needed: "1 or more" };
        let metadata = sources.first().ok_or(no_tiles)?.metadata();
        let tile = |(number, (source, position)): (usize, (&dyn Source, Position))| {
            let (shape, first) = (source.shape(), metadata.shape);
            if shape.samples() == 0 {
                return Err(Error::EmptyImage { size: shape.size() });
            } else if (source.sample_type(), shape.c, shape.t) != (metadata.sample_type, first.c, first.t) {
                let needed = "that of a tile with the first one's sample type, channels and time points";
                return Err(Error::InvalidValue { what: "a tile's number", value: number as f64, needed });
            }
            source.metadata().check_values()?;
            position::check(position).map(|()| Tile {
                name: format!("tile {number}"),
                position,
                size: shape.size(),
            })
        };
        let placed = sources.iter().map(|source| &**source as _).zip(positions);
        Ok(Self {
            tiles: placed.enumerate().map(tile).collect::<Result<_>>()?,
            details: sources.iter().map(|source| source.metadata()).collect(),
            absent: HashSet::new(),
            sources,
            metadata,
            warnings: Vec::new(),
            unconfirmed: None,
            #[cfg(feature = "io")]
            layout: None,
        })
    }

    /// The tiles, in the order given.
    pub fn tiles(&self) -> &[Tile] {
        &self.tiles
    }

    /// Its name, if it is one of [several scenes](Scan::open_scenes).
    #[cfg(feature = "io")]
    pub fn scene(&self) -> Option<&str> {
        self.layout.as_ref()?.scene.as_deref()
    }

    /// What is known of the first tile, whose calibration and channels the mosaic inherits.
    pub fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    /// How many channels each tile has.
    pub fn channel_count(&self) -> usize {
        self.metadata.shape.c
    }

    /// How many time points each tile has.
    pub fn time_point_count(&self) -> usize {
        self.metadata.shape.t
    }

    /// Whether the tiles' first channels are red, green and blue.
    pub fn is_rgb(&self) -> bool {
        self.metadata.color.is_rgb()
    }

    /// What a user should know about how the layout and the tiles were understood, a line each.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// Checks that a later round can be aligned to this one, and share its mosaic. No pixel is read.
    ///
    /// # Errors
    /// If it has another number of time points or another calibration of values, or only one of the two has stacks.
    pub fn check_round(&self, later: &Scan<'_>) -> Result<()> {
        let kind = |scan: &Scan<'_>| if scan.has_stacks() { "stacks" } else { "single planes" };
        let times = [later, self].map(|scan| scan.metadata.shape.t);
        let cause = if times[0] != times[1] {
            format!("it has {} time points, but the first round has {}; crop one of them", times[0], times[1])
        } else if later.has_stacks() != self.has_stacks() {
            format!("it has {}, but the first round has {}; project the stacks", kind(later), kind(self))
        } else if later.metadata.calibration.value_line() != self.metadata.calibration.value_line() {
            "its samples stand for other values than the first round's; convert both to float32".into()
        } else {
            return Ok(());
        };
        Err(Error::Layout { problems: vec![cause.into()] })
    }

    pub(super) fn has_stacks(&self) -> bool {
        self.tiles.iter().any(|tile| tile.size[2] > 1)
    }

    pub(super) fn check_has(&self, time: usize, channel: usize) -> Result<()> {
        Error::check_below("channel", channel, self.channel_count())?;
        Error::check_below("time point", time, self.time_point_count())
    }

    /// Refuses any number of positions but one for each tile.
    pub(super) fn check_placed_by(&self, positions: &[Position]) -> Result<()> {
        if positions.len() == self.tiles.len() {
            return Ok(());
        }
        let (what, value) = ("the number of positions", positions.len() as f64);
        Err(Error::InvalidValue { what, value, needed: "that of the tiles" })
    }
}

impl fmt::Debug for Scan<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scan")
            .field("tiles", &self.tiles.len())
            .field("sample_type", &self.metadata.sample_type)
            .finish_non_exhaustive()
    }
}
