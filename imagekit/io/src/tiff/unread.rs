//! What a TIFF file holds that reading an image leaves behind. Whatever is not known to be kept counts.

use serde_json::Value;
use tiff_reader::Ifd;

use super::container::{Container, descriptions};
use super::imagej_blocks::Blocks;
use super::{imagej, ome, plain, stage, tags};
use crate::input_file::InputFile;
use crate::{Format, ImageFile, Result, SampleType};

/// The keys of ImageJ's description that are written again.
const IMAGEJ_KEYS: [&str; 31] = [
    "ImageJ",
    "images",
    "channels",
    "slices",
    "frames",
    "order",
    "hyperstack",
    "mode",
    "loop",
    "min",
    "max",
    "unit",
    "yunit",
    "zunit",
    "tunit",
    "spacing",
    "finterval",
    "cf",
    "c0",
    "c1",
    "vunit",
    "SCIFIO",
    "",
    imagej::ASSUMED_AXES,
    imagej::NAME,
    imagej::ACQUIRED,
    imagej::STAGE[0],
    imagej::STAGE[1],
    imagej::STAGE[2],
    imagej::STAGE_UNIT,
    imagej::MOSAIC,
];

/// The first such thing, if `image` is the only one that `file` describes.
pub fn unread(file: InputFile, image: &ImageFile) -> Result<Option<String>> {
    let file = Container::new(file)?;
    let ifds = file.tiff.ifds();
    let read = image.shape().plane_count() / usize::from(ifds[0].samples_per_pixel().max(1));
    let [is_sized, is_rgb] = [
        image.calibration().x.is_some(),
        image.metadata().color.is_rgb() && image.sample_type() == SampleType::U8,
    ];
    // Programs write a resolution of 1, or a screen's, where they know none.
    let is_usual = |size: f64| [1.0, 72.0, 96.0].contains(&(size.recip() as f32));
    if file.is_open_ended() {
        return Ok(Some("whatever follows the break in its chain of pages".into()));
    } else if !is_sized && !plain::pixel_size(&ifds[0]).into_iter().flatten().all(is_usual) {
        return Ok(Some("its resolution".into()));
    } else if ifds[0].samples_per_pixel() > 1 && !is_rgb && image.format() != Format::OmeTiff {
        return Ok(Some("what the samples of its pixels mean".into()));
    } else if ifds.len() > read {
        return Ok(Some(format!("{} of its {} pages", ifds.len() - read, ifds.len())));
    }
    for ifd in ifds {
        if let Some(found) = in_tags(&file, ifd, image)? {
            return Ok(Some(found));
        }
        for text in descriptions(ifd) {
            if let Some(found) = in_description(&file, text, image)? {
                return Ok(Some(found));
            }
        }
    }
    Ok(stage::header(&file)?.map(|_| "the header of the program that recorded it".into()))
}

fn in_description(file: &Container, text: &str, image: &ImageFile) -> Result<Option<String>> {
    // The planes of a truncated array follow its only page, and are not read if its description is ignored.
    let listed = file.tiff.ifd_count() * usize::from(file.tiff.ifds()[0].samples_per_pixel());
    let is_shape = |json: Value| {
        json.as_object().is_some_and(|keys| keys.keys().all(|key| plain::SHAPE_KEYS.contains(&&**key)))
            && (json["truncated"] != true || image.shape().plane_count() > listed)
    };
    Ok(match image.format() {
        _ if text.trim().is_empty() => None,
        // These say that a part of the description was dropped or not understood.
        _ if !image.warnings().is_empty() => Some("a part of its description".into()),
        Format::OmeTiff if ome::describes(text) => ome::unread(file, text)?,
        Format::ImageJTiff if imagej::describes(text) => {
            let mut keys = text.lines().map(|line| line.split('=').next().unwrap_or(line).trim());
            let is_unread = |key: &str| key == "spacing" && image.calibration().z.is_none();
            keys.find(|key| !IMAGEJ_KEYS.contains(key) || is_unread(key))
                .map(|key| format!("ImageJ's '{key:.40}'"))
        }
        _ if serde_json::from_str(text).is_ok_and(is_shape) => None,
        _ => Some("its description".into()),
    })
}

/// Reads the directory as it is stored, since `ifd` has only the tags that reading needs.
fn in_tags(file: &Container, ifd: &Ifd, image: &ImageFile) -> Result<Option<String>> {
    let (count_bytes, word) = if file.tiff.is_bigtiff() { (8, 8) } else { (2, 4) };
    let (fields, metadata, is_imagej) =
        (file.fields(), image.metadata(), image.format() == Format::ImageJTiff);
    // Other writers' palettes may have 16 bits to a colour, and differ from page to page.
    let has_tables = (is_imagej || image.format() == Format::OmeTiff)
        && metadata.channels.iter().any(|channel| channel.lut.is_some());
    let number = |bytes: &[u8]| fields.number(bytes);
    let bytes_at = |offset, len| {
        let mut bytes = vec![0; len];
        file.read_at(offset, &mut bytes).map(|()| bytes)
    };
    let count = number(&bytes_at(ifd.offset(), count_bytes)?) as usize;
    for entry in bytes_at(ifd.offset() + count_bytes as u64, count * (4 + 2 * word))?.chunks(4 + 2 * word) {
        let (count, value) = (number(&entry[4..4 + word]), &entry[4 + word..]);
        let found = match number(&entry[..2]) as u16 {
            // Black is zero, RGB and YCbCr.
            262 if matches!(ifd.photometric_interpretation(), Some(1 | 2 | 6)) => continue,
            262 | tags::COLOR_MAP if has_tables => continue,
            tags::ORIENTATION if number(&value[..2]) == u64::from(metadata.orientation.code()) => continue,
            tags::DATE_TIME if is_imagej && metadata.acquired.is_some() => continue,
            // The name of a program. ScanImage keeps pages of settings here.
            tags::SOFTWARE if count <= 100 => continue,
            // How the pixels are stored, the description, the resolution, and the page's number.
            254..=259
            | 266
            | tags::IMAGE_DESCRIPTION
            | 273
            | 277..=284
            | 296
            | 297
            | 317
            | 322..=325
            | 338
            | 339
            | 347
            | 529..=532
            | 50674 => continue,
            tags::IMAGEJ_BLOCK_LENGTHS => continue,
            tags::IMAGEJ_BLOCKS if is_imagej && has_kept_blocks(file, ifd, image) => continue,
            tags::IMAGEJ_BLOCKS => "ImageJ's overlays, properties or other notes".into(),
            262 | tags::COLOR_MAP => "its palette or colour model".into(),
            tags::ORIENTATION => "its orientation".into(),
            tags::DATE_TIME => "its date".into(),
            330 => "its pyramid".into(),
            code => format!("its TIFF tag {code}"),
        };
        return Ok(Some(found));
    }
    Ok(None)
}

fn has_kept_blocks(file: &Container, ifd: &Ifd, image: &ImageFile) -> bool {
    let shape = image.shape();
    let is_kept = |blocks: Blocks| {
        !(blocks.has_more || blocks.has_rois)
            && blocks.labels.len() <= shape.plane_count()
            && [0, shape.c].contains(&blocks.luts.len())
    };
    ifd.offset() == file.tiff.ifds()[0].offset() && Blocks::read(file).is_some_and(is_kept)
}
