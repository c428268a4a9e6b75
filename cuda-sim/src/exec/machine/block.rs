//! A block's warps, and the barriers between them.

use std::mem::take;
use std::sync::atomic::Ordering::Relaxed;

use super::memory::Memory;
use super::path::State;
use super::warp::Warp;
use super::{Grid, coordinates};
use crate::exec::code::{Action, Barrier};
use crate::exec::fault::Mistake;
use crate::exec::image::Images;
use crate::exec::row::{LANES, first_lane, splat};
use crate::exec::{Fault, FaultKind};

const BARRIERS: usize = 16;

/// What a block's warps share.
pub struct Context<'a> {
    pub grid: &'a Grid<'a>,
    pub block_index: [u32; 3],
    /// The block's place in its cluster.
    pub rank: u64,
    pub memory: Memory<'a>,
    pub images: Images<'a>,
    /// Those of this turn, which the grid's count lacks yet.
    pub f64_instructions: u64,
}

/// The state of a block, used for one after another.
pub struct Block<'a> {
    context: Context<'a>,
    warps: Vec<Warp>,
    barriers: [Arrivals; BARRIERS],
}

#[derive(Clone, Copy, Default)]
struct Arrivals {
    warps: u32,
    /// How many warps complete it; 0 for all that are alive.
    expected: u32,
    /// A bit for each warp that waits there.
    waiting: u32,
    threads: u32,
    /// How many of the threads brought a true predicate.
    votes: u32,
}

impl<'a> Block<'a> {
    pub(super) fn new(grid: &'a Grid<'a>) -> Self {
        let threads = grid.launch.block.iter().product::<u32>() as usize;
        let (memory, images) = (Memory::new(grid), Images::new(grid.device));
        Self {
            context: Context { grid, block_index: [0; 3], rank: 0, memory, images, f64_instructions: 0 },
            warps: (0..threads.div_ceil(LANES)).map(|index| Warp::new(index, grid.launch.block)).collect(),
            barriers: Default::default(),
        }
    }

    /// Puts every thread at the start of the kernel, as the block of this rank in this cluster.
    pub fn start(&mut self, cluster: u64, rank: u64) {
        let grid = self.context.grid;
        let (outer, inner) = (coordinates(cluster, grid.clusters), coordinates(rank, grid.cluster));
        self.context.block_index = [0, 1, 2].map(|axis| outer[axis] * grid.cluster[axis] + inner[axis]);
        self.context.rank = rank;
        self.context.memory.spoil_shared();
        self.barriers = Default::default();
        self.warps.iter_mut().for_each(|warp| warp.start(grid.program, grid.kernel.function));
    }

    /// Runs until no warp can go on, or one has looped for long. Returns whether any has moved.
    pub fn take_turn(&mut self) -> Result<bool, Box<Fault>> {
        let (mut has_moved, mut has_yielded) = (false, false);
        while !has_yielded && self.warps.iter().any(Warp::is_ready) {
            has_moved = true;
            for warp in 0..self.warps.len() {
                if self.warps[warp].is_ready() {
                    if self.warps[warp].take_turn(&mut self.context)? {
                        has_yielded = true;
                    } else {
                        self.arrive(warp)?;
                    }
                    self.release();
                }
            }
        }
        self.context.grid.f64_instructions.fetch_add(take(&mut self.context.f64_instructions), Relaxed);
        Ok(has_moved)
    }

