//! Images of five axes, wherever they are: what they are read from and written to, and what is known of them.

mod buffer;
mod calibration;
mod channel_info;
mod converted;
mod copy;
mod crop;
mod date_time;
mod derived;
mod fact;
mod frames;
mod lut;
mod metadata;
mod orientation;
mod plane_table;
mod sink;
mod slices_as_time;
mod source;
mod view;

pub use buffer::Buffer;
pub use calibration::{Calibration, ValueScale};
pub use channel_info::{ChannelInfo, DisplayMode};
pub use converted::Converted;
pub use copy::copy;
pub use crop::Crop;
pub use date_time::DateTime;
pub use fact::Fact;
pub use frames::Frames;
pub use lut::Lut;
pub use metadata::{ColorModel, Metadata};
pub use orientation::Orientation;
pub use plane_table::{PlaneInfo, PlaneTable, StagePosition};
pub use sink::Sink;
pub use slices_as_time::SlicesAsTime;
pub use source::Source;
pub use view::{Rank, View, ViewMut};
