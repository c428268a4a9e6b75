//! Aligning later rounds of imaging to the first.
//!
//! 1. The round is placed by itself, as any scan is.
//! 2. The [`overview`]s of the two rounds give guesses of how the slide moved, and a few tiles try each.
//! 3. For each tile, the first round's [`slide`] is fused as that tile should see it, and [`blocks`] of the two are matched.
//! 4. The [`model`] makes a transform for each tile of the blocks' shifts, by [`fit`]s. Tiles whose transform has changed are
//!    matched again.

mod alignment;
mod blocks;
mod channel;
mod first_round;
mod fit;
mod matcher;
mod model;
mod overview;
mod slide;

pub use alignment::{AlignedTile, Alignment, Footing};
pub use first_round::FirstRound;
