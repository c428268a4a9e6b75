//! What all plans do alike: checking buffers, and joining the ordering of streams.

use std::any::{TypeId, type_name};

use bytemuck::Pod;
use cuda_driver::sys::driver::CUdeviceptr;
use cuda_driver::{Context, DeviceBuffer, DeviceSlice, DeviceSliceMut, ErrorKind, Resource, Stream};

use super::dimensions::Goal;
use super::handle::{Addresses, Direction, Handle};
use super::options::Options;
use crate::callback::{Attached, InputElement};
use crate::geometry::{Request, Transform};
use crate::kind::KindTag;
use crate::precision::PrecisionTag;
use crate::{Error, Refusal, Result, WorkArea};

/// A plan whose element types are known only to its caller, which must pass slices of them.
#[derive(Debug)]
pub(super) struct UntypedPlan {
    pub handle: Handle,
    pub transform: Transform,
    pub work_area: WorkArea,
    callbacks: Vec<Attached>,
    /// What the input holds, if a callback converts it.
    input_element: Option<InputElement>,
}

/// A slice that was found fit for a plan.
#[derive(Clone, Copy)]
struct Operand<'a> {
    address: CUdeviceptr,
    resource: Resource<'a>,
}

impl UntypedPlan {
    pub fn new(context: &Context, request: Request, options: &Options) -> Result<Self> {
        Self::describe(context, request, options, Goal::Make)
    }

    pub fn estimate_work_bytes(context: &Context, request: Request, options: &Options) -> Result<usize> {
        Ok(Self::describe(context, request, options, Goal::Measure)?.handle.work_bytes)
    }

    fn describe(context: &Context, request: Request, options: &Options, goal: Goal) -> Result<Self> {
        let refused = |refusal| Error::refused(format_args!("planning an {request}"), refusal);
        let transform = Transform::new(request).map_err(refused)?;
        let work_area = options.work_area.clone().unwrap_or_else(|| WorkArea::new(context));
        if work_area.context() != context {
            return Err(refused(Refusal::OtherContext { role: "work area" }));
        }
        let (major, minor) = context.limits().compute_capability;
        if request.precision == PrecisionTag::Bfloat16 && major < 8 {
            return Err(refused(Refusal::NoBfloat16 { major, minor }));
        }
        let input_element = options.callbacks.input_element;
        if input_element.is_some() && (request.in_place || request.kind == KindTag::C2R) {
            return Err(refused(Refusal::ConvertedInputWritten));
        }
        let mut callbacks = options.callbacks.compile(context, &request)?;

        // SAFETY: the plan keeps the callbacks with the handle.
        let mut make =
            || unsafe { Handle::new(context, &transform, options.patient_jit, &mut callbacks, goal) };
        let handle = make().or_else(|error| {
            if error.code().is_none() {
                return Err(error);
            }
            // cuFFT cannot reach memory that the context's pool keeps, and has several codes for lacking it.
            let retried = if context.trim_memory().is_ok() { make() } else { Err(error) };
            retried.map_err(|error| root_cause(context, error))
        })?;
        Ok(Self { handle, transform, work_area, callbacks, input_element })
    }

    pub fn context(&self) -> &Context {
        self.handle.tracker.context()
    }

    pub fn in_place_len(&self) -> Result<usize> {
        self.transform.in_place_len().map_err(|refusal| self.refused(refusal))
    }

    /// Like [`out_of_place`](Self::out_of_place), for an input whose type the caller's own types do not vouch for.
    pub fn converting<E: Pod, O: Pod>(
        &mut self,
        stream: &Stream,
        input: DeviceSlice<'_, E>,
        output: DeviceSliceMut<'_, O>,
        direction: Direction,
    ) -> Result<()> {
        if self.input_element.is_none() {
            return Err(self.refused(Refusal::NotConverting { given: type_name::<E>() }));
        }
        self.out_of_place(stream, input, output, direction)
    }

    /// The caller of a C2R plan must hold `input` mutably.
    pub fn out_of_place<I: Pod, O: Pod>(
        &mut self,
        stream: &Stream,
        input: DeviceSlice<'_, I>,
        output: DeviceSliceMut<'_, O>,
        direction: Direction,
    ) -> Result<()> {
        let (input_len, output_len) = (self.transform.input.buffer_len(), self.transform.output.buffer_len());
        if let Some(element) = self.input_element.filter(|element| element.id != TypeId::of::<I>()) {
            return Err(
                self.refused(Refusal::OtherElement { given: type_name::<I>(), expected: element.name })
            );
        }
        let from = self.accept(input, "input", input_len, "input_len")?;
        let to = self.accept(output.as_slice(), "output", output_len, "output_len")?;
        // cuFFT takes equal addresses to mean in place, with other strides.
        if input.slice(..input_len)?.overlaps(output.slice(..output_len)?) {
            return Err(self.refused(Refusal::SharedMemory));
        }
        self.keep_from_callbacks(input.slice(..input_len)?, "input", self.writes_input())?;
        self.keep_from_callbacks(output.slice(..output_len)?, "output", true)?;
        self.queue(stream, from, to, direction)
    }

