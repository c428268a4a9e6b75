//! The metadata of an image that is made from others: what still holds.

use super::plane_table::moved;
use super::{ChannelInfo, ColorModel, Metadata, PlaneInfo, PlaneTable, StagePosition};
use crate::{PlaneIndex, Region, SampleType, Shape, Xyz};

impl Metadata {
    /// That of a region. The time that it takes does not grow with the planes.
    #[must_use]
    pub fn cropped(mut self, region: &Region) -> Self {
        if region.c.len() < self.shape.c {
            (self.color, self.is_premultiplied) = (ColorModel::Channels, false);
        }
        self.channel_names = self.channel_names.get(region.c.clone()).unwrap_or_default().into();
        self.channels = self.channels.get(region.c.clone()).unwrap_or_default().into();
        self.planes = self.planes.cropped(region);
        self.move_origin(Xyz::of([region.x.start, region.y.start, 0]));
        if region.t.start > 0 || region.z.start > 0 {
            let reckoned = moved(self.position, self.distance(Xyz::of([0, 0, region.z.start])));
            self.position = self.planes.get(PlaneIndex::default()).position.zip_with(reckoned, Option::or);
        }
        Self { shape: region.shape(), ..self }
    }

    /// Moves the stage positions, for an image whose first voxel lies at `origin` among this one's voxels. Without a
    /// voxel size, a position that moves becomes unknown.
    pub fn move_origin(&mut self, origin: Xyz<f64>) {
        let distance = self.distance(origin);
        self.position = moved(self.position, distance);
        self.planes.move_by(distance);
    }

    /// That of the image after its time points were aligned, on a grid of `shape` whose first voxel lies at `origin`
    /// among this one's. The content of time point `t` was `depth(t)` slices further on, and its slices' times and
    /// labels move with it. Without a voxel size, stage positions stay as they were recorded.
    #[must_use]
    pub fn aligned(mut self, shape: Shape, origin: Xyz<f64>, depth: impl Fn(usize) -> f64) -> Self {
        let distance = self.distance(origin).map(|distance| distance.or(Some(0.0)));
        if !self.planes.is_empty() {
            let slice = |plane: PlaneIndex, further: f64| {
                let z = (plane.z as f64 + origin.z + further).round();
                if z < 0.0 {
                    PlaneInfo::default()
                } else {
                    self.planes.get(PlaneIndex { z: z as usize, ..plane })
                }
            };
            self.planes = PlaneTable::from_fn(shape, |plane| PlaneInfo {
                position: moved(slice(plane, 0.0).position, Xyz { z: Some(0.0), ..distance }),
                ..slice(plane, depth(plane.t))
            });
        }
        let first = self.planes.get(PlaneIndex::default()).position;
        Self { shape, position: first.zip_with(moved(self.position, distance), Option::or), ..self }
    }

    fn distance(&self, voxels: Xyz<f64>) -> StagePosition {
        let size = Xyz::new(self.calibration.x, self.calibration.y, self.calibration.z);
        voxels.zip_with(size, |voxels, size| if voxels == 0.0 { Some(0.0) } else { Some(voxels * size?) })
    }

    /// That of the same planes, or some of them, in the time points, slices and channels of `shape`. `source` tells which
    /// plane of this image each is.
    #[must_use]
    pub fn rearranged(&self, shape: Shape, source: impl Fn(PlaneIndex) -> PlaneIndex) -> Self {
        Self::gathered(shape, |plane| (self, source(plane)))
    }

