//! Files that users take for an image, but that are not read: known by name, to say what to give instead.

use std::path::Path;

use crate::{Error, ErrorKind};

/// The extensions of other microscopes' formats.
const FORMATS: [(&str, &str); 10] = [
    ("dcimg", "Hamamatsu's DCIMG"),
    ("ims", "Imaris's IMS"),
    ("mrxs", "3DHISTECH's MRXS"),
    ("oib", "Olympus's OIB"),
    ("oif", "Olympus's OIF"),
    ("oir", "Olympus's OIR"),
    ("sld", "SlideBook's SLD"),
    ("xlef", "Leica's XLEF"),
    ("xlif", "Leica's XLIF"),
    ("zvi", "Zeiss's ZVI"),
];

/// Why the file at `path` is not read, if its name tells.
pub(crate) fn refusal(path: &Path) -> Option<Error> {
    let name = path.file_name()?.to_string_lossy().to_lowercase();
    let message = match (name.as_str(), name.rsplit_once('.')?.1) {
        (".zattrs" | ".zgroup" | ".zarray" | "zarr.json", _) => {
            "it is only a part of a Zarr store; give the store's folder"
        }
        ("ndtiff.index", _) => "it is only the index of an NDTiff data set; give a TIFF file beside it",
        (_, "nd" | "htd") => {
            "MetaMorph's list of an experiment's files is not read; give the images by a quoted pattern, such as \
             \"run_w{ch}_s1_t{t}.tif\""
        }
        (_, extension) => {
            let (_, format) = FORMATS.iter().find(|(known, _)| *known == extension)?;
            return Some(Error::unsupported(path, format));
        }
    };
    Some(Error::new(path, ErrorKind::NotAnImage, message))
}
