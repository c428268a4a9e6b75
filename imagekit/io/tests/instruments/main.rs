//! The formats that microscopes write.

mod built;
mod compressed_tiff;
mod czi;
mod lif;
mod mrc;
mod nd2;
mod tiff;
mod unread;
mod zarr;
