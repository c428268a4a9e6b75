//! Finding the offsets that neighbours may have.
//!
//! A wave of tiles is read while the wave before is compared. A tile is held until its last pair is done; where that
//! would pass the bound on memory, each pair reads its own strips instead.

mod compare;
mod cuts;
mod groups;
mod waves;

use imagekit_core::executor::{self, BufferPool, Bytes, PooledBuffer, SLOTS, pipeline};
use imagekit_core::volume;
use rayon::prelude::*;

use self::compare::Comparer;
use self::cuts::{Cutter, Width};
pub(crate) use self::groups::measure_group;
use self::waves::{Load, Schedule};
use super::Tile;
use super::neighbours::Pair;
use crate::register::{self, Geometry, Matches, Parameters, Workers};
use crate::{Buffer, Crop, Cuboid, Engine, Region, Result, Shape, Source};

/// The default bounds on the engine's scratch memory and on the tiles that are held. Another bound is halved between them.
pub(super) const SCRATCH: usize = 1536 << 20;
const HELD: usize = 4 << 30;

/// Boxes of one tile, with their pixels.
type Held = Vec<(Cuboid, PooledBuffer<Bytes>)>;

/// The tiles of a scan as they are registered: one channel at one time point.
#[derive(Clone, Copy)]
pub(super) struct Registered<'a> {
    pub tiles: &'a [Tile],
    pub sources: &'a [&'a dyn Source],
    pub max_shift: Option<f64>,
    pub parameters: &'a Parameters,
}

/// Workers for [`measure`], who keep their plans and memory from one call to the next.
pub(super) fn workers(engine: &Engine) -> Result<Workers> {
    Workers::new(engine, &register::Options::new())
}

/// What each pair's overlap shows, as shifts between whole tiles. `progress` is told the fraction that is done.
pub(super) fn measure(
    workers: &mut Workers,
    scan: Registered<'_>,
    pairs: &[Pair],
    progress: &mut dyn FnMut(f64),
) -> Result<Vec<Matches>> {
    if let Some(matches) = groups::scatter(scan, pairs, progress)? {
        return Ok(matches);
    }
    let scratch = executor::memory_limit().map_or(SCRATCH, |limit| SCRATCH.min(limit / 2));
    let settings = &register::Options::new().memory_limit(scratch);
    let mut cutter = Cutter::new(
        scan.tiles,
        scan.max_shift.unwrap_or(f64::INFINITY),
        (scratch < SCRATCH).then_some(scratch),
    );
    workers.is_host_bound = scan.parameters.polishes;
    let mut matches = vec![Matches::default(); pairs.len()];
    let most_blocks = pairs.iter().map(|pair| cutter.blocks(pair)).fold(1, usize::max);
    for block in 0..most_blocks {
        cutter.block = block;
        // A match that is sure but imprecise may be bettered by a block with more content, and so may one that repeats.
        let is_done = |found: &Matches| found.sure().is_some_and(|sure| sure.covariance.in_plane() < 0.1);
        let is_open =
            |&(number, pair): &(usize, Pair)| block < cutter.blocks(&pair) && !is_done(&matches[number]);
        let (numbers, open): (Vec<_>, Vec<_>) = pairs.iter().copied().enumerate().filter(is_open).unzip();
        let progress = &mut |done: f64| progress((block as f64 + done) / most_blocks as f64);
        for (number, found) in
            numbers.into_iter().zip(measure_block(workers, settings, scan, &cutter, &open, progress)?)
        {
            matches[number].absorb(found);
        }
    }
    Ok(matches)
}

fn measure_block(
    workers: &mut Workers,
    settings: &register::Options,
    scan: Registered<'_>,
    cutter: &Cutter<'_>,
    pairs: &[Pair],
    progress: &mut dyn FnMut(f64),
) -> Result<Vec<Matches>> {
    let (sample_type, scratch) = (scan.sources[0].sample_type(), settings.memory_limit.unwrap_or(SCRATCH));
    let room = executor::memory_limit().map_or(HELD, |limit| limit / 2);
    let Schedule { loads, of_pairs, waves } = &Schedule::new(cutter, pairs, sample_type.bytes(), room);

    let pool = BufferPool::default();
    let read = |Load { tile, boxes }: &Load| -> Result<Held> {
        let read_box = |&part: &Cuboid| {
            executor::check_cancelled()?;
            let mut pixels = pool.bytes(part.voxels() * sample_type.bytes())?;
            scan.sources[*tile].read(&Region::of(0, 0, part), &mut pixels).map(|()| (part, pixels))
        };
        boxes.iter().map(read_box).collect()
    };
    let mut held: Vec<Held> = loads.iter().map(|_| Held::new()).collect();
    let (mut matches, mut done) = (vec![Matches::default(); pairs.len()], 0);
    pipeline(
        waves.iter(),
        (&mut <[Vec<(usize, Held)>; SLOTS]>::default(), &mut [(); SLOTS]),
        true,
        // Decoders use rayon too, and a thread that waits for one enters a bridge no second time.
        |wave, arrived| {
            wave.loads
                .clone()
                .par_bridge()
                .map(|load| Ok((load, read(&loads[load])?)))
                .collect::<Result<_>>()
                .map(|all| *arrived = all)
        },
        |wave, arrived, ()| {
            arrived.drain(..).for_each(|(load, pixels)| held[load] = pixels);
            let strip = |pair: usize, side: usize, part: Cuboid| {
                let holder = held[of_pairs[pair][side]].iter().find(|(whole, _)| whole.union(part) == *whole);
                let (whole, pixels) = holder.expect("every box that is cut was read");
                Crop(
                    Buffer { shape: Shape::of(whole.size), sample_type, bytes: &pixels[..] },
                    Region::of(0, 0, part.within(*whole)),
                )
            };
            let geometry = |width| {
                let sizes = wave.pairs.iter().flat_map(|&pair| cutter.cut(&pairs[pair], width).sizes());
                let largest = sizes.max_by_key(|&size| volume(size)).unwrap_or([1; 3]);
                Geometry::new(largest, largest, settings)
            };
            // Every worker may come to hold one pair of the widest strips.
            let mut sizing = geometry(Width::Widest)?;
            if sizing.bytes_per_pair(settings) * workers.engine().backend().batching().workers <= scratch {
                sizing = geometry(Width::Expected)?;
            }
            let comparer = Comparer { cutter, pairs, parameters: scan.parameters, strip: &strip };
            let found = workers.in_parts(wave.pairs.len(), &sizing, settings, &|worker, part| {
                comparer.compare(worker, &wave.pairs[part])
            })?;
            wave.pairs.iter().zip(found).for_each(|(&pair, found)| matches[pair] = found);
            wave.spent.iter().for_each(|&load| held[load].clear());
            done += wave.pairs.len();
            progress(done as f64 / pairs.len().max(1) as f64);
            Ok(())
        },
        |_, ()| Ok(()),
    )?;
    Ok(matches)
}
