//! Cutting stacks into pieces that fit in memory: slabs of planes where those fit, else bands of rows or tiles.

use std::iter::successors;

use imagekit_core::engine::{Block, Slab};
use imagekit_core::executor::SLOTS;
use imagekit_core::{MAX_PIXELS, Size, volume};

use crate::{Cuboid, Error, Region, Result, SampleType, Shape};

/// The default bound on buffers and scratch.
const MEMORY: usize = 256 << 20;
/// The default bound where the host needs no buffers for slabs.
const DIRECT_MEMORY: usize = 1 << 30;
/// The default bound doubles up to this while halos have the stack read over [`MOST_READS`] times.
const MOST_MEMORY: usize = 4 << 30;
const MOST_READS: f64 = 4.0;
/// The bound that an error suggests makes the job cost at most this many times what it does with ample memory.
const FAIR_SLOWDOWN: f64 = 4.0;

/// What it costs to start a piece, and to seek to a run of rows in a file, as the bytes moved in that time.
const PIECE_COST: f64 = 8e6;
const SEEK_COST: f64 = 64e3;

/// The same for a piece that is relayed, and for a byte of its halo, which is only copied and filtered on the device.
const RELAYED_PIECE_COST: f64 = 1e6;
const RELAYED_HALO_COST: f64 = 0.1;
/// A relay keeps one more slab, as the next takes its halo from there.
const RELAYED_SLOTS: usize = SLOTS + 1;
/// A smaller stack is not worth waking threads for, if it fits in one piece.
const LEAST_RELAYED_BYTES: usize = 4 << 20;

/// All that the choice of pieces depends on, besides the filter and the free memory.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Job {
    pub shape: Shape,
    pub input: SampleType,
    pub output: SampleType,
    /// For a source that decodes whole rows: how many it does together.
    pub decoded_rows: Option<usize>,
    /// The sink holds rows until they are whole.
    pub gathers_rows: bool,
    /// Both ends are tightly packed in the engine's memory.
    pub may_be_direct: bool,
    /// The engine has a relay, and at both ends each run of stacks of this shape is packed in the host's memory.
    pub may_relay: Option<Shape>,
    pub limit: Option<usize>,
}

/// Voxels of one time point and channel to compute, and the voxels that this takes.
pub(super) struct Piece {
    t: usize,
    c: usize,
    pub core: Cuboid,
    /// The core and as much of its halo as lies in the stack.
    pub input: Cuboid,
}

impl Piece {
    pub fn region(&self, voxels: Cuboid) -> Region {
        Region::of(self.t, self.c, voxels)
    }

    /// What the engine is to do.
    pub fn block(&self) -> Block {
        let core = self.core.within(self.input);
        Block { size: self.input.size, rows: core.along(1), planes: core.along(2) }
    }

    /// Where the core lies in the engine's result, which is as wide as the input.
    pub fn core_in_result(&self) -> Cuboid {
        Cuboid { origin: [self.core.within(self.input).origin[0], 0, 0], ..self.core }
    }
}

/// How the stacks of a job are cut.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Plan {
    pub job: Job,
    reach: Size,
    /// The size of a piece's core, but for the last along each axis.
    core: Size,
    pub route: Route,
}

/// How pieces reach the engine, and their results the sink.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Route {
    /// They are whole planes, which the engine reads and writes where they lie.
    Direct,
    /// They are whole planes, or rows of a lone plane, which the engine's relay copies.
    Relayed,
    /// Threads read them into buffers, and write them from others.
    Buffered,
}

/// What a plan is chosen for.
pub(super) struct Planner<'a> {
    pub job: Job,
    pub reach: Size,
    pub scratch_bytes: &'a dyn Fn(&Block) -> usize,
}

