//! Zeiss CZI.

mod builder;

use std::path::{Path, PathBuf};

use imagekit_core::{Region, Source};
use imagekit_io::{
    ColorModel, ErrorKind, Format, ImageFile, ReadOptions, Result, SampleType, Shape, staged_images,
};
use tempfile::TempDir;

use self::builder::*;
use crate::built::Built;

const CHANNELS: &str = r#"<Channels><Channel Name="DAPI"/><Channel Name="GFP"/></Channels>"#;

fn save(bytes: &[u8]) -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("scan.czi");
    std::fs::write(&path, bytes).unwrap();
    (folder, path)
}

fn read(image: &ImageFile, region: &Region) -> imagekit_core::Result<Vec<u8>> {
    let Region { t, z, c, y, x } = region;
    let mut bytes = vec![
        0;
        [t, z, c, y, x].iter().map(|axis| axis.len()).product::<usize>()
            * image.sample_type().bytes()
    ];
    image.read(region, &mut bytes).map(|()| bytes)
}

fn whole(image: &ImageFile) -> Region {
    let Shape { t, z, c, y, x } = image.shape();
    Region { t: 0..t, z: 0..z, c: 0..c, y: 0..y, x: 0..x }
}

/// The first pixel of each plane of an image of [`Subblock::flat`].
fn levels(image: &ImageFile) -> Vec<u8> {
    read(image, &whole(image)).unwrap().into_iter().step_by(6).collect()
}

fn open_series(path: &Path, series: usize) -> Result<ImageFile> {
    ImageFile::open_with(path, ReadOptions::new().series(series))
}

#[test]
fn planes_are_found_by_their_coordinates() {
    let plane = |n: i32| {
        Subblock::flat(n as u8).at(&[(b'C', n % 2), (b'Z', n / 2 % 3 - 1), (b'T', 4 + n / 6), (b'H', 2)])
    };
    let subblocks: Vec<_> = (0..12).map(|n| plane(n * 5 % 12)).collect();
    let (_folder, path) = save(&czi(&subblocks, &xml(CHANNELS), &[100.0, 102.5]));
    let image = ImageFile::open(path).unwrap();
    assert_eq!((image.format(), image.shape()), (Format::Czi, Shape { t: 2, z: 3, c: 2, y: 2, x: 3 }));
    assert_eq!(levels(&image), Vec::from_iter(0..12));
    let step = image.calibration();
    assert_eq!([step.x, step.y, step.z, step.t], [0.5, 0.5, 2.0, 2.5].map(Some));
    assert_eq!(image.metadata().channel_names, ["DAPI", "GFP"]);
    assert!(image.has_axes() && image.warnings().is_empty());
}

#[test]
fn drawings_events_and_other_attachments_are_noticed() {
    let open = |layers: &str, kind: &str, name: &str, count: usize| {
        let xml = xml("").replace("<Scaling>", &format!("<Layers><Layer>{layers}</Layer></Layers><Scaling>"));
        let xml = xml
            .replace("<Image>", "<Document><Title>liver</Title><Keywords>day 3</Keywords></Document><Image>");
        let mut bytes = czi(&[Subblock::flat(0)], &xml, &[1.0]);
        let entry = bytes.windows(6).rposition(|word| word == b"CZTIMS").unwrap();
        bytes[entry..][..88].copy_from_slice(&[padded(kind.into(), 8), padded(name.into(), 80)].concat());
        let attachment = bytes.windows(12).position(|word| word == b"ZISRAWATTACH").unwrap();
        bytes[attachment + 32 + 260] = count as u8;
        Built::new(&bytes).open(0).unwrap().metadata().clone()
    };
    for (kind, name, count, expected) in [
        ("CZTIMS", "TimeStamps", 1, false),
        ("JPG", "Thumbnail", 1, false),
        ("CZEVL", "EventList", 0, false),
        ("CZEVL", "EventList", 1, true),
        ("CZI", "Label", 0, true),
    ] {
        let found = open("<Elements/>", kind, name, count);
        assert_eq!((found.has_rois, found.has_annotations), (false, expected), "{name}");
    }
    let drawn = open("<Elements><Circle/></Elements>", "CZTIMS", "", 1);
    assert_eq!(
        (drawn.has_rois, drawn.name.as_deref(), drawn.info.as_deref()),
        (true, Some("liver"), Some("day 3"))
    );
}

