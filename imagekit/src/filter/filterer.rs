use std::fmt;

use cuda_driver::Stream;
use ndarray::{Array, AsArray};

use super::cpu::CpuStation;
use super::gpu::GpuStation;
use super::job::{Job, Reader, Writer};
use super::plan::{Plan, Planner};
use super::station::Station;
use super::{Filter, Options, Output};
use crate::backend::volume;
use crate::host_memory::array_of_zeros;
use crate::pixel::PixelType;
use crate::{Engine, Error, Image, Pixel, Rank, Result};

/// Applies one filter to images of any size. It holds kernels and buffers, so keep it for repeated work.
///
/// An image that does not fit the [memory limit](Options::memory_limit) goes through in slabs with halos, with
/// the same result to the last bit. While one slab is computed, the next is read and the last written.
pub struct Filterer {
    engine: Engine,
    stream: Option<Stream>,
    filter: Filter,
    resolved: kernels::Filter,
    options: Options,
    ready: Option<Ready>,
}

/// What is kept for the pixel type that was last filtered.
struct Ready {
    pixel_type: PixelType,
    station: Box<dyn Station>,
    /// The last plan, and whether the station held the ends that it was made for.
    plan: Option<(Plan, bool)>,
    /// The most memory that a plan has taken.
    taken: usize,
}

impl Filterer {
    /// A filterer that computes on `engine`.
    ///
    /// # Errors
    /// If a radius or a sigma is out of range, or the driver fails.
    pub fn new(engine: &Engine, filter: Filter, options: Options) -> Result<Self> {
        let resolved = filter.resolve()?;
        let stream = engine.context().map(|context| context.stream()).transpose()?;
        Ok(Self { engine: engine.clone(), stream, filter, resolved, options, ready: None })
    }

    /// What it computes.
    pub fn filter(&self) -> Filter {
        self.filter
    }

    /// The stream that a GPU's kernels run on, to time them or to wait for them; `None` for the CPU.
    pub fn stream(&self) -> Option<&Stream> {
        self.stream.as_ref()
    }

    /// Filters an array, or a view with any strides, indexed `[y, x]` or `[z, y, x]`, into a new array.
    ///
    /// # Errors
    /// As [`apply_into`](Self::apply_into), which is the one to use for the variance of integers.
    pub fn apply<'a, P: Pixel, D: Rank>(&mut self, image: impl AsArray<'a, P, D>) -> Result<Array<P, D>> {
        let image = image.into();
        let mut out = array_of_zeros(image.raw_dim())?;
        self.apply_into(image, &mut out)?;
        Ok(out)
    }

    /// Filters an image into an output of the same size and type; for the variance the output is `f32`.
    ///
    /// Each may be on the host or on a device. Work on an output in device memory is only queued, and whatever
    /// uses that memory next, on any stream, comes after it.
    ///
    /// # Errors
    /// If the image is empty, the output has another size or type, the memory limit is too low for the
    /// filter's size, or the GPU fails.
    pub fn apply_into<'a, 'b, P: Pixel, Q: Pixel>(
        &mut self,
        image: impl Into<Image<'a, P>>,
        out: impl Into<Output<'b, Q>>,
    ) -> Result<()> {
        let image = image.into();
        let (size, output) = (image.source().size(), self.filter.output_type(P::TYPE));
        if Q::TYPE != output {
            let [input, found, needed] = [P::TYPE, Q::TYPE, output].map(PixelType::name);
            let what = format!("the {} of {input}", self.filter.kind());
            return Err(Error::WrongType { what, method: "apply_into", found, needed });
        } else if volume(size) == 0 {
            return Err(Error::EmptyImage { extent: size.into() });
        }
        let job = Job { size, stacks: 1, input: P::TYPE, output, file_rows: None };
        self.run(job, &image.source(), &mut out.into().writer(size)?)
    }

    pub(super) fn run(&mut self, job: Job, reader: &dyn Reader, writer: &mut dyn Writer) -> Result<()> {
        let ready = match self.ready.take().filter(|ready| ready.pixel_type == job.input) {
            Some(ready) => ready,
            None => Ready { pixel_type: job.input, station: self.station(job.input)?, plan: None, taken: 0 },
        };
        let Ready { station, plan: last, taken, .. } = self.ready.insert(ready);
        let may_be_direct = station.holds(reader, writer)?;
        let plan = match last.take().filter(|(plan, held)| (*plan.job(), *held) == (job, may_be_direct)) {
            Some((plan, _)) => plan,
            None => {
                let scratch_bytes = &|block: &_| station.scratch_bytes(block);
                let planner = Planner { job, reach: self.resolved.reach(), may_be_direct, scratch_bytes };
                let plan =
                    planner.plan(self.options.memory_limit, taken.saturating_add(station.free_bytes()?))?;
                *taken = planner.memory(&plan).max(*taken);
                plan
            }
        };
        station.run(&plan, reader, writer)?;
        *last = Some((plan, may_be_direct));
        Ok(())
    }

    fn station(&self, pixel_type: PixelType) -> Result<Box<dyn Station>> {
        Ok(match self.engine.kernels().zip(self.stream()) {
            Some((kernels, stream)) => {
                Box::new(GpuStation::new(kernels, stream, &self.resolved, pixel_type)?)
            }
            None => Box::new(CpuStation::new(&self.resolved, pixel_type)),
        })
    }
}

impl fmt::Debug for Filterer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Filterer").field("filter", &self.filter).finish_non_exhaustive()
    }
}