    /// Returns the part of `buffer` that the plan covers, as elements of the output.
    pub fn in_place<'a, I: Pod, O: Pod>(
        &mut self,
        stream: &Stream,
        buffer: DeviceSliceMut<'a, I>,
        direction: Direction,
    ) -> Result<DeviceSliceMut<'a, O>> {
        if self.input_element.is_some() {
            return Err(self.refused(Refusal::ConvertedInputWritten));
        }
        let len = self.in_place_len()?;
        let operand = self.accept(buffer.as_slice(), "buffer", len, "in_place_len")?;
        self.keep_from_callbacks(buffer.slice(..len)?, "buffer", true)?;
        self.queue(stream, operand, operand, direction)?;
        Ok(buffer.into_slice(..len)?.cast()?)
    }

    fn accept<'a, E: Pod>(
        &self,
        slice: DeviceSlice<'a, E>,
        role: &'static str,
        needed: usize,
        method: &'static str,
    ) -> Result<Operand<'a>> {
        let (address, len) = (slice.as_raw(), slice.len());
        let alignment = self.transform.request.precision.complex_size();
        let refusal = if slice.context() != self.context() {
            Refusal::OtherContext { role }
        } else if len < needed {
            Refusal::ShortBuffer { role, len, needed, method }
        } else if !address.is_multiple_of(alignment as CUdeviceptr) {
            Refusal::Misaligned { role, address, alignment }
        } else {
            return Ok(Operand { address, resource: slice.resource() });
        };
        Err(self.refused(refusal))
    }

    fn writes_input(&self) -> bool {
        self.transform.request.kind == KindTag::C2R
    }

    /// The borrow checker does not see the memory that callbacks hold.
    fn keep_from_callbacks<E: Pod>(
        &self,
        slice: DeviceSlice<'_, E>,
        role: &'static str,
        is_written: bool,
    ) -> Result<()> {
        let mut declared = self.callbacks.iter().flat_map(|callback| &callback.memory);
        if declared.any(|memory| (is_written || memory.is_written) && slice.overlaps(memory.bytes.as_slice()))
        {
            return Err(self.refused(Refusal::CallbackMemory { role }));
        }
        Ok(())
    }

    fn queue(
        &mut self,
        stream: &Stream,
        input: Operand,
        output: Operand,
        direction: Direction,
    ) -> Result<()> {
        if stream.context() != self.context() {
            return Err(self.refused(Refusal::OtherContext { role: "stream" }));
        }
        let request = &self.transform.request;
        let queued = self.work_area.lend(stream, self.handle.work_bytes, |memory| {
            let work_area = memory.map_or(0, DeviceBuffer::as_raw);
            let addresses = Addresses { input: input.address, output: output.address, work_area };
            // The plan counts as written, so its executions take turns, on whichever streams.
            let plan = self.handle.tracker.resource();
            let used = [input.resource, output.resource, plan, memory.map_or(plan, DeviceBuffer::resource)];
            let (mut reads, mut writes) = used.split_at(if self.writes_input() { 0 } else { 1 });
            let with_callbacks;
            if !self.callbacks.is_empty() {
                with_callbacks = [(reads, false), (writes, true)].map(|(own, is_written)| {
                    let declared = self.callbacks.iter().flat_map(|callback| &callback.memory);
                    let declared = declared.filter(|memory| memory.is_written == is_written);
                    declared
                        .map(|memory| memory.bytes.resource())
                        .chain(own.iter().copied())
                        .collect::<Vec<_>>()
                });
                (reads, writes) = (&with_callbacks[0], &with_callbacks[1]);
            }
            // SAFETY: `accept` and `lend` saw to size and alignment, `with_raw` makes the context current and
            // orders every other use of the memory, and the plan is borrowed mutably.
            stream.with_raw(reads, writes, |raw| unsafe {
                self.handle.execute(request, raw, addresses, direction)
            })?
        });
        queued.map_err(|error| root_cause(self.context(), error))
    }

    fn refused(&self, refusal: Refusal) -> Error {
        Error::refused(format_args!("running an {}", self.transform.request), refusal)
    }
}

/// cuFFT has no code for a lost context, so when it fails the driver is asked.
#[cold]
fn root_cause(context: &Context, error: Error) -> Error {
    match error.code().map(|_| context.synchronize()) {
        Some(Err(lost)) if lost.kind() == ErrorKind::ContextLost => lost.into(),
        _ => error,
    }
}
