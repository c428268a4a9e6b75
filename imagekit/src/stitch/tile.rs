use cuda_driver::Extent;
use serde::{Deserialize, Serialize};

use super::Position;
use imagekit_core::Size;

/// One tile of a [`Scan`](super::Scan).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tile {
    pub(super) name: String,
    pub(super) position: Position,
    pub(crate) size: Size,
}

impl Tile {
    /// What messages call it: its file, or else `tile N`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Where the layout or the stage puts it.
    pub fn position(&self) -> Position {
        self.position
    }

    /// Its size in pixels.
    pub fn extent(&self) -> Extent {
        self.size.into()
    }
}