impl Planner<'_> {
    /// The quickest plan within the user's limit or the default one, and within the `room` that there is.
    pub fn plan(&self, room: usize) -> Result<Plan> {
        let limit = self.job.limit;
        let bound = |default: usize| limit.unwrap_or(default).min(room);
        if self.job.may_be_direct
            && let Some(plan) = self.direct(bound(DIRECT_MEMORY))
        {
            return Ok(plan);
        }
        if let Some(plan) = self.relayed(bound(DIRECT_MEMORY)) {
            return Ok(plan);
        }
        let mut default = MEMORY;
        loop {
            let plan = self.buffered(bound(default));
            let may_grow = limit.is_none() && default < MOST_MEMORY.min(room);
            if !may_grow || plan.is_some_and(|plan| plan.reads() <= MOST_READS) {
                return plan.ok_or_else(|| self.too_little(bound(default)));
            }
            default = default.saturating_mul(2);
        }
    }

    fn too_little(&self, limit: usize) -> Error {
        let needed = self.memory(&self.with_core([1; 3], Route::Buffered));
        let cost = |limit| self.buffered(limit).map_or(f64::INFINITY, |plan| plan.cost());
        let fair = FAIR_SLOWDOWN * cost(MOST_MEMORY);
        let bounds = successors(Some(1_usize << 20), |bytes| bytes.checked_mul(2));
        let workable = bounds.filter(|&bytes| bytes >= needed).find(|&bytes| cost(bytes) <= fair);
        Error::MemoryLimit { needed, workable: workable.unwrap_or(needed), limit }
    }

    /// The bytes that a plan takes on the engine. A GPU's pinned buffers take no more on the host.
    pub fn memory(&self, plan: &Plan) -> usize {
        let [input, result] = plan.buffer_bytes();
        let gathered_rows = match self.job.gathers_rows {
            true if plan.counts()[0] > 1 => {
                volume([self.job.shape.size()[0], plan.core[1], plan.core[2]]) * self.job.output.bytes()
            }
            _ => 0,
        };
        let mut block = plan.largest_block();
        if plan.counts()[0] > 1 {
            // Pieces then differ in width, and odd widths take the most scratch, since their rows are padded.
            block.size[0] |= 1;
        }
        plan.slots() * (input + result) + gathered_rows + (self.scratch_bytes)(&block)
    }

    fn with_core(&self, core: Size, route: Route) -> Plan {
        Plan { job: self.job, reach: self.reach, core, route }
    }

    fn fits(&self, plan: &Plan, limit: usize) -> bool {
        volume(plan.largest_block().size) <= MAX_PIXELS && self.memory(plan) <= limit
    }

    /// The thickest slabs that fit, unless they would be mostly halo.
    fn direct(&self, limit: usize) -> Option<Plan> {
        let [width, height, depth] = self.job.shape.size();
        let mut plans = lengths(depth).map(|planes| self.with_core([width, height, planes], Route::Direct));
        plans.find(|plan| self.fits(plan, limit)).filter(|plan| plan.reads() <= MOST_READS)
    }

    /// The slabs that overlap best, unless they would be mostly halo or the job is small.
    fn relayed(&self, limit: usize) -> Option<Plan> {
        let size @ [width, height, depth] = self.job.shape.size();
        let is_small = self.job.may_relay?.bytes(self.job.input) < LEAST_RELAYED_BYTES;
        if is_small && self.fits(&self.with_core(size, Route::Buffered), limit) {
            return None;
        }
        let core = |length| if depth > 1 { [width, height, length] } else { [width, length, 1] };
        let plans = lengths(if depth > 1 { depth } else { height })
            .map(|length| self.with_core(core(length), Route::Relayed));
        plans
            .filter(|plan| plan.reads() <= MOST_READS && self.fits(plan, limit))
            .min_by(|a, b| a.relayed_cost().total_cmp(&b.relayed_cost()))
    }

    fn buffered(&self, limit: usize) -> Option<Plan> {
        let [widths, heights, depths] = self.job.shape.size().map(|side| Vec::from_iter(lengths(side)));
        let mut best: Option<(f64, Plan)> = None;
        for &width in &widths {
            for &height in &heights {
                for &depth in &depths {
                    let plan = self.with_core([width, height, depth], Route::Buffered);
                    let cost = plan.cost();
                    if best.is_none_or(|(least, _)| cost < least) && self.fits(&plan, limit) {
                        best = Some((cost, plan));
                    }
                }
            }
        }
        best.map(|(_, plan)| plan)
    }
}