    /// That of an image of `shape`, which must not be empty, whose planes come from several. `source` tells the image
    /// and the plane that each is.
    ///
    /// A channel keeps what its planes agree on, and the rest is the first plane's image's. Times are counted from
    /// that image's date, and dropped if they then do not advance with the time points.
    pub fn joined<'a>(shape: Shape, source: impl Fn(PlaneIndex) -> (&'a Self, PlaneIndex)) -> Self {
        let mut joined = Self::gathered(shape, &source);
        let first = source(PlaneIndex::default()).0;
        let stalls = |plane: PlaneIndex| {
            let before = PlaneIndex { t: plane.t - 1, ..plane };
            let times = joined.planes.get(before).time.zip(joined.planes.get(plane).time);
            !std::ptr::eq(source(before).0, source(plane).0)
                && times.is_some_and(|(before, own)| own <= before)
        };
        if !joined.planes.is_empty() && shape.planes().filter(|plane| plane.t > 0).any(stalls) {
            joined.planes =
                PlaneTable::from_fn(shape, |plane| PlaneInfo { time: None, ..joined.planes.get(plane) });
        }
        joined.has_rois = shape.planes().any(|plane| source(plane).0.has_rois);
        joined.has_annotations = shape.planes().any(|plane| source(plane).0.has_annotations);
        joined.name.take_if(|_| shape.planes().any(|plane| source(plane).0.name != first.name));
        joined
    }

    fn gathered<'a>(shape: Shape, source: impl Fn(PlaneIndex) -> (&'a Self, PlaneIndex)) -> Self {
        let first = source(PlaneIndex::default()).0;
        let planes = PlaneTable::from_fn(shape, |plane| {
            let (image, plane) = source(plane);
            let mut info = image.planes.get(plane);
            let delay = image.acquired.zip(first.acquired).map_or(0.0, |(own, first)| own.since(first));
            info.time = info.time.map(|time| time + delay);
            if image.position != first.position && info.position == StagePosition::default() && plane.z == 0 {
                info.position = image.position;
            }
            info
        });
        let (mut names, mut channels, mut is_in_order) = (Vec::new(), Vec::new(), true);
        for c in 0..shape.c {
            let mut before = source(PlaneIndex { c, ..PlaneIndex::default() });
            let (mut name, mut channel) =
                (before.0.channel_names.get(before.1.c), before.0.channel(before.1.c));
            for at in (Shape { c: 1, ..shape }).planes() {
                let (image, plane) = source(PlaneIndex { c, ..at });
                is_in_order &= plane.c == c && image.shape.c == shape.c;
                if !std::ptr::eq(image, before.0) || plane.c != before.1.c {
                    name = name.filter(|&name| Some(name) == image.channel_names.get(plane.c));
                    channel = channel.shared_with(&image.channel(plane.c));
                    before = (image, plane);
                }
            }
            if let Some(name) = name {
                names.resize(shape.c, String::new());
                names[c].clone_from(name);
            }
            if channel != ChannelInfo::default() {
                channels.resize(shape.c, ChannelInfo::default());
                channels[c] = channel;
            }
        }
        Self {
            shape,
            color: if is_in_order { first.color } else { ColorModel::Channels },
            is_premultiplied: first.is_premultiplied && is_in_order,
            channel_names: names,
            channels,
            planes,
            ..first.clone()
        }
    }

    /// Drops what ties the stored values to colours, for a result whose values are of another kind or scale: display
    /// ranges and palettes. The channels keep their colours.
    pub fn forget_ranges(&mut self) {
        self.has_undecided_palette = false;
        for channel in &mut self.channels {
            channel.range = None;
            channel.lut.take_if(|lut| lut.is_tied_to_values());
        }
    }

    /// That of the same values in another type. Ranges hold only if it has room for every value.
    pub(super) fn with_type(mut self, sample_type: SampleType) -> Self {
        if !sample_type.holds_all_of(self.sample_type) {
            self.forget_ranges();
        } else if self.sample_type == SampleType::U8 && sample_type != SampleType::U8 {
            for channel in &mut self.channels {
                // Only bytes are the numbers of their colours without a range.
                let is_table = channel.lut.is_some() && channel.color().is_none();
                channel.range = channel.range.or(is_table.then_some([0.0, 255.0]));
            }
        }
        Self { sample_type, ..self }
    }
}