#[test]
fn colours_wavelengths_and_times_are_read() {
    let channels = r#"<Channels><Channel><Color>#FF00FF5B</Color><EmissionWavelength>509</EmissionWavelength>
        <ExposureTime>75000000</ExposureTime></Channel></Channels>"#;
    let shown =
        "<DisplaySetting><Channels><Channel><High>0.2</High></Channel></Channels></DisplaySetting><Scaling>";
    let xml = xml(channels).replace("<Scaling>", shown);
    let bare = [0, 1].map(|t| Subblock::flat(0).at(&[(b'T', t)]));
    let mut tagged = bare.clone();
    for (subblock, time) in tagged.iter_mut().zip(["00:34:59.5Z", "01:35:01+01:00"]) {
        subblock.xml = format!(
            "<AcquisitionTime>2019-12-07T{time}</AcquisitionTime><FocusPosition>+007.5</FocusPosition>"
        );
    }
    for (subblocks, second, focus) in [(bare, 2.5, None), (tagged, 1.5, Some(7.5))] {
        let (_folder, path) = save(&czi(&subblocks, &xml, &[100.0, 102.5]));
        let image = ImageFile::open(path).unwrap();
        let (channel, plane) = (image.metadata().channel(0), image.metadata().planes.get(Default::default()));
        assert_eq!(
            (channel.color(), channel.emission, channel.range),
            (Some([0, 255, 91]), Some(509.0), Some([0.0, 51.0]))
        );
        assert_eq!(
            (crate::built::times(&image), plane.exposure, plane.position.z),
            (vec![0.0, second], Some(0.075), focus)
        );
    }
}

#[test]
fn the_interval_may_be_stated_or_listed() {
    let subblocks = [0, 1, 2].map(|t| Subblock::flat(0).at(&[(b'T', t)]));
    for positions in
        ["<Interval><Increment>1.5</Increment></Interval>", "<List><Offsets>0 1.4 3</Offsets></List>"]
    {
        let (_folder, path) =
            save(&czi(&subblocks, &xml(&format!("<T><Positions>{positions}</Positions></T>")), &[]));
        assert_eq!(ImageFile::open(path).unwrap().calibration().t, Some(1.5));
    }
}

#[test]
fn any_region_is_read_of_each_pixel_type_and_compression() {
    use SampleType::{F32, I32, U8, U16};
    let types = [
        (0, U8, 1),
        (1, U16, 1),
        (2, F32, 1),
        (3, U8, 3),
        (4, U16, 3),
        (8, F32, 3),
        (9, U8, 4),
        (12, I32, 1),
    ];
    // The wide one is fetched row by row, and the tall one in several bands.
    let sizes = types.map(|kind| (kind, 7, 5)).into_iter().chain([(types[2], 2100, 4), (types[5], 600, 40)]);
    for ((code, sample_type, samples), width, height) in sizes {
        let bytes = sample_type.bytes();
        let data: Vec<_> = (0..width * height * samples * bytes).map(|n| (n % 251) as u8).collect();
        let plain = Subblock::new(code, [width as i32, height as i32], data.clone());
        let headers: &[&[u8]] = match (width, sample_type) {
            (7, U16) => &[&[], &[1], &[3, 1, 0], &[3, 1, 1]],
            (7, _) => &[&[], &[1], &[3, 1, 0]],
            _ => &[],
        };
        for subblock in headers.iter().map(|header| plain.clone().zstd(header)).chain([plain.clone()]) {
            let (_folder, path) = save(&czi(&[subblock], "", &[]));
            let image = ImageFile::open(path).unwrap();
            assert_eq!((image.sample_type(), image.metadata().color.is_rgb()), (sample_type, samples > 1));
            for (y, x) in [(0..height, 0..width), (1..3, 0..width), (1..height, 2..5)] {
                let mut expected = Vec::<u8>::new();
                for sample in if samples == 1 { &[0] } else { &[2, 1, 0, 3][..samples] } {
                    for pixel in y.clone().flat_map(|y| x.clone().map(move |x| y * width + x)) {
                        expected.extend(&data[(pixel * samples + sample) * bytes..][..bytes]);
                    }
                }
                assert!(
                    read(&image, &Region { y, x, ..whole(&image) }).unwrap() == expected,
                    "pixel type {code}"
                );
            }
        }
    }
}

