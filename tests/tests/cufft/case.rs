//! One shape and layout, run as each kind of plan and compared with the reference.
//!
//! Indices are worked out here, not asked of the plan. Every gap in a buffer, and a margin after it, holds
//! NaN: reading one spoils the result, and writing one is seen.

use std::any::type_name;

use bytemuck::{bytes_of, cast_slice};
use cufft::cuda_driver::{DeviceSliceMut, Stream};
use cufft::{C2C, C2R, Complex, Footprint, Kind, Layout, Plan, PlanBuilder, Precision, R2C};
use rustfft::FftDirection::{Forward, Inverse};
use rustfft::num_complex::Complex64;
use workspace_tests::open;

use crate::Result;
use crate::reference::{Element, assert_close, half_spectrum, noise, transform};

const MARGIN: usize = 64;

/// Gives the stride, row stride, plane stride and distance for a width, height, depth and batch.
pub type Steps = fn([usize; 4]) -> [usize; 4];

fn packed([width, height, depth, _]: [usize; 4]) -> [usize; 4] {
    [1, width, width * height, width * height * depth]
}

/// Where one side of a transform lies in its buffer.
struct Side {
    layout: Option<Layout>,
    steps: [usize; 4],
    indices: Vec<usize>,
}

impl Side {
    fn new(lengths: [usize; 4], given: Option<Steps>) -> Self {
        let steps = given.unwrap_or(packed)(lengths);
        let [stride, row, slice, distance] = steps;
        let layout = Layout::packed().stride(stride).row_stride(row).plane_stride(slice).distance(distance);
        Self { layout: given.map(|_| layout), ..Self::implied(lengths, steps) }
    }

    fn implied(lengths: [usize; 4], steps: [usize; 4]) -> Self {
        let indices = lengths.into_iter().zip(steps).fold(vec![0], |inner, (len, step)| {
            (0..len).flat_map(|outer| inner.iter().map(move |index| outer * step + index)).collect()
        });
        Self { layout: None, steps, indices }
    }

    fn len(&self) -> usize {
        self.indices.last().unwrap() + 1
    }

    fn scatter<E: Element>(&self, values: &[E], len: usize) -> Vec<E> {
        let mut buffer = vec![gap(); len + MARGIN];
        self.indices.iter().zip(values).for_each(|(&index, &value)| buffer[index] = value);
        buffer
    }

    fn gather<E: Element>(&self, buffer: &[E]) -> Vec<E> {
        self.indices.iter().map(|&index| buffer[index]).collect()
    }

    fn assert_gaps_kept<E: Element>(&self, mut buffer: Vec<E>, what: &str) {
        self.indices.iter().for_each(|&index| buffer[index] = gap());
        let written = buffer.iter().position(|value| bytes_of(value) != bytes_of(&gap::<E>()));
        assert_eq!(written, None, "{what}: a gap was written; the data ends at {}", self.len());
    }

    fn assert_is(&self, footprint: &Footprint, what: &str) {
        let steps =
            [footprint.stride(), footprint.row_stride(), footprint.plane_stride(), footprint.distance()];
        assert_eq!((steps, footprint.buffer_len()), (self.steps, self.len()), "{what}");
    }
}

fn gap<E: Element>() -> E {
    E::narrow(Complex::new(f64::NAN, f64::NAN))
}

/// A transform to check. A side without steps is left to the builder's default.
#[derive(Clone, Copy)]
pub struct Case {
    pub shape: [usize; 3],
    pub batch: usize,
    pub signal: Option<Steps>,
    pub spectrum: Option<Steps>,
}

impl Case {
    pub fn packed(shape: [usize; 3], batch: usize) -> Self {
        Self { shape, batch, signal: None, spectrum: None }
    }

    fn lengths(&self, width: usize) -> [usize; 4] {
        [width, self.shape[1], self.shape[2], self.batch]
    }

    fn noise<E: Element>(&self) -> Vec<E> {
        noise(self.shape.iter().product::<usize>() * self.batch, 1)
    }

    /// The signal's side and the spectrum's, for a real plan or a complex one.
    fn sides(&self, is_real: bool, in_place: bool) -> (Side, Side) {
        let width = self.shape[0];
        let spectrum = Side::new(self.lengths(if is_real { width / 2 + 1 } else { width }), self.spectrum);
        let [_, row, slice, distance] = spectrum.steps;
        let signal = match (in_place, is_real) {
            (true, true) => Side::implied(self.lengths(width), [1, 2 * row, 2 * slice, 2 * distance]),
            (true, false) => Side::implied(self.lengths(width), spectrum.steps),
            (false, _) => Side::new(self.lengths(width), self.signal),
        };
        (signal, spectrum)
    }

