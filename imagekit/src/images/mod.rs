//! The images that operations take, wherever they are stored.

mod atlas;
mod batch;
mod cuboid;
mod device;
mod host;
mod image;
mod rank;
mod source;

pub use self::batch::Batch;
pub(crate) use self::cuboid::Cuboid;
pub(crate) use self::device::OnDevice;
pub(crate) use self::host::pack;
pub use self::image::Image;
pub use self::rank::Rank;
pub(crate) use self::rank::as_volume;
pub(crate) use self::source::Source;