/// Streams of 19 × 17 pixels that imagecodecs encoded, with their pixel types and the CRC-32 of what it decodes, colour
/// after colour.
const JPEG_XR: [(&[u8], i32, u32); 7] = [
    (include_bytes!("../jpeg_xr/gray8.jxr"), 0, 0x734e8759),
    (include_bytes!("../jpeg_xr/gray16.jxr"), 1, 0x1256e5d7),
    (include_bytes!("../jpeg_xr/gray32f-lossy.jxr"), 2, 0x7d353b3c),
    (include_bytes!("../jpeg_xr/rgb24.jxr"), 3, 0x4bc2a3ab),
    (include_bytes!("../jpeg_xr/bgr24-lossy.jxr"), 3, 0xadbb0da5),
    (include_bytes!("../jpeg_xr/rgb48.jxr"), 4, 0x970b8543),
    (include_bytes!("../jpeg_xr/rgb48-lossy.jxr"), 4, 0xa04ac2b6),
];

fn jpeg_xr(pixel_type: i32, size: [i32; 2], data: &[u8]) -> Vec<u8> {
    czi(&[Subblock { compression: 4, ..Subblock::new(pixel_type, size, data) }], "", &[])
}

#[test]
fn jpeg_xr_gives_the_pixels_of_the_reference_decoder() {
    for (n, (stream, pixel_type, expected)) in JPEG_XR.into_iter().enumerate() {
        let image = Built::named(&format!("jpeg-xr-{n}.czi"), &jpeg_xr(pixel_type, [19, 17], stream));
        let (image, mut crc) = (image.open(0).unwrap(), flate2::Crc::new());
        let all = read(&image, &whole(&image)).unwrap();
        crc.update(&all);
        assert_eq!(crc.sum(), expected, "stream {n}");
        let c = image.shape().c;
        let corner = Region { c: c - 1..c, y: 16..17, x: 5..19, ..whole(&image) };
        assert!(all.ends_with(&read(&image, &corner).unwrap()));
    }
}

#[test]
fn a_subblock_that_is_only_marked_as_jpeg_xr_is_read_as_it_is() {
    let image = Built::new(&jpeg_xr(3, [2, 1], &[1, 2, 3, 4, 5, 6])).open(0).unwrap();
    assert_eq!(read(&image, &whole(&image)).unwrap(), [3, 6, 2, 5, 1, 4]);
}

#[test]
fn jpeg_xr_that_is_cut_or_does_not_fit_the_directory_is_damage() {
    let (stream, pixel_type, _) = JPEG_XR[1];
    let cuts = (1..stream.len() - 16).step_by(23).map(|length| (pixel_type, [19, 17], &stream[..length]));
    for (pixel_type, size, data) in cuts.chain([(pixel_type, [17, 19], stream), (GRAY8, [19, 17], stream)]) {
        let image = Built::new(&jpeg_xr(pixel_type, size, data)).open(0).unwrap();
        assert_eq!(image.read_stack(0, 0).unwrap_err().kind(), ErrorKind::Damaged, "{} bytes", data.len());
    }
}

#[test]
fn the_colours_of_several_channels_are_channels() {
    let subblocks =
        [0, 1].map(|c| Subblock::new(3, [1, 1], [3, 2, 1].map(|n| n + 3 * c)).at(&[(b'C', c.into())]));
    let (_folder, path) = save(&czi(&subblocks, &xml(CHANNELS), &[]));
    let image = ImageFile::open(path).unwrap();
    assert_eq!(read(&image, &whole(&image)).unwrap(), [1, 2, 3, 4, 5, 6]);
    assert_eq!(
        (image.metadata().color, &*image.metadata().channel_names[3]),
        (ColorModel::Channels, "GFP red")
    );
}

