//! OME-Zarr: NGFF 0.4 in Zarr 2 and NGFF 0.5 in Zarr 3. A store is a tree of folders, whose groups have attributes
//! in JSON and whose arrays have a file for each chunk, or for each shard of chunks.

mod array;
mod cache;
mod chunks;
mod codec;
mod collection;
mod inventory;
mod multiscale;
mod node;
mod reader;
mod shard;
mod writer;

pub(crate) use collection::Collection;
pub(crate) use inventory::files_beyond;
pub use node::is_zarr;
pub(crate) use writer::holds;
pub use writer::{ZarrDraft, ZarrVersion, ZarrWriter};
