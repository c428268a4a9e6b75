//! Cutting the bulk steps of a job into tasks for the executor's cluster.
//!
//! The job runs as ever, and all that it decides, it decides itself. Only where it has many frames, links or blocks to work on alike
//! does it [`scatter`] them. A task calls the same function on a few of them, so the result is that of one process.

mod recipe;
#[cfg(feature = "io")]
pub(crate) mod zarr;

use imagekit_core::chunks;
use imagekit_core::executor::{self, Task};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

#[cfg(feature = "io")]
pub(crate) use self::recipe::StoredImage;
pub use self::recipe::offer;
pub(crate) use self::recipe::{Packer, Recipe, answer};
use crate::Result;

/// So many tasks are handed over together. More would take memory here and in the scheduler, and keep no more workers busy.
const BATCH: usize = 4096;

/// The functions that tasks call.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Step {
    FramesAgainstKept,
    FramesInSequence,
    RigidFrames,
    Fields,
    Links,
    #[cfg(feature = "io")]
    ZarrBlock,
    #[cfg(feature = "io")]
    HalvedZarrBlock,
}

/// What the tasks of a batch share.
#[derive(Serialize, Deserialize)]
pub(crate) struct Shared {
    pub step: Step,
    pub settings: Vec<u8>,
    /// Masks, patterns and flat fields, which recipes name by their numbers.
    pub values: Vec<Vec<u8>>,
}

/// What is one task's own.
#[derive(Serialize, Deserialize)]
pub(crate) struct Order {
    pub sources: Vec<Recipe>,
    #[cfg(feature = "io")]
    pub images: Vec<StoredImage>,
    pub own: Vec<u8>,
}

pub(crate) fn encode(value: &impl Serialize) -> Result<Vec<u8>> {
    Ok(postcard::to_stdvec(value).map_err(std::io::Error::other)?)
}

pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    Ok(postcard::from_bytes(bytes).map_err(std::io::Error::other)?)
}

/// Runs a task for each of some `items`, and returns their results in order. `done` is told each item as it ends.
///
/// `pack` gives an item's sources and arguments. The answer is `None` if there is no cluster, or if `pack` gives that because no
/// other process can read a source. The caller then does the work.
pub(crate) fn scatter<I, T: Serialize, R: DeserializeOwned>(
    (step, settings): (Step, &impl Serialize),
    items: &[I],
    mut pack: impl FnMut(&I, &mut Packer) -> Result<Option<(Vec<Recipe>, T)>>,
    mut done: impl FnMut(&I),
) -> Result<Option<Vec<R>>> {
    let Some(cluster) = executor::cluster() else { return Ok(None) };
    let mut results = Vec::from_iter(items.iter().map(|_| None));
    for batch in chunks(0..items.len(), BATCH) {
        let (mut packer, mut tasks) = (Packer::default(), Vec::new());
        for item in &items[batch.clone()] {
            executor::check_cancelled()?;
            let Some((sources, own)) = pack(item, &mut packer)? else { return Ok(None) };
            let order = Order {
                sources,
                #[cfg(feature = "io")]
                images: std::mem::take(&mut packer.images),
                own: encode(&own)?,
            };
            tasks.push(Task { order: encode(&order)?, inputs: std::mem::take(&mut packer.inputs) });
        }
        let shared = Shared { step, settings: encode(settings)?, values: packer.values };
        cluster.run(encode(&shared)?, tasks, &mut |number, result| {
            results[batch.start + number] = Some(decode(result)?);
            done(&items[batch.start + number]);
            Ok(())
        })?;
    }
    let all = results.into_iter().collect::<Option<_>>();
    Ok(Some(all.ok_or_else(|| std::io::Error::other("the cluster left a task undone"))?))
}
