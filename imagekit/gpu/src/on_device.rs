//! Images in linear device memory, and what a GPU asks of a source or a sink to find them.

use std::any::Any;

use cuda_driver::{Context, DeviceBuffer, Stream};
use imagekit_core::engine::Store;
use imagekit_core::{Region, Result, SampleType, Shape, Sink, Source, chunks};

use crate::copier::Planes;

/// The request for an alias of a region's own memory, if it lies packed on a device.
pub(crate) struct Alias(Option<DeviceBuffer<u8>>);

impl Alias {
    pub fn of(source: &dyn Source, region: &Region, context: &Context) -> Result<Option<DeviceBuffer<u8>>> {
        let mut alias = Self(None);
        source.provide(region, &mut alias).map(|()| alias.0.filter(|bytes| bytes.context() == context))
    }

    pub fn of_sink(
        sink: &mut dyn Sink,
        region: &Region,
        context: &Context,
    ) -> Result<Option<DeviceBuffer<u8>>> {
        let mut alias = Self(None);
        sink.provide(region, &mut alias).map(|()| alias.0.filter(|bytes| bytes.context() == context))
    }
}

/// The request to queue a copy of a region, packed, that does not leave the device. A source that does so takes `out`.
pub(crate) struct Gather {
    pub stream: Stream,
    pub out: Option<DeviceBuffer<u8>>,
}

/// Packed frames of one channel, at the start of some memory.
#[derive(Debug)]
pub struct OnDevice {
    /// At least as many as the frames take, and aligned for their samples.
    pub bytes: DeviceBuffer<u8>,
    /// It has one channel.
    pub shape: Shape,
    /// The type of the samples.
    pub sample_type: SampleType,
}

impl OnDevice {
    fn lend(&self, region: &Region, request: &mut dyn Any) -> Result<()> {
        if let Some((Alias(alias), run)) = request.downcast_mut().zip(region.run_in(self.shape)) {
            let bytes = self.sample_type.bytes();
            *alias = Some(self.bytes.slice(run.start * bytes..run.end * bytes)?.alias());
        }
        Ok(())
    }

    /// For each time point of a region: its planes, their memory, and its place among the region's bytes.
    fn frames(
        &self,
        region: &Region,
    ) -> impl Iterator<Item = Result<(Planes, DeviceBuffer<u8>, std::ops::Range<usize>)>> {
        let each = Shape { t: 1, ..region.shape() }.bytes(self.sample_type);
        region.t.clone().zip(chunks(0..each * region.t.len(), each)).map(move |(t, bytes)| {
            let planes =
                Planes::around(&Region { t: t..t + 1, ..region.clone() }, self.shape, self.sample_type);
            let memory =
                Alias::of(self, &planes.region, self.bytes.context())?.expect("whole planes are packed");
            Ok((planes, memory, bytes))
        })
    }
}

impl Source for OnDevice {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn sample_type(&self) -> SampleType {
        self.sample_type
    }

    fn read(&self, region: &Region, out: &mut [u8]) -> Result<()> {
        self.shape.check_holds(region, self.sample_type, out)?;
        self.frames(region).try_for_each(|frame| {
            let (planes, memory, bytes) = frame?;
            Ok(memory.context().default_stream().copy(planes.part(&memory)?, &mut out[bytes])?)
        })
    }

    fn provide(&self, region: &Region, request: &mut dyn Any) -> Result<()> {
        self.lend(region, request)
    }
}

impl Sink for OnDevice {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn sample_type(&self) -> SampleType {
        self.sample_type
    }

    fn write(&mut self, region: &Region, samples: &[u8]) -> Result<()> {
        self.shape.check_holds(region, self.sample_type, samples)?;
        self.frames(region).try_for_each(|frame| {
            let (planes, mut memory, bytes) = frame?;
            Ok(self.bytes.context().default_stream().copy(&samples[bytes], planes.part_mut(&mut memory)?)?)
        })
    }

    fn provide(&mut self, region: &Region, request: &mut dyn Any) -> Result<()> {
        self.lend(region, request)
    }
}

impl Store for OnDevice {
    fn reshape(&mut self, shape: Shape, sample_type: SampleType) -> Result<()> {
        if self.bytes.len() < shape.bytes(sample_type) {
            let stream = self.bytes.context().default_stream();
            self.bytes = stream.zeros(0)?;
            self.bytes = stream.zeros(shape.bytes(sample_type))?;
        }
        (self.shape, self.sample_type) = (shape, sample_type);
        Ok(())
    }
}
