use std::cmp::Ordering;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use bytemuck::{cast_slice, cast_slice_mut};

use super::{Buffer, Crop, Metadata, Source, ValueScale};
use crate::{Region, Result, Sample, SampleType, Shape, with_sample_type};

/// A source with its values in another type, by the rule of [`Sample::convert`]. They are not rescaled.
#[derive(Debug)]
pub struct Converted<S> {
    source: S,
    sample_type: SampleType,
    scale: Option<ValueScale>,
    /// How many samples were clipped, and how many others rounded.
    changed: [AtomicUsize; 2],
}

impl<S: Source> Converted<S> {
    /// `source`, read as `sample_type`.
    pub fn new(source: S, sample_type: SampleType) -> Self {
        Self { source, sample_type, scale: None, changed: Default::default() }
    }

    /// Gives the values that the stored ones [stand for](ValueScale), where the type keeps their steps: in floats,
    /// or if they differ by a whole offset, as in ImageJ's signed images.
    pub fn calibrated(self) -> Self {
        let is_float = self.sample_type.range().is_none();
        let keeps_steps =
            |scale: &ValueScale| is_float || (scale.slope == 1.0 && scale.offset.fract() == 0.0);
        Self { scale: self.source.metadata().calibration.values.filter(keeps_steps), ..self }
    }

    /// How many of the samples read so far lay outside the type's range, or were NaN in an integer type.
    pub fn clipped(&self) -> usize {
        self.changed[0].load(Relaxed)
    }

    /// How many others were rounded.
    pub fn rounded(&self) -> usize {
        self.changed[1].load(Relaxed)
    }
}

impl<S: Source> Source for Converted<S> {
    fn shape(&self) -> Shape {
        self.source.shape()
    }

    fn sample_type(&self) -> SampleType {
        self.sample_type
    }

    fn read(&self, region: &Region, out: &mut [u8]) -> Result<()> {
        self.shape().check_holds(region, self.sample_type(), out)?;
        if self.source.sample_type() == self.sample_type && self.scale.is_none() {
            return self.source.read(region, out);
        }
        let part: &dyn Source = &Crop(&self.source, region.clone());
        let stored = match &self.scale {
            None => Buffer::of(part)?,
            Some(ValueScale { offset, slope, .. }) => {
                let mut values = Buffer::of(&Converted::new(part, SampleType::F64))?;
                cast_slice_mut(&mut values.bytes)
                    .iter_mut()
                    .for_each(|value: &mut f64| *value = offset + slope * *value);
                values
            }
        };
        for (total, more) in self.changed.iter().zip(convert(&stored, self.sample_type, out)) {
            total.fetch_add(more, Relaxed);
        }
        Ok(())
    }

    fn metadata(&self) -> Metadata {
        let mut metadata = self.source.metadata().with_type(self.sample_type);
        if metadata.calibration.values.take_if(|_| self.scale.is_some()).is_some() {
            metadata.forget_ranges();
        }
        metadata
    }

    fn chunk_shape(&self) -> Shape {
        self.source.chunk_shape()
    }
}

/// Returns how many samples were clipped, and how many others rounded.
fn convert(stored: &Buffer, to: SampleType, out: &mut [u8]) -> [usize; 2] {
    let [mut clipped, mut rounded] = [0; 2];
    with_sample_type!(stored.sample_type, S => with_sample_type!(to, T => {
        for (out, sample) in cast_slice_mut::<_, T>(out).iter_mut().zip(cast_slice::<_, S>(&stored.bytes)) {
            let is_clipped;
            (*out, is_clipped) = sample.convert();
            clipped += usize::from(is_clipped);
            rounded += usize::from(!is_clipped && out.convert::<S>().0.partial_cmp(sample).is_some_and(Ordering::is_ne));
        }
    }));
    [clipped, rounded]
}
