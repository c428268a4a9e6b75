//! Scans whose tiles were each taken in some of the channels, as when a user explores a slide in Micro-Manager.

use std::any::Any;
use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use super::reader::Header;
use crate::io::limits::MAX_PLANES;
use crate::io::{Format, PlaneInfo, PlaneTable};
use crate::stitch::Layout;
use crate::tasks::{self, Recipe};
use crate::{Metadata, PlaneIndex, Region, Result, SampleType, Shape, Source, Warning};

/// Only Micro-Manager's index names a channel alike in all tiles. Elsewhere, other names may be those of the same channel.
pub fn is_indexed(header: &Header) -> bool {
    matches!(header.format, Format::NdTiff | Format::MicroManager)
}

/// Gives each tile every channel that any has, the commonest first. Returns the tiles and channels that were never taken.
pub fn unite(
    layout: &Layout,
    headers: &[&Header],
    (tiles, sources): (&mut [Metadata], &mut Vec<Box<dyn Source>>),
    warnings: &mut Vec<Warning>,
) -> HashSet<[usize; 2]> {
    let is_named = |tile: &Metadata| HashSet::<_>::from_iter(&tile.channel_names).len() == tile.shape.c;
    if !headers.iter().copied().all(is_indexed) || !tiles.iter().all(is_named) {
        return HashSet::new();
    }
    // Each channel's first tile, its number there, and how many tiles have it.
    let mut found = HashMap::new();
    for (n, tile) in tiles.iter().enumerate() {
        tile.channel_names
            .iter()
            .enumerate()
            .for_each(|(c, name)| found.entry(name).or_insert((n, c, 0)).2 += 1);
    }
    let mut found = Vec::from_iter(found.into_values());
    let is_within_limit =
        |tile: &Metadata| Shape { c: found.len(), ..tile.shape }.plane_count() <= MAX_PLANES;
    if found.iter().all(|&(.., count)| count == tiles.len()) || !tiles.iter().all(is_within_limit) {
        return HashSet::new();
    }
    found.sort_by_key(|&(n, c, count)| (Reverse(count), n, c));
    let names: Vec<_> = found.iter().map(|&(n, c, _)| tiles[n].channel_names[c].clone()).collect();
    let infos: Vec<_> = found.iter().map(|&(n, c, _)| tiles[n].channel(c)).collect();
    let rarest = found[found.len() - 1].2;
    let cause =
        format!("only {rarest} of the {} tiles have the channel {}", tiles.len(), names[names.len() - 1]);
    warnings.push(layout.remark(None, format!("{cause}; each channel is fused from the tiles that have it")));

    let mut absent = HashSet::new();
    for (n, (tile, source)) in tiles.iter_mut().zip(std::mem::take(sources)).enumerate() {
        let numbers: HashMap<_, _> = tile.channel_names.iter().zip(0..).collect();
        let own: Vec<_> = names.iter().map(|name| numbers.get(name).copied()).collect();
        absent.extend((0..own.len()).filter(|&c| own[c].is_none()).map(|c| [n, c]));
        tile.shape.c = own.len();
        tile.planes = PlaneTable::from_fn(tile.shape, |plane| {
            own[plane.c].map_or_else(PlaneInfo::default, |c| tile.planes.get(PlaneIndex { c, ..plane }))
        });
        tile.channel_names.clone_from(&names);
        tile.set_channels(infos.iter().cloned());
        sources.push(Box::new(WithAllChannels { tile: source, own }));
    }
    absent
}

/// A tile that reads as zeros in the channels that it lacks.
struct WithAllChannels {
    tile: Box<dyn Source>,
    /// Each channel's number in the tile.
    own: Vec<Option<usize>>,
}

impl Source for WithAllChannels {
    fn shape(&self) -> Shape {
        Shape { c: self.own.len(), ..self.tile.shape() }
    }

    fn sample_type(&self) -> SampleType {
        self.tile.sample_type()
    }

    fn read(&self, region: &Region, out: &mut [u8]) -> Result<()> {
        self.shape().check_holds(region, self.sample_type(), out)?;
        let plane_bytes = out.len() / region.shape().plane_count();
        for (PlaneIndex { t, z, c }, out) in region.planes().zip(out.chunks_mut(plane_bytes)) {
            match self.own[c] {
                Some(c) => self
                    .tile
                    .read(&Region { t: t..t + 1, z: z..z + 1, c: c..c + 1, ..region.clone() }, out)?,
                None => out.fill(0),
            }
        }
        Ok(())
    }

    fn provide(&self, region: &Region, request: &mut dyn Any) -> Result<()> {
        tasks::answer(region, request, |packer| match self.own[region.c.clone()] {
            [Some(c)] => packer.region(&*self.tile, &Region { c: c..c + 1, ..region.clone() }),
            [None] => Ok(Some(Recipe::Zeros(region.shape(), self.sample_type()))),
            _ => Ok(None),
        })
    }
}