/// Lengths that cut a side evenly, from all of it down to 1, each about a fifth below the last.
fn lengths(side: usize) -> impl Iterator<Item = usize> {
    successors(Some(side), move |&length| {
        (length > 1).then(|| side.div_ceil(side.div_ceil((length - length / 5).min(length - 1))))
    })
}

impl Plan {
    /// The pieces, with x changing fastest, then y, z and the stack.
    pub fn pieces(self) -> impl ExactSizeIterator<Item = Piece> + Send {
        self.pieces_of(self.job.shape)
    }

    /// The pieces of a packed run of stacks, for a relay.
    pub fn slabs(self, stacks: Shape) -> Vec<Slab> {
        let bytes = |region: Region, sample_type: SampleType| {
            let run = region.run_in(stacks).expect("a relayed piece is one run");
            run.start * sample_type.bytes()..run.end * sample_type.bytes()
        };
        let slabs = self.pieces_of(stacks).map(|piece| Slab {
            block: piece.block(),
            input: bytes(piece.region(piece.input), self.job.input),
            output: bytes(piece.region(piece.core), self.job.output),
        });
        slabs.collect()
    }

    fn pieces_of(self, stacks: Shape) -> impl ExactSizeIterator<Item = Piece> + Send {
        let size = stacks.size();
        stacks.tiled(Shape::of(self.core)).map(move |region| {
            let (core, reach) = (region.cuboid(), self.reach);
            let input = Cuboid::from_fn(|axis| {
                core.origin[axis].saturating_sub(reach[axis])
                    ..size[axis].min(core.along(axis).end + reach[axis])
            });
            Piece { t: region.t.start, c: region.c.start, core, input }
        })
    }

    /// How many buffers for inputs the plan needs, and as many for results.
    pub fn slots(&self) -> usize {
        match self.route {
            Route::Direct => 0,
            Route::Relayed => RELAYED_SLOTS.min(self.len()),
            Route::Buffered => SLOTS.min(self.len()),
        }
    }

    /// The size of a buffer for inputs, and of one for results.
    fn buffer_bytes(&self) -> [usize; 2] {
        let block = self.largest_block();
        [volume(block.size) * self.job.input.bytes(), volume(block.output_size()) * self.job.output.bytes()]
    }

    fn len(&self) -> usize {
        (self.job.shape.t * self.job.shape.c).saturating_mul(volume(self.counts()))
    }

    fn counts(&self) -> Size {
        [0, 1, 2].map(|axis| self.job.shape.size()[axis].div_ceil(self.core[axis]))
    }

    /// A block that no piece exceeds along any axis.
    pub fn largest_block(&self) -> Block {
        let counts = self.counts();
        let side = |axis: usize| self.core[axis] + (counts[axis] - 1).min(2) * self.reach[axis];
        let size = [0, 1, 2].map(|axis| side(axis).min(self.job.shape.size()[axis]));
        let core = |axis: usize| {
            // In the middle, it has the most within any distance of it.
            let start = (size[axis] - self.core[axis]) / 2;
            start..start + self.core[axis]
        };
        Block { size, rows: core(1), planes: core(2) }
    }

    /// About how many times each voxel is read.
    fn reads(&self) -> f64 {
        let counts = self.counts();
        let along = |axis: usize, per_cut: usize| {
            (1.0 + (counts[axis] - 1) as f64 * per_cut as f64 / self.job.shape.size()[axis] as f64)
                .min(counts[axis] as f64)
        };
        let halos = self.reach.map(|reach| 2 * reach);
        match self.job.decoded_rows {
            Some(rows) => counts[0] as f64 * along(1, halos[1] + rows - 1) * along(2, halos[2]),
            None => along(0, halos[0]) * along(1, halos[1]) * along(2, halos[2]),
        }
    }

    /// The time that the job takes, as the bytes that could be moved in it.
    fn cost(&self) -> f64 {
        let job = &self.job;
        let bytes = job.shape.bytes(job.input) as f64;
        let seeks = if job.decoded_rows.is_some() { self.largest_block().size[2] + self.core[2] } else { 0 };
        // Nothing overlaps the reading of the first piece, or the writing of the last.
        let ends = self.buffer_bytes().iter().sum::<usize>() as f64;
        // Short rows are slow to copy, and their halos are computed too.
        let short_rows = if self.counts()[0] > 1 { bytes } else { 0.0 };
        bytes * self.reads() + short_rows + self.len() as f64 * (PIECE_COST + seeks as f64 * SEEK_COST) + ends
    }

