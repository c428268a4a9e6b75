//! Running a launch: gangs of blocks on threads, warps within a block, and paths within a warp.

mod block;
mod call;
mod collective;
mod gang;
mod heap;
mod memory;
mod path;
mod printf;
mod step;
mod warp;

use std::num::NonZero;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use super::{Device, Fault, Kernel, Launch, Program};
use gang::Gang;

/// A launch stays on the calling thread for this long, since starting others costs more than most take.
const TIME_ALONE: Duration = Duration::from_micros(500);

static CORES: LazyLock<usize> = LazyLock::new(|| thread::available_parallelism().map_or(1, NonZero::get));

/// What all blocks of a launch share.
struct Grid<'a> {
    program: &'a Program,
    kernel: &'a Kernel,
    launch: &'a Launch<'a>,
    device: &'a dyn Device,
    /// The blocks in a cluster, and the clusters in the grid. Without clusters, each block is one.
    cluster: [u32; 3],
    clusters: [u32; 3],
    next_gang: AtomicU64,
    /// No gang from this one on need run: it is the count of gangs, or the lowest that has faulted.
    end: AtomicU64,
    fault: Mutex<Option<Box<Fault>>>,
    f64_instructions: AtomicU64,
}

impl Grid<'_> {
    fn clusters_in_gang(&self) -> u64 {
        if self.launch.workspace.is_some() { volume(self.clusters) } else { 1 }
    }

    /// Runs gangs, in order, until none is left or `should_pause`. Returns how many are left.
    fn work(&self, gang: &mut Gang<'_>, should_pause: &dyn Fn() -> bool) -> u64 {
        loop {
            let index = self.next_gang.fetch_add(1, Relaxed);
            if index >= self.end.load(Relaxed) {
                return 0;
            }
            if let Err(fault) = gang.run(index) {
                let mut first = self.fault.lock().unwrap_or_else(PoisonError::into_inner);
                if self.end.fetch_min(index, Relaxed) > index {
                    *first = Some(fault);
                }
            }
            if should_pause() {
                return self.end.load(Relaxed).saturating_sub(index + 1);
            }
        }
    }
}

pub(super) fn run(program: &Program, launch: &Launch<'_>, device: &dyn Device) -> Result<u64, Box<Fault>> {
    let cluster = launch.cluster.unwrap_or([1; 3]);
    let clusters = [0, 1, 2].map(|axis| launch.grid[axis] / cluster[axis]);
    let grid = Grid {
        program,
        kernel: &program.kernels[launch.kernel],
        launch,
        device,
        cluster,
        clusters,
        next_gang: AtomicU64::new(0),
        end: AtomicU64::new(if launch.workspace.is_some() { 1 } else { volume(clusters) }),
        fault: Mutex::new(None),
        f64_instructions: AtomicU64::new(0),
    };
    let (start, mut gang) = (Instant::now(), Gang::new(&grid));
    let left = grid.work(&mut gang, &|| start.elapsed() > TIME_ALONE);
    if left > 0 {
        thread::scope(|scope| {
            for _ in 1..left.min(*CORES as u64) {
                scope.spawn(|| grid.work(&mut Gang::new(&grid), &|| false));
            }
            grid.work(&mut gang, &|| false);
        });
    }
    let count = grid.f64_instructions.load(Relaxed);
    grid.fault.into_inner().unwrap_or_else(PoisonError::into_inner).map_or(Ok(count), Err)
}

fn volume(extent: [u32; 3]) -> u64 {
    extent.into_iter().map(u64::from).product()
}

/// The `index`th point of a box, with x varying fastest.
fn coordinates(index: u64, extent: [u32; 3]) -> [u32; 3] {
    let [width, height, _] = extent.map(u64::from);
    [index % width, index / width % height, index / width / height].map(|coordinate| coordinate as u32)
}