/// Two wells of two tiles, with a pyramid.
fn plate(xml: &str) -> Vec<u8> {
    let tile = |s: i32, m: i32| {
        let tile = Subblock::flat((10 * s + m) as u8).at(&[
            (b'S', s),
            (b'M', m),
            (b'X', 900 * s + 2 * m),
            (b'Y', -m),
        ]);
        let stage = format!(
            "<StageXPosition>+0{}.0</StageXPosition><StageYPosition>-07.5</StageYPosition>",
            100 * s - m
        );
        Subblock { xml: format!("<METADATA><Tags>{stage}</Tags></METADATA>"), ..tile }
    };
    let levels = [true, false].map(|is_marked| Subblock::flat(99).halved(is_marked));
    czi(&[&levels[..], &[tile(1, 1).zstd(&[1]), tile(0, 1), tile(1, 0), tile(0, 0)]].concat(), xml, &[])
}

fn wells(names: [&str; 2]) -> String {
    let scene = |n: usize| format!(r#"<Scene Index="{n}" Name="P1"><Shape Name="{}"/></Scene>"#, names[n]);
    xml(&format!("<S><Scenes>{}{}</Scenes></S>", scene(0), scene(1)))
}

#[test]
fn each_tile_is_a_series_with_a_position_and_a_scene() {
    let (_folder, path) = save(&plate(&wells(["B2", "B3"])));
    assert_eq!([0, 1, 2, 3].map(|series| levels(&open_series(&path, series).unwrap())[0]), [0, 1, 10, 11]);
    assert!(ImageFile::open(&path).unwrap().warnings()[0].contains("it holds 4 images"));
    assert_eq!(open_series(&path, 4).unwrap_err().kind(), ErrorKind::InvalidRequest);

    let last = |xml: &str| {
        let place = staged_images(&save(&plate(xml)).1).unwrap().swap_remove(3).place;
        (place.position.unwrap(), place.is_in_pixels, place.scene.unwrap())
    };
    // This stage counts x leftward, which does not turn the scene over.
    assert_eq!(last(&wells(["B2", "B3"])), ([101.0, -8.0, 0.0], false, "B3/P1".into()));
    assert_eq!(last(&wells(["", ""])).2, "P1-1");
    assert_eq!(last(""), ([2.0, -1.0, 0.0], true, "1".into()));
}

#[test]
fn tiles_without_a_mosaic_index_are_told_apart_by_their_corners() {
    let tile = |n: u8| Subblock::flat(n).at(&[(b'X', (n / 2 * 2).into()), (b'C', (n % 2).into())]);
    let (_folder, path) = save(&czi(&[3, 0, 2, 1].map(tile), "", &[]));
    assert_eq!([0, 1].map(|series| levels(&open_series(&path, series).unwrap())), [[0, 1], [2, 3]]);
}

#[test]
fn missing_planes_shifted_planes_and_malformed_xml_are_warned_of() {
    let subblocks = [Subblock::flat(1), Subblock::flat(3).at(&[(b'T', 2), (b'X', 1)])];
    let (_folder, path) = save(&czi(&subblocks, "<ImageDocument>", &[]));
    let image = ImageFile::open(path).unwrap();
    assert_eq!(levels(&image), [1, 0, 3]);
    for words in ["XML is malformed", "lacks 1 of its 3 planes", "different positions"] {
        assert!(image.warnings().concat().contains(words), "{:?}", image.warnings());
    }
}

#[test]
fn what_is_not_understood_is_refused_by_name() {
    let flat = || Subblock::flat(0);
    let mut deep = flat();
    deep.dimensions.push((b'Z', [0, 2, 2]));
    let cases = [
        (vec![Subblock { compression: 2, ..flat() }], "LZW compression"),
        (vec![Subblock { pixel_type: 10, ..flat() }], "complex samples"),
        (vec![flat(), flat().at(&[(b'H', 1)])], "phase dimension (H, of size 2)"),
        (vec![flat(), flat().at(&[(b'V', 1)])], "view dimension"),
        (vec![flat(), flat().at(&[(b'Q', 1)])], "dimension Q"),
        (vec![deep], "2 planes along Z"),
        (vec![flat().halved(false)], "another resolution"),
        (vec![flat(), Subblock::new(GRAY16, [3, 2], [0; 12]).at(&[(b'C', 1)])], "different pixel types"),
        (vec![flat(), Subblock::new(GRAY8, [2, 2], [0; 4]).at(&[(b'C', 1)])], "differ in size"),
        (vec![flat(), flat()], "the same plane"),
        (vec![flat(), flat().at(&[(b'T', 9999)])], "only 2 of its 10000 planes"),
        (vec![flat().at(&[(b'T', i32::MIN)]), flat().at(&[(b'T', i32::MAX)])], "beyond the limit"),
        (vec![Subblock::new(GRAY8, [9999, 9999], [0; 6])], "truncated"),
        (vec![], "no pixels"),
    ];
    for (subblocks, words) in cases {
        let error = ImageFile::open(save(&czi(&subblocks, "", &[])).1).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}

#[test]
fn pixels_of_another_length_than_stated_are_damage() {
    for length in [5, 7] {
        let plain = Subblock::new(GRAY8, [3, 2], vec![0; length]);
        for subblock in [plain.clone().zstd(&[]), plain] {
            let (_folder, path) = save(&czi(&[subblock, Subblock::flat(0).at(&[(b'Z', 1)])], "", &[]));
            assert_eq!(
                ImageFile::open(path).unwrap().read_stack(0, 0).unwrap_err().kind(),
                ErrorKind::Damaged
            );
        }
    }
}

#[test]
fn truncated_files_are_refused_and_mutated_ones_do_not_panic() {
    let frame = |t| Subblock::new(4, [2, 2], [7; 24]).at(&[(b'T', t)]);
    let movie = czi(&[frame(0), frame(1).zstd(&[3, 1, 1])], &xml(CHANNELS), &[0.0, 1.0]);
    let mut state = 1u64;
    let mut random = |below: usize| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) as usize % below
    };
    for (name, file) in [("plate.czi", plate(&wells(["B2", "B3"]))), ("movie.czi", movie)] {
        Built::named(name, &file);
        let (_folder, path) = save(&file);
        for length in (10..file.len()).rev().step_by(13) {
            std::fs::write(&path, &file[..length]).unwrap();
            assert_eq!(ImageFile::open(&path).unwrap_err().kind(), ErrorKind::Truncated, "{length} bytes");
        }
        // Most of a file is padding.
        let telling: Vec<_> = (0..file.len() - 4).filter(|&at| file[at] != 0).collect();
        for _ in 0..500 {
            let mut mutated = file.clone();
            for _ in 0..=random(3) {
                mutated[telling[random(telling.len())] + random(5)] =
                    [0, 1, 0x7f, 0x80, 0xff, random(256) as u8][random(6)];
            }
            std::fs::write(&path, mutated).unwrap();
            let count = staged_images(&path).map_or(0, |images| images.len());
            for image in (0..count).flat_map(|series| open_series(&path, series)) {
                let _ = read(
                    &image,
                    &Region { t: image.shape().t - 1..image.shape().t, z: 0..1, y: 0..1, ..whole(&image) },
                );
            }
        }
    }
}

/// The expected values are czifile's.
#[test]
#[ignore = "needs IMAGEKIT_DATA"]
fn a_real_scan_is_read_tile_by_tile() {
    let path = Path::new(&std::env::var_os("IMAGEKIT_DATA").unwrap()).join("instruments/czi/mosaic_test.czi");
    for (series, expected) in [0x6cb9343c, 0x59a56be5].into_iter().enumerate() {
        let (image, mut crc) = (open_series(&path, series).unwrap(), flate2::Crc::new());
        crc.update(&read(&image, &whole(&image)).unwrap());
        assert_eq!((image.shape(), crc.sum()), (Shape { t: 1, z: 1, c: 1, y: 624, x: 924 }, expected));
        assert_eq!(image.metadata().channel_names, ["EGFP"]);
    }
    let x: Vec<_> =
        staged_images(&path).unwrap().into_iter().map(|image| image.place.position.unwrap()[0]).collect();
    assert!((x[0] - 58989.111).abs() < 1e-3 && (x[1] - 59890.011).abs() < 1.0, "{x:?}");
}
