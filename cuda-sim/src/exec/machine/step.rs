//! The inner loop: one path, step after step.

use std::array;
use std::sync::LazyLock;
use std::sync::atomic::{Ordering, fence};
use std::time::Instant;

use super::block::Context;
use super::memory::View;
use super::path::{Path, State};
use super::warp::Warp;
use super::{collective, coordinates, heap, printf};
use crate::exec::FaultKind;
use crate::exec::code::{Action, Source, Step};
use crate::exec::fault::{Mistake, Outcome};
use crate::exec::formula::Formula;
use crate::exec::row::{Pair, Registers, Row, first_lane, lanes, splat, vectorised};

/// How many times a path may loop before it gives way, and how many of those an [`Action::Poll`] counts as.
const PATIENCE: u32 = 1 << 14;
const POLL_COST: u32 = 1 << 9;

static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);

impl Warp {
    /// Runs `path` until it reaches the step `stop`, splits, waits or leaves its function. Lanes that go another
    /// way join `self.paths`. After a mistake, `path` is at the guilty step.
    pub fn advance(&mut self, context: &mut Context<'_>, path: &mut Path, stop: usize) -> Outcome {
        let program = context.grid.program;
        let Some(mask) = self.run_straight(context, path, stop)? else { return Ok(()) };
        let step = path.step(program);
        if mask != path.mask {
            self.paths.push(path.part(path.mask & !mask, path.next + 1));
            path.mask = mask;
        }
        match &step.action {
            &Action::Jump(target) => path.next = target,
            Action::Switch(targets) => {
                let indices = *self.registers(program, path.frame).row(step.inputs[0]);
                for lane in lanes(mask) {
                    let index = indices.0[lane];
                    let target = targets.get(index as usize).ok_or_else(|| {
                        Mistake::new(
                            FaultKind::BadJump,
                            lane,
                            format!("branch to target {index} of {}", targets.len()),
                        )
                    })?;
                    self.paths.push(path.part(1 << lane, *target));
                }
                path.mask = 0;
            }
            Action::Call(call) => self.call(program, path, call)?,
            Action::Return if path.frame.base != 0 => self.return_from(program, path),
            Action::Return | Action::Exit => self.alive &= !std::mem::take(&mut path.mask),
            Action::Barrier(_) => path.state = State::AtBarrier,
            Action::ClusterWait => path.state = State::AtClusterBarrier,
            Action::Collective(_) => {
                let members = *self.registers(program, path.frame).row(step.inputs[0]);
                if let Some(lane) = lanes(mask).find(|&lane| members.0[lane] >> lane & 1 == 0) {
                    let detail = format!("lane {lane} is not in its member mask {:#010x}", members.0[lane]);
                    return Err(Mistake::new(FaultKind::Deadlock, lane, detail));
                }
                path.state = State::Gathering;
            }
            _ => unreachable!("other steps leave the path whole"),
        }
        Ok(())
    }

