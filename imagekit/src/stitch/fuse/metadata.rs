//! What of its tiles' metadata holds for a mosaic.

use std::ops::Mul;

use imagekit_core::image::{PlaneInfo, PlaneTable, StagePosition};

use super::Mosaic;
use super::round::{self, Round};
use crate::stitch::{Position, StageAxes};
use crate::{Metadata, PlaneIndex, Source, Xyz};

impl Mosaic<'_> {
    /// The metadata of every tile of every round.
    pub(super) fn details(&self) -> impl Iterator<Item = &Metadata> {
        self.rounds.iter().flat_map(|round| &round.scan.details)
    }

    /// It began with its earliest tile, lies where its first pixel does, and has whatever else the tiles agree on.
    pub(super) fn describe(&self) -> Metadata {
        let (tiles, shape) = (Vec::from_iter(self.details()), self.shape());
        let dates = tiles.iter().filter_map(|tile| tile.acquired);
        let acquired = dates.min_by(|a, b| a.since(*b).total_cmp(&0.0));
        let plane = |plane: PlaneIndex| {
            let (Round { scan, layer, .. }, c) = self.round_of(plane.c);
            let plane = PlaneIndex { c, ..plane };
            let parts = scan.details.iter().zip(&layer.tiles).enumerate().filter(|&(n, (_, placed))| {
                placed.cover.along(2).contains(&plane.z) && !scan.absent.contains(&[n, plane.c])
            });
            let infos = parts.map(|(_, (tile, placed))| {
                let [x, y] = [0, 1].map(|axis| placed.cover.origin[axis] + placed.cover.size[axis] / 2);
                let z = ((placed.how.locate([x, y, plane.z]).z + 0.5) as usize).min(placed.size[2] - 1);
                let info = tile.planes.get(PlaneIndex { z, ..plane });
                // Beside tiles with dates, the times of one with none count from nowhere.
                let delay = acquired.map_or(Some(0.0), |first| Some(tile.acquired?.since(first)));
                let time = info.time.zip(delay).map(|(time, delay)| time + delay);
                PlaneInfo { time, position: StagePosition::default(), ..info }
            });
            infos.reduce(together).unwrap_or_default()
        };
        let has_planes = tiles.iter().any(|tile| !tile.planes.is_empty());
        let mut metadata = Metadata {
            shape,
            planes: if has_planes { PlaneTable::from_fn(shape, plane) } else { PlaneTable::default() },
            name: shared(tiles.iter().map(|tile| tile.name.as_deref()))
                .or_else(|| self.scene_name())
                .map(Into::into),
            acquired,
            position: self.position().unwrap_or_default(),
            has_unitless_position: tiles.iter().any(|tile| tile.has_unitless_position),
            info: shared(tiles.iter().map(|tile| tile.info.as_ref())).cloned(),
            has_rois: tiles.iter().any(|tile| tile.has_rois),
            has_annotations: tiles.iter().any(|tile| tile.has_annotations),
            is_mosaic: true,
            ..self.scan.metadata.clone()
        };
        round::join_channels(&self.rounds, self.sample_type(), &mut metadata);
        for (c, channel) in metadata.channels.iter_mut().enumerate().take(shape.c) {
            let (Round { scan, layer, .. }, c) = self.round_of(c);
            let ranges = scan.details.iter().filter_map(|tile| tile.channels.get(c)?.range);
            let widest = ranges.reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]);
            channel.range = widest.filter(|_| layer.flat_fields.is_empty());
        }
        metadata
    }

    /// That of the scene or well, where each tile has a name of its own. The scenes of unnamed tiles are only numbered.
    fn scene_name(&self) -> Option<&str> {
        self.scan.details[0].name.as_ref()?;
        #[cfg(feature = "io")]
        if let Some(layout) = &self.scan.layout {
            return shared(layout.entries.iter().map(|entry| entry.scene.as_deref()));
        }
        None
    }

    /// Where the stage would be for a tile at the mosaic's corner: that of the nearest tile, less the way from there.
    /// The stage's axes are read so that they best explain where the other tiles lie.
    fn position(&self) -> Option<StagePosition> {
        let staged =
            self.scan.details.iter().zip(&self.rounds[0].layer.tiles).filter_map(|(tile, placed)| {
                let on_stage = Position::xy(tile.position.x?, tile.position.y?);
                Some((tile, on_stage, Xyz::of(placed.cover.origin)))
            });
        let (nearest, anchor, corner) =
            staged.clone().min_by(|a, b| a.2.length().total_cmp(&b.2.length()))?;
        let size = &self.scan.metadata.calibration;
        let z = nearest
            .position
            .z
            .and_then(|z| if corner.z == 0.0 { Some(z) } else { Some(z - corner.z * size.z?) });
        let Some(width) = size.x else {
            return (corner.x == 0.0 && corner.y == 0.0).then_some(StagePosition { z, ..nearest.position });
        };
        let pixel = Position::xy(width, size.y.unwrap_or(width));
        let way = |axes: StageAxes, to: Position| axes.apply((to - corner).zip_with(pixel, f64::mul), 1.0);
        let misfit = |axes| {
            staged.clone().map(|(_, on_stage, at)| (anchor + way(axes, at) - on_stage).length()).sum::<f64>()
        };
        let (axes, _) =
            StageAxes::all().map(|axes| (axes, misfit(axes))).min_by(|a, b| a.1.total_cmp(&b.1))?;
        let Position { x, y, .. } = anchor + way(axes, Xyz::all(0.0));
        Some(StagePosition::new(Some(x), Some(y), z))
    }
}

/// What holds for a plane that is made of two.
fn together(a: PlaneInfo, b: PlaneInfo) -> PlaneInfo {
    PlaneInfo {
        time: a.time.into_iter().chain(b.time).reduce(f64::min),
        exposure: shared([a.exposure, b.exposure].into_iter()),
        label: shared([a.label, b.label].into_iter()),
        ..a
    }
}

/// The value that all have, if there is one.
fn shared<T: PartialEq>(mut values: impl Iterator<Item = Option<T>>) -> Option<T> {
    let first = values.next()??;
    values.all(|value| value.as_ref() == Some(&first)).then_some(first)
}
