use std::fmt;
use std::path::Path;

use crate::czi::Czi;
use crate::input_file::{InputFile, not_an_image};
use crate::series::{LoneImage, SeriesFile};
use crate::{Error, Result, jpeg, lif, mrc, nd2, png, unread};

/// How much of a file tells its format.
const SIGNATURE_BYTES: usize = 1024;

/// How an image is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// TIFF or BigTIFF in no other dialect.
    Tiff,
    /// TIFF with ImageJ's description.
    ImageJTiff,
    /// TIFF with OME-XML, or the companion file of such a set.
    OmeTiff,
    /// Zeiss's LSM.
    Lsm,
    /// ScanImage's TIFF.
    ScanImage,
    /// Micro-Manager's image stack, read by its own index.
    MicroManager,
    /// NDTiff, of Micro-Manager and Pycro-Manager.
    NdTiff,
    /// MetaMorph's STK.
    MetaMorph,
    /// MetaSeries, the TIFF of MetaMorph and MetaXpress.
    MetaSeries,
    /// PNG.
    Png,
    /// JPEG.
    Jpeg,
    /// Nikon's ND2.
    Nd2,
    /// Leica's LIF.
    Lif,
    /// DeltaVision.
    DeltaVision,
    /// MRC.
    Mrc,
    /// A folder of numbered files.
    Folder,
    /// The files that a pattern or a table names.
    Files,
    /// Zeiss CZI.
    Czi,
    /// OME-Zarr, which is a folder.
    OmeZarr,
}

impl Format {
    /// The format that a file of this name is written in, or expected to have.
    #[doc(hidden)]
    pub fn from_name(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy().to_lowercase();
        let (stem, extension) = name.rsplit_once('.')?;
        match extension {
            "tif" | "tiff" | "btf" | "tf8" if stem.ends_with(".ome") => Some(Self::OmeTiff),
            "tif" | "tiff" | "btf" | "tf8" => Some(Self::ImageJTiff),
            "zarr" => Some(Self::OmeZarr),
            "png" => Some(Self::Png),
            "jpg" | "jpeg" => Some(Self::Jpeg),
            _ => None,
        }
    }

    /// Whether this is the name of an image, perhaps in a format that is only read.
    #[doc(hidden)]
    pub fn names_image(path: &Path) -> bool {
        const READ_ONLY: [&str; 7] = ["czi", "dv", "lif", "lsm", "mrc", "nd2", "stk"];
        let extension = path.extension().unwrap_or_default();
        Self::from_name(path).is_some() || READ_ONLY.iter().any(|known| extension.eq_ignore_ascii_case(known))
    }

    /// The format by the file's first bytes. Every kind of TIFF is `Tiff`, and OME-XML alone is `OmeTiff`.
    pub(crate) fn from_content(file: &InputFile) -> Result<Self> {
        let start = &mut [0; SIGNATURE_BYTES][..file.length.min(SIGNATURE_BYTES as u64) as usize];
        file.read_header(0, start).map_err(|error| Error::reading(&file.path, error))?;
        match start {
            [] => Err(not_an_image(&file.path, "the file is empty")),
            [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..] => Ok(Self::Tiff),
            _ if start.starts_with(b"ZISRAWFILE") => Ok(Self::Czi),
            [0x89, b'P', b'N', b'G', ..] => Ok(Self::Png),
            [0xff, 0xd8, 0xff, ..] => Ok(Self::Jpeg),
            _ if nd2::recognises(start) => Ok(Self::Nd2),
            _ if lif::recognises(start) => Ok(Self::Lif),
            _ if crate::tiff::is_ome_xml(&String::from_utf8_lossy(start)) => Ok(Self::OmeTiff),
            _ => mrc::recognise(start, file.length).ok_or_else(|| {
                unread::refusal(&file.path)
                    .unwrap_or_else(|| not_an_image(&file.path, "not an image of a known format"))
            }),
        }
    }

    /// Parses the header of a file that [`from_content`](Self::from_content) gave this format, unless it is TIFF.
    pub(crate) fn parse(self, file: InputFile) -> Result<Box<dyn SeriesFile>> {
        Ok(match self {
            Self::Czi => Box::new(Czi::parse(file)?),
            Self::Png => Box::new(LoneImage(file.path, png::open)),
            Self::Jpeg => Box::new(LoneImage(file.path, jpeg::open)),
            Self::Nd2 => Box::new(nd2::Acquisition::parse(file)?),
            Self::Lif => Box::new(lif::Project::parse(file)?),
            Self::DeltaVision => Box::new(mrc::DeltaVision::parse(file)?),
            Self::Mrc => Box::new(mrc::Volume::parse(file)?),
            _ => return Err(Error::unsupported(&file.path, self)),
        })
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Tiff => "TIFF",
            Self::ImageJTiff => "ImageJ TIFF",
            Self::OmeTiff => "OME-TIFF",
            Self::Czi => "CZI",
            Self::OmeZarr => "OME-Zarr",
            Self::Lsm => "LSM",
            Self::ScanImage => "ScanImage TIFF",
            Self::MicroManager => "Micro-Manager TIFF",
            Self::NdTiff => "NDTiff",
            Self::MetaMorph => "MetaMorph STK",
            Self::MetaSeries => "MetaSeries TIFF",
            Self::Png => "PNG",
            Self::Jpeg => "JPEG",
            Self::Nd2 => "ND2",
            Self::Lif => "LIF",
            Self::DeltaVision => "DeltaVision",
            Self::Mrc => "MRC",
            Self::Folder => "folder",
            Self::Files => "files",
        })
    }
}