    /// Runs the steps that keep `path` whole. Returns the lanes that take the first other one, if it comes to that.
    fn run_straight(
        &mut self,
        context: &mut Context<'_>,
        path: &mut Path,
        stop: usize,
    ) -> Outcome<Option<u32>> {
        let program = context.grid.program;
        let steps = &program.functions[path.frame.function].steps[..];
        let locals = path.frame.locals(program);
        let Self { index: warp, thread_index, alive, arrived, rows, stacks, loops, .. } = self;
        let mut registers = Registers { rows: &mut rows[path.frame.base..], constants: &program.constants };
        // Exited lanes may be overwritten, which spares the blending when all others are active.
        let exited = !*alive;
        let mut result = Pair::default();

        vectorised(
            #[inline(always)]
            || {
                while path.next < stop {
                    let step = &steps[path.next];
                    let mask = match step.guard {
                        None => path.mask,
                        Some((slot, false)) => path.mask & registers.row(slot).mask(),
                        Some((slot, true)) => path.mask & !registers.row(slot).mask(),
                    };
                    match &step.action {
                        _ if mask == 0 => {}
                        Action::Compute(Formula::Rows(function)) => {
                            let &[a, b, c] = &*step.inputs else { unreachable!("the decoder gives three") };
                            function(&mut result, registers.pair(a), registers.pair(b), registers.pair(c));
                            registers.write(step.outputs[0], &result, mask | exited);
                        }
                        Action::Compute(Formula::Lanes(function)) => {
                            each_lane(function, step, &mut registers, mask)
                        }
                        &Action::Read(source) => {
                            match source {
                                Source::ThreadIndex(axis) => result[0] = thread_index[axis],
                                Source::Lane => result[0] = Row(array::from_fn(|lane| lane as u32)),
                                _ => result = splat(context.uniform(source, *warp, mask, locals.start)),
                            }
                            registers.write(step.outputs[0], &result, mask | exited);
                        }
                        Action::Load(_) | Action::Store(_) | Action::Atomic(..) => {
                            let mut view =
                                View { memory: &mut context.memory, stacks, local_end: locals.end };
                            view.access(step, &mut registers, mask, exited)?;
                        }
                        Action::Fence => fence(Ordering::SeqCst),
                        Action::CountF64 => context.f64_instructions += 1,
                        Action::Poll => *loops = loops.saturating_add(POLL_COST),
                        Action::Image(image) => context.images.run(image, step, &mut registers, mask)?,
                        Action::Print | Action::FailAssert => {
                            let mut view =
                                View { memory: &mut context.memory, stacks, local_end: locals.end };
                            if matches!(step.action, Action::Print) {
                                printf::print(&mut view, step, &mut registers, mask)?;
                            } else {
                                let place = (context.block_index, &*thread_index);
                                printf::fail_assert(&mut view, step, &registers, mask, place)?;
                            }
                        }
                        Action::Allocate | Action::Free => {
                            heap::run(&mut context.memory, step, &mut registers, mask)?
                        }
                        Action::ClusterArrive => *arrived |= mask,
                        Action::ClusterWait if *arrived & mask == 0 => {}
                        Action::Trap => return Err(context.trap(first_lane(mask))),
                        &Action::Jump(target) if mask == path.mask => {
                            let is_loop = target <= std::mem::replace(&mut path.next, target);
                            *loops = loops.saturating_add(is_loop.into());
                            if is_loop && *loops > PATIENCE {
                                (path.state, *loops) = (State::Yielded, 0);
                                break;
                            }
                            continue;
                        }
                        &Action::Collective(kind) => {
                            let members = registers.row(step.inputs[0]);
                            if Row(members
                                .0
                                .map(|members| u32::from(members & !exited != mask).wrapping_neg()))
                            .mask()
                                & mask
                                != 0
                            {
                                return Ok(Some(mask));
                            }
                            collective::run_converged(kind, step, &mut registers, mask);
                        }
                        _ => return Ok(Some(mask)),
                    }
                    path.next += 1;
                }
                Ok(None)
            },
        )
    }
}

#[inline(never)]
fn each_lane(function: &dyn Fn([u64; 4]) -> u64, step: &Step, registers: &mut Registers<'_>, mask: u32) {
    for lane in lanes(mask) {
        registers.set(step.outputs[0], lane, function(registers.get_each(&step.inputs, lane)));
    }
}

impl Context<'_> {
    #[cold]
    fn trap(&self, lane: usize) -> Box<Mistake> {
        // That is how cooperative groups refuse a grid whose blocks may not all be running.
        let lacks_grid = self.grid.kernel.services.uses_grid && self.grid.launch.workspace.is_none();
        let detail = if lacks_grid {
            "trap (a grid can be synchronised only in a cooperative launch)"
        } else {
            "trap"
        };
        Mistake::new(FaultKind::Trap, lane, detail)
    }

    /// The value of a source that is the same in every lane.
    fn uniform(&self, source: Source, warp: usize, mask: u32, frame_start: usize) -> u64 {
        let (launch, kernel) = (self.grid.launch, self.grid.kernel);
        let cluster = self.grid.cluster;
        match source {
            Source::BlockSize(axis) => launch.block[axis].into(),
            Source::BlockIndex(axis) => self.block_index[axis].into(),
            Source::GridSize(axis) => launch.grid[axis].into(),
            Source::ClusterIndex(axis) => (self.block_index[axis] / cluster[axis]).into(),
            Source::ClusterCount(axis) => (launch.grid[axis] / cluster[axis]).into(),
            Source::IndexInCluster(axis) => {
                axis.map_or(self.rank, |axis| coordinates(self.rank, cluster)[axis].into())
            }
            Source::ClusterSize(axis) => axis.map_or(cluster.iter().product(), |axis| cluster[axis]).into(),
            Source::HasClusters => u32::from(launch.cluster.is_some()).wrapping_neg().into(),
            Source::Workspace { is_high } => {
                u64::from((launch.workspace.unwrap_or(0) >> (32 * u32::from(is_high))) as u32)
            }
            Source::Warp => warp as u64,
            Source::ActiveMask => mask.into(),
            Source::DynamicSharedSize => launch.dynamic_shared as u64,
            Source::TotalSharedSize => (kernel.dynamic_offset + launch.dynamic_shared) as u64,
            Source::Nanoseconds => EPOCH.elapsed().as_nanos() as u64,
            Source::Argument { offset, size } => self.memory.argument(offset, size),
            Source::Variable(index) => launch.variables[index],
            Source::Reference(index) => launch.references[index],
            Source::Shared(index) => kernel.shared_offsets[index].into(),
            Source::Frame(offset) => (frame_start + offset) as u64,
            Source::ThreadIndex(_) | Source::Lane => unreachable!("it differs between lanes"),
        }
    }
}
