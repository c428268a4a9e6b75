use super::{Metadata, Source};
use crate::{Region, Result, SampleType, Shape, chunks};

/// A source's planes as the frames of a 2D movie: its slices, within its time points.
#[derive(Clone, Debug)]
pub struct SlicesAsTime<S>(pub S);

impl<S: Source> SlicesAsTime<S> {
    /// Where a region lies in the source, if within one time point.
    fn stored(&self, region: &Region) -> Option<Region> {
        let depth = self.0.shape().z;
        let t = region.t.start.checked_div(depth).filter(|_| self.shape().contains(region))?;
        let z = region.t.start - t * depth..region.t.end.checked_sub(t * depth)?;
        (z.end <= depth).then(|| Region { t: t..t + 1, z, ..region.clone() })
    }
}

impl<S: Source> Source for SlicesAsTime<S> {
    fn shape(&self) -> Shape {
        let stored = self.0.shape();
        Shape { t: stored.t * stored.z, z: 1, ..stored }
    }

    fn sample_type(&self) -> SampleType {
        self.0.sample_type()
    }

    fn read(&self, region: &Region, mut out: &mut [u8]) -> Result<()> {
        self.shape().check_holds(region, self.sample_type(), out)?;
        let depth = self.0.shape().z;
        for stack in chunks(region.t.start / depth * depth..region.t.end, depth) {
            let (t, z) = (stack.start / depth, region.t.start.saturating_sub(stack.start)..stack.len());
            let part = Region { t: t..t + 1, z, ..region.clone() };
            let bytes = part.shape().bytes(self.sample_type());
            self.0.read(&part, out.split_off_mut(..bytes).expect("a part of the region"))?;
        }
        Ok(())
    }

    fn metadata(&self) -> Metadata {
        let stored = self.0.metadata();
        let planes = stored.planes.slices_as_time();
        Metadata { shape: self.shape(), has_assumed_axes: false, planes, ..stored }
    }

    fn chunk_shape(&self) -> Shape {
        let stored = self.0.chunk_shape();
        Shape { t: stored.z, z: 1, ..stored }
    }

    fn packed(&self, region: &Region) -> Option<&[u8]> {
        self.0.packed(&self.stored(region)?)
    }

    fn provide(&self, region: &Region, request: &mut dyn std::any::Any) -> Result<()> {
        self.stored(region).map_or(Ok(()), |stored| self.0.provide(&stored, request))
    }
}