    pub fn c2c<T: Precision>(&self, in_place: bool) -> Result<()>
    where
        Complex<T>: Element,
    {
        let (signal, spectrum) = self.sides(false, in_place);
        let data = self.noise::<Complex<T>>();
        let mut run = Run::<T, C2C>::new(self, signal, spectrum, in_place)?;
        for direction in [Forward, Inverse] {
            let expected = transform(&data, self.shape, direction);
            run.check(&data, &expected, true, |plan, stream, input, output| match (direction, output) {
                (Forward, Some(output)) => plan.forward(stream, input, output),
                (Inverse, Some(output)) => plan.inverse(stream, input, output),
                (Forward, None) => plan.forward_in_place(stream, input),
                (Inverse, None) => plan.inverse_in_place(stream, input),
            })?;
        }
        Ok(())
    }

    pub fn r2c<T: Precision + Element>(&self, in_place: bool) -> Result<()>
    where
        Complex<T>: Element,
    {
        let (signal, spectrum) = self.sides(true, in_place);
        let data = self.noise::<T>();
        let mut run = Run::<T, R2C>::new(self, signal, spectrum, in_place)?;
        run.check(
            &data,
            &half_spectrum(&data, self.shape),
            true,
            |plan, stream, input, output| match output {
                Some(output) => plan.forward(stream, input, output),
                None => {
                    plan.forward_in_place(stream, input).map(|view| assert_eq!(view.len(), plan.output_len()))
                }
            },
        )
    }

    pub fn c2r<T: Precision + Element>(&self, in_place: bool) -> Result<()>
    where
        Complex<T>: Element,
    {
        let (signal, spectrum) = self.sides(true, in_place);
        let original = self.noise::<f64>();
        let data: Vec<_> = half_spectrum(&original, self.shape).into_iter().map(Element::narrow).collect();
        let count = self.shape.iter().product::<usize>() as f64;
        let expected: Vec<_> = original.iter().map(|value| value.widen() * count).collect();
        let mut run = Run::<T, C2R>::new(self, spectrum, signal, in_place)?;
        run.check(&data, &expected, false, |plan, stream, input, output| match output {
            Some(output) => plan.inverse(stream, input, output),
            None => {
                plan.inverse_in_place(stream, input).map(|view| assert_eq!(view.len(), 2 * plan.input_len()))
            }
        })
    }
}

/// A plan, and where its data is expected to lie.
struct Run<T, K> {
    plan: Plan<T, K>,
    stream: Stream,
    input: Side,
    output: Side,
    in_place: bool,
    what: String,
}

impl<T: Precision, K: Kind<Input<T>: Element, Output<T>: Element>> Run<T, K> {
    fn new(case: &Case, input: Side, output: Side, in_place: bool) -> Result<Self> {
        let (gpu, stream) = open()?;
        let mut builder = Plan::builder(case.shape).batch(case.batch);
        builder = input.layout.into_iter().fold(builder, PlanBuilder::input_layout);
        builder = output.layout.into_iter().fold(builder, PlanBuilder::output_layout);
        let plan = if in_place { builder.in_place() } else { builder }.build(&gpu)?;
        let what = format!("{plan:?} from {:?} to {:?}, in place: {in_place}", input.steps, output.steps);
        input.assert_is(plan.input(), &what);
        output.assert_is(plan.output(), &what);
        Ok(Self { plan, stream, input, output, in_place, what })
    }

    /// `queue` gets slices that are just long enough, and no output in place.
    fn check(
        &mut self,
        data: &[K::Input<T>],
        expected: &[Complex64],
        keeps_input: bool,
        queue: impl FnOnce(
            &mut Plan<T, K>,
            &Stream,
            DeviceSliceMut<K::Input<T>>,
            Option<DeviceSliceMut<K::Output<T>>>,
        ) -> Result<()>,
    ) -> Result<()> {
        let Self { plan, stream, input, output, what, .. } = self;
        let len = if self.in_place { plan.in_place_len()? } else { input.len() };
        let before = input.scatter(data, len);
        let mut source = stream.to_device(&before)?;
        let bytes = |values: &[K::Input<T>]| cast_slice::<_, u8>(values).to_vec();

        let result: Vec<K::Output<T>> = if self.in_place {
            queue(plan, stream, source.slice_mut(..len)?, None)?;
            let after = stream.to_vec(&source)?;
            assert!(bytes(&after[len..]) == bytes(&before[len..]), "{what}: wrote past the end");
            cast_slice(&after).to_vec()
        } else {
            let mut target = stream.full(output.len() + MARGIN, gap())?;
            queue(plan, stream, source.slice_mut(..len)?, Some(target.slice_mut(..output.len())?))?;
            let after = stream.to_vec(&source)?;
            assert!(!keeps_input || bytes(&after) == bytes(&before), "{what}: the input changed");
            input.assert_gaps_kept(after, &format!("{what}, input of {}", type_name::<K::Input<T>>()));
            let result = stream.to_vec(&target)?;
            output.assert_gaps_kept(result.clone(), what);
            result
        };
        assert_close(&output.gather(&result), expected, what);
        Ok(())
    }
}
