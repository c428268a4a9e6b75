//! The pages whose Rust examples are doctests. They are here because no library may name a file outside its folder.
#![cfg(doctest)]

#[doc = include_str!("../../../docs/compiling.md")]
mod compiling {}

#[doc = include_str!("../../../docs/drift.md")]
mod drift {}

#[doc = include_str!("../../../docs/filters.md")]
mod filters {}

#[doc = include_str!("../../../docs/image4d.md")]
mod image4d {}

#[doc = include_str!("../../../docs/imaging.md")]
mod imaging {}

#[doc = include_str!("../../../docs/launching.md")]
mod launching {}

#[doc = include_str!("../../../docs/porting-jcuda.md")]
mod porting_jcuda {}

#[doc = include_str!("../../../docs/stitching.md")]
mod stitching {}
