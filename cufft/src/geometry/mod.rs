//! Extents, and where their elements lie in a buffer. Nothing here touches the device.

mod footprint;
mod layout;
#[cfg(test)]
mod tests;
mod transform;

pub use footprint::{Footprint, MAX_LEN};
pub use layout::Layout;
pub(crate) use transform::{Request, Transform};
