use std::fmt;

use imagekit_core::Size;
use imagekit_core::engine::{BlockFilter, Copier, RelayJob, Store};
use imagekit_core::executor::{self, array_of_zeros, check_cancelled, pipeline, prefer_huge_pages};
use imagekit_core::ndarray::{Array, AsArray};

use super::plan::{Job, Plan, Planner, Route};
use super::steps::Steps;
use super::{Chain, Options};
use crate::{
    Crop, Engine, Error, Image, Output, Rank, Region, Result, Sample, SampleType, Shape, Sink, Source,
};

/// Applies a [filter](super::Filter) or a [`Chain`] of them to images of any size. It holds kernels and buffers, so keep it for repeated work.
///
/// An image that does not fit the [memory limit](Options::memory_limit) goes through in slabs with halos, with
/// the same result to the last bit. While one slab is computed, the next is read and the last written.
pub struct Filterer {
    engine: Engine,
    filter: Chain,
    options: Options,
    ready: Option<Ready>,
}

/// What is kept for the kind of image that was last filtered.
struct Ready {
    sample_type: SampleType,
    /// The image has no depth. Filtering along it would only cost time, and add a Gaussian's rounding.
    is_plane: bool,
    reach: Size,
    engine: Engine,
    filter: Steps,
    /// For inputs, and for results.
    copiers: [Box<dyn Copier>; 2],
    stores: [Vec<Box<dyn Store>>; 2],
    plan: Option<Plan>,
    /// The most memory that a plan has taken.
    taken: usize,
}

impl Filterer {
    /// A filterer that computes on `engine`.
    ///
    /// # Errors
    /// If a radius or a sigma is out of range.
    pub fn new(engine: &Engine, filter: impl Into<Chain>, options: Options) -> Result<Self> {
        let filter = filter.into();
        filter.check().map(|()| Self { engine: engine.clone(), filter, options, ready: None })
    }

    /// What it computes.
    pub fn filter(&self) -> &Chain {
        &self.filter
    }

    /// Filters an array, or a view with any strides, indexed `[y, x]` or `[z, y, x]`, into a new array.
    ///
    /// # Errors
    /// As [`apply_into`](Self::apply_into), which is the one to use where the result has [another type](Chain::output_type).
    pub fn apply<'a, P: Sample, D: Rank>(&mut self, image: impl AsArray<'a, P, D>) -> Result<Array<P, D>> {
        let image = image.into();
        let mut out = array_of_zeros(image.raw_dim())?;
        prefer_huge_pages(bytemuck::cast_slice(out.as_slice().unwrap_or_default()));
        self.apply_into(image, &mut out).map(|()| out)
    }

    /// Filters an image into an output of the same size, and of the [result's type](Chain::output_type).
    ///
    /// Each may be on the host or on a device. Work on an output in device memory is only queued, and whatever
    /// uses that memory next, on any stream, comes after it.
    ///
    /// # Errors
    /// As [`apply_to_file`](Self::apply_to_file).
    pub fn apply_into<'a, 'b, P: Sample, Q: Sample>(
        &mut self,
        image: impl Into<Image<'a, P>>,
        out: impl Into<Output<'b, Q>>,
    ) -> Result<()> {
        let (image, needed) = (image.into(), self.filter.output_type(P::SAMPLE_TYPE));
        let (size, found) = (image.source().size(), Q::SAMPLE_TYPE);
        let mut sink = out.into().into_sink(size)?;
        if found != needed {
            let what = format!("the {} of {}", self.filter, P::SAMPLE_TYPE.rust_name());
            return Err(Error::WrongType { what, method: "apply_into", found, needed });
        }
        Error::check_size("the output", sink.shape().size(), size)?;
        self.apply_to_file(image.source(), &mut *sink, |_| ())
    }

    /// Filters each channel and time point of a file or any other source, of any size, into a sink that is made for
    /// [`Chain::output_metadata`]. `progress` is told the fraction that is written, from 0 to 1, after each slab.
    ///
    /// # Errors
    /// If the image is empty, the sink has another shape or type, either fails, the memory limit is too low for the
    /// filter's size, or the GPU fails; and as [`Metadata::check_values`](crate::Metadata::check_values).
    pub fn apply_to_file(
        &mut self,
        input: &dyn Source,
        output: &mut dyn Sink,
        progress: impl FnMut(f64) + Send,
    ) -> Result<()> {
        input.metadata().check_values()?;
        self.run(input, output, &mut executor::progress(progress))
    }

    fn run(
        &mut self,
        source: &dyn Source,
        sink: &mut dyn Sink,
        progress: &mut (dyn FnMut(f64) + Send),
    ) -> Result<()> {
        let (shape, input) = (source.shape(), source.sample_type());
        sink.check_holds(shape, self.filter.output_type(input))?;
        if shape.samples() == 0 {
            return Err(Error::EmptyImage { size: shape.size() });
        }
        let ready = match self
            .ready
            .take()
            .filter(|ready| (ready.sample_type, ready.is_plane) == (input, shape.z == 1))
        {
            Some(ready) => self.ready.insert(ready),
            None => self.ready.insert(Ready::new(
                self.engine.for_filtering(input),
                &self.filter,
                input,
                shape.z == 1,
            )?),
        };
        let backend = ready.engine.backend();
        let job = Job {
            shape,
            input,
            output: sink.sample_type(),
            decoded_rows: Some(source.chunk_shape()).filter(|chunk| chunk.x > 1).map(|chunk| chunk.y),
            gathers_rows: sink.chunk_shape().x > 1,
            may_be_direct: shape.c == 1 && backend.holds(source)? && backend.holds_sink(sink)?,
            // A relay's threads work beside the caller's.
            may_relay: backend
                .relay()
                .filter(|_| rayon::current_num_threads() > 1)
                .and_then(|_| packed_stacks(source, sink)),
            limit: self.options.memory_limit.or_else(executor::memory_limit),
        };
        let plan = match ready.plan.filter(|plan| plan.job == job) {
            Some(plan) => plan,
            None => {
                let planner = Planner {
                    job,
                    reach: ready.reach,
                    scratch_bytes: &|block| ready.filter.scratch_bytes(block),
                };
                let plan = planner.plan(ready.taken.saturating_add(backend.free_memory()?))?;
                ready.taken = planner.memory(&plan).max(ready.taken);
                plan
            }
        };
        let mut done = 0;
        ready.run(plan, source, sink, &mut |voxels| {
            done += voxels;
            progress(done as f64 / shape.samples() as f64);
        })
    }
}

