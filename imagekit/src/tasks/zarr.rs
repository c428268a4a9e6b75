//! Writing OME-Zarr, by the workers if there are any.

use imagekit_core::executor;

use super::{Step, scatter};
use crate::io::ZarrWriter;
use crate::{Region, Result, Source, copy};

/// Writes all of a source, and finishes the store. `progress` is told the fraction that is written.
///
/// # Errors
/// If the source or the disk fails, or a worker cannot see the store's folder.
pub fn write_zarr(
    source: &dyn Source,
    mut writer: ZarrWriter,
    mut progress: impl FnMut(f64) + Send,
) -> Result<()> {
    if !by_workers(source, &writer, &mut progress)? {
        copy(source, &mut writer, progress)?;
    }
    Ok(writer.finish()?)
}

fn by_workers(
    source: &dyn Source,
    writer: &ZarrWriter,
    progress: &mut (dyn FnMut(f64) + Send),
) -> Result<bool> {
    if executor::cluster().is_none() {
        return Ok(false);
    }
    let (draft, blocks, mut progress) = (&writer.share()?, writer.blocks(), executor::progress(progress));
    let (count, mut done) = (blocks.iter().map(Vec::len).sum::<usize>(), 0_u32);
    let mut advance = |_: &Region| {
        done += 1;
        progress(f64::from(done) / count as f64);
    };
    let extremes = scatter(
        (Step::ZarrBlock, draft),
        &blocks[0],
        |block, packer| Ok(packer.region(source, block)?.map(|pixels| (vec![pixels], block.clone()))),
        &mut advance,
    )?;
    let Some(extremes) = extremes else { return Ok(false) };
    blocks[0].iter().zip(extremes).for_each(|(block, extremes)| writer.note(block, extremes));
    for (level, blocks) in blocks.iter().enumerate().skip(1) {
        let pack = |block: &Region, _: &mut _| Ok(Some((Vec::new(), (level, block.clone()))));
        scatter::<_, _, ()>((Step::HalvedZarrBlock, draft), blocks, pack, &mut advance)?;
    }
    Ok(true)
}
