//! The pages whose Rust examples are doctests. They are here because no library may name a file outside its folder.
#![cfg(doctest)]

// Its example is a `standalone_crate`, since a merged doctest cannot include a file by a relative path.
#[doc = include_str!("../../../README.md")]
mod readme {}

#[doc = include_str!("../../../docs/compiling.md")]
mod compiling {}

#[doc = include_str!("../../../docs/drift.md")]
mod drift {}

#[doc = include_str!("../../../docs/fft.md")]
mod fft {}

#[doc = include_str!("../../../docs/files.md")]
mod files {}

#[doc = include_str!("../../../docs/filters.md")]
mod filters {}

#[doc = include_str!("../../../docs/graphs.md")]
mod graphs {}

#[doc = include_str!("../../../docs/image4d.md")]
mod image4d {}

#[doc = include_str!("../../../docs/imaging.md")]
mod imaging {}

#[doc = include_str!("../../../docs/jobs.md")]
mod jobs {}

#[doc = include_str!("../../../docs/launching.md")]
mod launching {}

#[doc = include_str!("../../../docs/models.md")]
mod models {}

#[doc = include_str!("../../../docs/memory.md")]
mod memory {}

#[doc = include_str!("../../../docs/motion.md")]
mod motion {}

#[doc = include_str!("../../../docs/pipelines.md")]
mod pipelines {}

#[doc = include_str!("../../../docs/porting-jcuda.md")]
mod porting_jcuda {}

#[doc = include_str!("../../../docs/rounds.md")]
mod rounds {}

#[doc = include_str!("../../../docs/safety.md")]
mod safety {}

#[doc = include_str!("../../../docs/sharing.md")]
mod sharing {}

#[doc = include_str!("../../../docs/stitching.md")]
mod stitching {}

#[doc = include_str!("../../../docs/streams.md")]
mod streams {}