    pub fn memory(&mut self) -> &mut Memory<'a> {
        &mut self.context.memory
    }

    pub fn has_exited(&self) -> bool {
        self.warps.iter().all(|warp| warp.alive == 0)
    }

    /// Whether each thread has arrived at the cluster's barrier, or exited.
    pub fn has_arrived(&self) -> bool {
        self.warps.iter().all(|warp| warp.alive & !warp.arrived == 0)
    }

    pub fn open_cluster_barrier(&mut self) {
        for warp in &mut self.warps {
            warp.arrived = 0;
            let waiting = warp.paths.iter_mut().filter(|path| path.state == State::AtClusterBarrier);
            waiting.for_each(|path| path.state = State::Ready);
        }
    }

    /// Counts a warp in, if all its threads are at one barrier.
    fn arrive(&mut self, index: usize) -> Result<(), Box<Fault>> {
        let (program, warp) = (self.context.grid.program, &mut self.warps[index]);
        let (mut meeting, mut votes) = (None, 0);
        for at in 0..warp.paths.len() {
            let path = warp.paths[at];
            let (step, lane) = (path.step(program), first_lane(path.mask));
            let Action::Barrier(kind) = step.action else { return Ok(()) };
            let registers = warp.registers(program, path.frame);
            let [number, threads] = registers.get_each(&step.inputs, lane);
            votes += (registers.row(step.inputs[2]).mask() & path.mask).count_ones();
            if number >= BARRIERS as u64 || threads % LANES as u64 != 0 {
                let detail = format!(
                    "barrier {number} for {threads} threads (barriers are 0 to 15, and count whole warps)"
                );
                return Err(warp.fault(
                    &self.context,
                    &path,
                    *Mistake::new(FaultKind::Deadlock, lane, detail),
                ));
            }
            if meeting.replace((number, threads, kind)).is_some_and(|(other, ..)| other != number) {
                return Ok(());
            }
        }
        let Some((number, threads, kind)) = meeting else { return Ok(()) };
        let barrier = &mut self.barriers[number as usize];
        barrier.warps += 1;
        barrier.expected = threads as u32 / LANES as u32;
        barrier.threads += warp.alive.count_ones();
        barrier.votes += votes;
        if kind == Barrier::Arrive {
            warp.paths.iter_mut().for_each(|path| *path = path.part(path.mask, path.next + 1));
        } else {
            barrier.waiting |= 1 << index;
        }
        Ok(())
    }

    /// Opens every barrier that is complete.
    fn release(&mut self) {
        let program = self.context.grid.program;
        for barrier in self.barriers.iter_mut().filter(|barrier| barrier.warps != 0) {
            let alive = || self.warps.iter().filter(|warp| warp.alive != 0).count() as u32;
            if barrier.warps < if barrier.expected == 0 { alive() } else { barrier.expected } {
                continue;
            }
            let Arrivals { waiting, threads, votes, .. } = take(barrier);
            for warp in self.warps.iter_mut().filter(|warp| waiting >> warp.index & 1 != 0) {
                for at in 0..warp.paths.len() {
                    let path = warp.paths[at];
                    let step = path.step(program);
                    if let Some(&output) = step.outputs.first() {
                        let result = match step.action {
                            Action::Barrier(Barrier::All) => u32::from(votes == threads).wrapping_neg(),
                            Action::Barrier(Barrier::Any) => u32::from(votes != 0).wrapping_neg(),
                            _ => votes,
                        };
                        warp.registers(program, path.frame).write(output, &splat(result.into()), path.mask);
                    }
                    warp.paths[at] = path.part(path.mask, path.next + 1);
                }
            }
        }
    }

    pub fn check_all_exited(&self) -> Result<(), Box<Fault>> {
        let stuck = self.warps.iter().flat_map(|warp| warp.paths.iter().map(move |path| (warp, path)));
        // Lanes that wait within a warp are the cause of any wait at a barrier.
        let Some((warp, path)) = stuck.min_by_key(|(_, path)| path.state != State::Gathering) else {
            return Ok(());
        };
        let detail = match path.state {
            State::Gathering => "deadlock: a lane named in the member mask never arrives",
            _ => "deadlock: a thread that the barrier waits for never arrives",
        };
        Err(warp.fault(
            &self.context,
            path,
            *Mistake::new(FaultKind::Deadlock, first_lane(path.mask), detail),
        ))
    }
}