    /// Likewise through a relay.
    fn relayed_cost(&self) -> f64 {
        let halos = self.job.shape.bytes(self.job.input) as f64 * (self.reads() - 1.0);
        let ends = volume(self.core) * (self.job.input.bytes() + self.job.output.bytes());
        halos * RELAYED_HALO_COST + self.len() as f64 * RELAYED_PIECE_COST + ends as f64
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn planner(
        size: Size,
        reach: Size,
        decoded_rows: Option<usize>,
        may_be_direct: bool,
        limit: Option<usize>,
    ) -> Planner<'static> {
        let job = Job {
            shape: Shape::of(size),
            input: SampleType::U16,
            output: SampleType::U16,
            decoded_rows,
            gathers_rows: decoded_rows.is_some(),
            may_be_direct,
            may_relay: None,
            limit,
        };
        Planner { job, reach, scratch_bytes: &|block| 4 * volume(block.size) }
    }

    proptest! {
        #![proptest_config(test_support::seeded(256))]

        #[test]
        fn pieces_cover_the_stack_once_and_fit_the_limit(
            size in prop::array::uniform3(1..20_usize),
            reach in prop::array::uniform3(0..6_usize),
            decoded_rows in prop::option::of(1..20_usize),
            may_be_direct: bool,
            may_relay: bool,
            limit in 0..60_000_usize,
        ) {
            let planner = |limit| {
                let mut planner = planner(size, reach, decoded_rows, may_be_direct, Some(limit));
                planner.job.may_relay = may_relay.then_some(planner.job.shape);
                planner
            };
            let plan = match planner(limit).plan(usize::MAX) {
                Err(Error::MemoryLimit { needed, .. }) => {
                    prop_assert!(needed > limit);
                    planner(needed).plan(usize::MAX).unwrap()
                }
                plan => plan.inspect(|plan| assert!(planner(limit).memory(plan) <= limit)).unwrap(),
            };
            let mut visits = ndarray::Array5::<u8>::zeros(Shape::of(size).to_array());
            for piece in plan.pieces() {
                piece.region(piece.core).slice(visits.view_mut()).mapv_inplace(|visits| visits + 1);
                let bytes = plan.buffer_bytes();
                prop_assert!(2 * piece.input.voxels() <= bytes[0] && 2 * volume(piece.block().output_size()) <= bytes[1]);
            }
            prop_assert!(visits.iter().all(|&visits| visits == 1));
        }
    }

    #[test]
    fn a_huge_stack_is_cut_into_blocks_that_an_engine_takes() {
        for size in [[2048, 2048, 5000], [70_000, 70_000, 3], [1 << 33, 1, 1]] {
            let planner = planner(size, [2; 3], None, true, Some(usize::MAX));
            let plan = planner.plan(usize::MAX).unwrap();
            assert!(plan.pieces().all(|piece| piece.input.voxels() <= MAX_PIXELS));
            assert_eq!(plan.pieces().map(|piece| piece.core.voxels()).sum::<usize>(), volume(size));
        }
    }

    #[test]
    fn the_default_bound_grows_only_for_wide_halos() {
        let memory = |size, reach, room| {
            let planner = planner(size, [reach; 3], Some(1), false, None);
            let plan = planner.plan(room).unwrap();
            (planner.memory(&plan), plan.reads())
        };
        for size in [[2048, 2048, 750], [40_000, 40_000, 20]] {
            let (bytes, reads) = memory(size, 2, usize::MAX);
            assert!(bytes <= MEMORY && reads < 1.5, "{bytes} bytes, {reads} reads");
        }
        let (bytes, reads) = memory([2048, 2048, 750], 64, usize::MAX);
        assert!(
            (MEMORY..=MOST_MEMORY).contains(&bytes) && reads <= MOST_READS,
            "{bytes} bytes, {reads} reads"
        );
        assert!(memory([2048, 2048, 750], 64, MEMORY).0 <= MEMORY);
    }
}