/// The shape of the runs in which both ends lie packed in the host's memory, stack by stack: all of it, or one stack.
fn packed_stacks(source: &dyn Source, sink: &mut dyn Sink) -> Option<Shape> {
    let shape = source.shape();
    // The planes of a stack are apart where they take turns with those of other channels.
    let whole = Some(shape).filter(|shape| shape.c == 1 || shape.z == 1);
    whole.into_iter().chain([Shape::of(shape.size())]).find(|&stacks| {
        shape.tiled(stacks).all(|run| source.packed(&run).is_some() && sink.packed(&run).is_some())
    })
}

impl Ready {
    fn new(engine: Engine, chain: &Chain, sample_type: SampleType, is_plane: bool) -> Result<Self> {
        let chain = &if is_plane { chain.clone().in_planes() } else { chain.clone() };
        let backend = engine.backend();
        let (filter, copiers) =
            (Steps::new(&engine, chain, sample_type)?, [backend.copier()?, backend.copier()?]);
        Ok(Self {
            sample_type,
            is_plane,
            reach: chain.reach(),
            engine,
            filter,
            copiers,
            stores: Default::default(),
            plan: None,
            taken: 0,
        })
    }

    fn run(
        &mut self,
        plan: Plan,
        source: &dyn Source,
        sink: &mut dyn Sink,
        advance: &mut (dyn FnMut(usize) + Send),
    ) -> Result<()> {
        let Self { engine, filter, copiers: [inward, outward], stores, plan: last, .. } = self;
        let (Job { input, output, .. }, is_new) = (plan.job, last.replace(plan) != Some(plan));
        if is_new {
            filter.release()?;
        }
        if plan.route == Route::Direct {
            filter.reserve(&plan.largest_block())?;
            return plan.pieces().try_for_each(|piece| {
                filter.run(
                    &piece.block(),
                    &Crop(source, piece.region(piece.input)),
                    &mut Crop(&mut *sink, piece.region(piece.core)),
                )?;
                check_cancelled().map(|()| advance(piece.core.voxels()))
            });
        } else if is_new || stores[1].len() < plan.slots() {
            *stores = Default::default();
            let block = plan.largest_block();
            for (stores, (size, sample_type)) in
                stores.iter_mut().zip([(block.size, input), (block.output_size(), output)])
            {
                for _ in 0..plan.slots() {
                    let mut store = engine.backend().store()?;
                    store.reshape(Shape::of(size), sample_type)?;
                    stores.push(store);
                }
            }
        }
        filter.reserve(&plan.largest_block())?;
        let ([inputs, results], whole) = (stores, plan.job.shape.whole());
        if let (Route::Relayed, Some(stacks), Some(relay)) =
            (plan.route, plan.job.may_relay, engine.backend().relay())
        {
            let slabs = plan.slabs(stacks);
            return plan.job.shape.tiled(stacks).try_for_each(|run| {
                relay.run(RelayJob {
                    image: source.packed(&run).expect("it was packed for the plan"),
                    output: sink.packed(&run).expect("it was packed for the plan"),
                    types: [input, output],
                    slabs: &slabs,
                    stores: [inputs, results],
                    filter,
                    host_bytes: plan.job.limit.unwrap_or(usize::MAX),
                    advance: &mut |bytes| advance(bytes / output.bytes()),
                })
            });
        }
        // Any other end may want threads of its own.
        let is_in_memory = source.packed(&whole).is_some() && sink.packed(&whole).is_some();
        pipeline(
            plan.pieces(),
            (inputs, results),
            !is_in_memory,
            |piece, store| {
                let shape = Shape::of(piece.input.size);
                store.reshape(shape, input)?;
                inward.copy(source, &piece.region(piece.input), store.as_mut(), &shape.whole())
            },
            |piece, store, result| {
                result.reshape(Shape::of(piece.block().output_size()), output)?;
                filter.run(&piece.block(), store.as_ref(), result.as_mut())?;
                filter.hand_over()
            },
            |piece, result| {
                let core = Region::of(0, 0, piece.core_in_result());
                outward
                    .copy(result.as_ref(), &core, sink, &piece.region(piece.core))
                    .map(|()| advance(piece.core.voxels()))
            },
        )
    }
}

impl fmt::Debug for Filterer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Filterer").field("filter", &self.filter).finish_non_exhaustive()
    }
}
