//! A chain as the steps that an engine takes on one block, and the buffers between them.
//!
//! Each step computes the block's rows and planes, and the margin around them that the later steps read. Where the
//! block ends short of the image's edge, a step's results near that end are wrong, but none of them reaches the core.

use std::ops::Range;

use imagekit_core::engine::{Block, BlockFilter, Store, Voxelwise};
use imagekit_core::{Size, volume};

use super::{Chain, Filter, Kind};
use crate::{Engine, Result, SampleType, Shape, Sink, Source};

pub(super) struct Steps {
    engine: Engine,
    steps: Vec<Step>,
    buffers: Vec<Box<dyn Store>>,
}

struct Step {
    filter: Box<dyn BlockFilter>,
    from: Operand,
    to: Operand,
    /// It changes what an earlier step has written.
    is_in_place: bool,
}

/// Voxels that a step reads or writes.
#[derive(Clone, Copy)]
struct Operand {
    place: Place,
    /// How far they reach beyond the block's rows and planes.
    margin: Size,
    sample_type: SampleType,
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Input,
    Buffer(usize),
    Output,
}

impl Steps {
    /// The steps of a chain that is in range, for a type that the engine filters.
    pub fn new(engine: &Engine, chain: &Chain, sample_type: SampleType) -> Result<Self> {
        let mut steps = Self { engine: engine.clone(), steps: Vec::new(), buffers: Vec::new() };
        let mut from = Operand { place: Place::Input, margin: [usize::MAX; 3], sample_type };
        let mut margin = chain.reach();
        for (index, &filter) in chain.filters().iter().enumerate() {
            margin = std::array::from_fn(|axis| margin[axis] - filter.reach()[axis]);
            let is_last = index + 1 == chain.filters().len();
            let place = if is_last { Place::Output } else { steps.buffer_beside(&[from])? };
            let to = Operand { place, margin, sample_type: filter.output_type(from.sample_type) };
            steps.add(filter, from, to)?;
            from = to;
        }
        Ok(steps)
    }

    fn add(&mut self, filter: Filter, from: Operand, to: Operand) -> Result<()> {
        let of_kind = |kind| Filter::new(kind, filter.radii()).neighbourhood(filter.footprint());
        match filter.kind() {
            Kind::Opening => self.add_pair([Kind::Minimum, Kind::Maximum].map(of_kind), from, to)?,
            Kind::Closing => self.add_pair([Kind::Maximum, Kind::Minimum].map(of_kind), from, to)?,
            Kind::TopHat => {
                self.add(of_kind(Kind::Opening), from, to)?;
                self.add_voxelwise(Voxelwise::Subtract, from, to);
            }
            Kind::DifferenceOfGaussians => {
                let mut real = from;
                if from.sample_type != to.sample_type {
                    real = to.widened(self.buffer_beside(&[from, to])?, filter.reach());
                    self.add_voxelwise(Voxelwise::ToReal, from, real);
                }
                let first = Operand { place: self.buffer_beside(&[real, to])?, ..to };
                self.add(of_kind(Kind::Gaussian), real, first)?;
                self.add(Filter::gaussian(filter.second_sigmas()), real, to)?;
                self.add_voxelwise(Voxelwise::Subtract, first, to);
            }
            Kind::Minimum | Kind::Maximum | Kind::Mean | Kind::Median | Kind::Variance | Kind::Gaussian => {
                let filter = self.engine.backend().filter(filter, from.sample_type)?;
                self.steps.push(Step { filter, from, to, is_in_place: false });
            }
        }
        Ok(())
    }

    fn add_pair(&mut self, [first, second]: [Filter; 2], from: Operand, to: Operand) -> Result<()> {
        let between = to.widened(self.buffer_beside(&[from, to])?, second.reach());
        self.add(first, from, between)?;
        self.add(second, between, to)
    }

    fn add_voxelwise(&mut self, operation: Voxelwise, from: Operand, to: Operand) {
        let filter = self.engine.backend().voxelwise(operation, from.sample_type);
        self.steps.push(Step { filter, from, to, is_in_place: operation == Voxelwise::Subtract });
    }

    /// The first buffer that holds none of these operands.
    fn buffer_beside(&mut self, held: &[Operand]) -> Result<Place> {
        let mut places = (0..self.buffers.len()).map(Place::Buffer);
        if let Some(free) = places.find(|&place| held.iter().all(|operand| operand.place != place)) {
            return Ok(free);
        }
        self.buffers.push(self.engine.backend().store()?);
        Ok(Place::Buffer(self.buffers.len() - 1))
    }

    /// The most that a buffer has to hold for a block.
    fn buffer_bytes(&self, index: usize, block: &Block) -> usize {
        let users = self.steps.iter().filter(|step| step.to.place == Place::Buffer(index));
        users
            .map(|step| volume(step.block(block).output_size()) * step.to.sample_type.bytes())
            .fold(0, usize::max)
    }

    /// Frees the buffers' memory.
    pub fn release(&mut self) -> Result<()> {
        self.buffers.iter_mut().try_for_each(|buffer| self.engine.backend().store().map(|new| *buffer = new))
    }

    /// Gives the buffers room for the largest block, so that they need not grow from one to the next.
    pub fn reserve(&mut self, block: &Block) -> Result<()> {
        (0..self.buffers.len()).try_for_each(|index| {
            let bytes = self.buffer_bytes(index, block);
            self.buffers[index].reshape(Shape::of([bytes, 1, 1]), SampleType::U8)
        })
    }
}

impl BlockFilter for Steps {
    fn scratch_bytes(&self, block: &Block) -> usize {
        let buffers = (0..self.buffers.len()).map(|index| self.buffer_bytes(index, block));
        self.steps.iter().map(|step| step.filter.scratch_bytes(&step.block(block))).chain(buffers).sum()
    }

    fn run(&mut self, block: &Block, input: &dyn Source, output: &mut dyn Sink) -> Result<()> {
        for step in &mut self.steps {
            let block = &step.block(block);
            let (mut from, mut to) = (input, &mut *output);
            for (index, buffer) in self.buffers.iter_mut().enumerate() {
                if step.from.place == Place::Buffer(index) {
                    from = &**buffer;
                } else if step.to.place == Place::Buffer(index) {
                    if !step.is_in_place {
                        buffer.reshape(Shape::of(block.output_size()), step.to.sample_type)?;
                    }
                    to = &mut **buffer;
                }
            }
            step.filter.run(block, from, to)?;
        }
        Ok(())
    }

    fn hand_over(&self) -> Result<()> {
        self.steps.last().map_or(Ok(()), |step| step.filter.hand_over())
    }
}

impl Step {
    /// What it does of the chain's block.
    fn block(&self, whole: &Block) -> Block {
        let [from, to] = [self.from, self.to].map(|operand| operand.rows_and_planes(whole));
        let [rows, planes] = [0, 1].map(|n| to[n].start - from[n].start..to[n].end - from[n].start);
        Block { size: [whole.size[0], from[0].len(), from[1].len()], rows, planes }
    }
}

impl Operand {
    /// What a filter of this reach reads to make it.
    fn widened(self, place: Place, reach: Size) -> Self {
        Self { place, margin: std::array::from_fn(|axis| self.margin[axis] + reach[axis]), ..self }
    }

    fn rows_and_planes(self, block: &Block) -> [Range<usize>; 2] {
        [(&block.rows, 1), (&block.planes, 2)].map(|(core, axis)| {
            let margin = self.margin[axis];
            core.start.saturating_sub(margin)..core.end.saturating_add(margin).min(block.size[axis])
        })
    }
}
