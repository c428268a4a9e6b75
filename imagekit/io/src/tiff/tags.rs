//! The codes of the tags and values that `tiff_reader::constants` lacks.

pub const IMAGE_DESCRIPTION: u16 = 270;
pub const ORIENTATION: u16 = 274;
pub const X_RESOLUTION: u16 = 282;
pub const Y_RESOLUTION: u16 = 283;
pub const RESOLUTION_UNIT: u16 = 296;
pub const SOFTWARE: u16 = 305;
pub const DATE_TIME: u16 = 306;
pub const ARTIST: u16 = 315;
pub const COLOR_MAP: u16 = 320;
pub const YCBCR_COEFFICIENTS: u16 = 529;
/// SGI's, for a page that holds a volume.
pub const IMAGE_DEPTH: u16 = 32997;
/// Zeiss's, on the first page of an LSM file.
pub const LSM_INFO: u16 = 34412;
pub const IMAGEJ_BLOCK_LENGTHS: u16 = 50838;
pub const IMAGEJ_BLOCKS: u16 = 50839;

pub const UNIT_NONE: u16 = 1;
pub const UNIT_INCH: u16 = 2;
pub const UNIT_CENTIMETRE: u16 = 3;

pub const FORMAT_UNSIGNED: u16 = 1;
pub const FORMAT_SIGNED: u16 = 2;
pub const FORMAT_FLOAT: u16 = 3;
pub const FORMAT_UNDEFINED: u16 = 4;

pub const UNCOMPRESSED: u16 = 1;

pub const ASSOCIATED_ALPHA: u16 = 1;
pub const UNASSOCIATED_ALPHA: u16 = 2;

pub const PHOTOMETRIC_MIN_IS_WHITE: u16 = 0;
pub const PHOTOMETRIC_MIN_IS_BLACK: u16 = 1;
pub const PHOTOMETRIC_RGB: u16 = 2;
pub const PHOTOMETRIC_PALETTE: u16 = 3;
pub const PHOTOMETRIC_YCBCR: u16 = 6;

/// The bits of NewSubfileType that mark a thumbnail and a mask.
pub const SUBFILE_REDUCED_OR_MASK: u32 = 0b101;

/// What a second ImageDescription is renamed to by [`Tidied`](super::tidied::Tidied).
pub const SECOND_DESCRIPTION: u16 = 65270;
