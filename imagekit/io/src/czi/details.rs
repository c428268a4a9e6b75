//! A tile's colours, wavelengths, times and exposures.

use std::collections::HashMap;

use super::Czi;
use super::directory::Entry;
use super::scene::Scene;
use super::subblock::Subblock;
use crate::limits::MAX_TAGGED_SUBBLOCKS;
use crate::{ChannelInfo, DateTime, Metadata, PlaneIndex, PlaneInfo, PlaneTable, StagePosition};

impl Czi {
    /// Completes the metadata of a tile, which has its shape and type.
    pub(super) fn describe(&self, scene: &Scene, tile: &[Entry], metadata: &mut Metadata) {
        let (description, samples) = (&self.description, metadata.shape.c / scene.channels.len());
        // A part of an acquisition may keep its coordinates, but describe only the channels that it has.
        let channel = |c: usize| match description.channels.len() == scene.channels.len() {
            true => description.channels.get(c / samples),
            false => description.channels.get(usize::try_from(scene.channels[c / samples]).ok()?),
        };
        let top = metadata
            .sample_type
            .range()
            .filter(|_| metadata.sample_type.bytes() <= 2)
            .map(|(_, top)| top as f64);
        let info = |c| {
            let info =
                channel(c).filter(|_| samples == 1).map(|channel| channel.info.clone()).unwrap_or_default();
            ChannelInfo {
                range: info.range.zip(top).map(|(range, top)| range.map(|end| (end * top).round() + 0.0)),
                ..info
            }
        };
        metadata.set_channels((0..metadata.shape.c).map(info));

        let tags = self.tags(tile);
        metadata.name = description.scene_names.get(&scene.index).or(description.title.as_ref()).cloned();
        (metadata.has_rois, metadata.has_annotations) = (description.has_rois, self.has_annotations);
        metadata.info = description.info.clone();
        let began = description.acquired.or_else(|| tags.get(&tile[0].plane)?.0);
        metadata.acquired = began;
        let plane = |PlaneIndex { t, z, c }| {
            let [t_at, z_at] =
                [(scene.times.start(), t), (scene.slices.start(), z)].map(|(first, n)| first + n as i32);
            let (time, focus) =
                tags.get(&[t_at, z_at, scene.channels[c / samples]]).copied().unwrap_or_default();
            let stamp = || Some(self.time_stamps.get(t)? - self.time_stamps[0]).filter(|_| tags.is_empty());
            PlaneInfo {
                time: time.zip(began).map(|(time, began)| time.since(began)).or_else(stamp),
                exposure: channel(c).and_then(|channel| channel.exposure),
                position: StagePosition::new(None, None, focus),
                label: None,
            }
        };
        metadata.planes = PlaneTable::from_fn(metadata.shape, plane);
    }

    /// The time and the focus of each plane, by its coordinates. Each costs a seek, so a huge file gives none; nor does
    /// one whose first plane has no time.
    fn tags(&self, tile: &[Entry]) -> HashMap<[i32; 3], (Option<DateTime>, Option<f64>)> {
        let read = |entry: &Entry| {
            Some((entry.plane, Subblock::open(&self.shared.file, entry).ok()?.time_and_focus()))
        };
        let has_tags = self.subblock_count <= MAX_TAGGED_SUBBLOCKS
            && read(&tile[0]).is_some_and(|(_, tags)| tags.0.is_some());
        if has_tags { tile.iter().filter_map(read).collect() } else { HashMap::new() }
    }
}
