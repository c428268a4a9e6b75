//! Nikon's ND2, versions 2 and 3. Each stage position is a series.

mod acquisition;
mod chunks;
mod experiment;
mod frames;
mod notes;
mod picture;
mod variant;

pub(crate) use acquisition::{Acquisition, recognises};
