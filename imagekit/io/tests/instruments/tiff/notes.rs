//! Notes and ROIs are kept as the info text, or named by the writer's warning.

use imagekit_io::{ImageWriter, WriteOptions};

use super::*;

/// The info text, and whether a conversion warns of ROIs and of annotations.
fn fate(bytes: &[u8]) -> (String, [bool; 2]) {
    let folder = tempdir().unwrap();
    let image = ImageFile::open(write(folder.path(), "in.tif", bytes)).unwrap();
    let writer =
        ImageWriter::create(folder.path().join("out.ome.tif"), image.metadata(), WriteOptions::new());
    let warnings = writer.unwrap().warnings().concat();
    (
        image.metadata().info.as_deref().unwrap_or("").into(),
        ["ROIs", "annotations"].map(|word| warnings.contains(word)),
    )
}

const QUIET: [bool; 2] = [false, false];
const ROIS: [bool; 2] = [true, false];
const ANNOTATIONS: [bool; 2] = [false, true];

#[test]
fn texts_of_a_plain_tiff() {
    let (shape, more) = (r#"{"shape": [2, 3]}"#, r#"{"shape": [2, 3], "mouse": 7}"#);
    let page = |text| Page::filled(0).described(text);
    for (pages, info, expected) in [
        (vec![page(shape), page(shape)], "", QUIET),
        (vec![page(more)], more, QUIET),
        (vec![page("fixed").described(shape)], "fixed", QUIET),
        (vec![page("fixed"), page("fixed")], "fixed", QUIET),
        (vec![page("before"), page("after")], "before", ANNOTATIONS),
        (vec![with_text(Page::filled(0), 315, "     ")], "", QUIET),
        (vec![with_text(Page::filled(0), 315, "A. Person")], "", ANNOTATIONS),
        (vec![with_text(Page::filled(0), 700, "<x:xmpmeta/>")], "", ANNOTATIONS),
    ] {
        assert_eq!(fate(&encode(&pages)), (info.into(), expected));
    }
}

#[test]
fn scanimages_rois_and_events() {
    let (none, one) =
        (r#"{"rois": {"_ArraySize_": [1, 0], "_ArrayData_": null}}"#, r#"{"rois": {"scanfields": {}}}"#);
    let several = format!(r#"[{none}, {{"rois": [{{"scanfields": []}}, {{"scanfields": []}}]}}]"#);
    for (line, photostim, integration, expected) in [
        ("auxTrigger0 = []\nI2CData = {}\nSI.hRoiManager.mroiEnable = false", "null", none, QUIET),
        ("SI.hRoiManager.mroiEnable = true", "null", none, ROIS),
        ("", "null", one, ROIS),
        ("", &several, none, ROIS),
        ("auxTrigger1 = [0.25 ]", "null", none, ANNOTATIONS),
        ("I2CData = {{12.8, [1,0]} }", "null", none, ANNOTATIONS),
    ] {
        let page =
            Page::filled(0).described(&format!("frameNumbers = 1\n{line}\nSI.hChannels.channelSave = 1\n"));
        let groups = format!(
            r#""imagingRoiGroup": {one}, "photostimRoiGroups": {photostim}, "integrationRoiGroup": {integration}"#
        );
        let page = with_text(page, 315, &format!(r#"{{"RoiGroups": {{{groups}}}}}"#));
        assert_eq!(fate(&encode(&[page])), (String::new(), expected), "{line} {groups}");
    }
}

#[test]
fn metamorphs_overlays_and_later_descriptions() {
    for (text, overlay, expected) in [("a\0a", 0, QUIET), ("a", 8, ROIS), ("a\0b", 0, ANNOTATIONS)] {
        let page = with_text(Page::filled(0).pixels(vec![0; 12]), 270, text).long(279, 6);
        let page = page.tag(33628, 4, 2, longs(&[3, 0, 32, overlay])).tag(33629, 5, 2, longs(&[1; 12]));
        assert_eq!(fate(&encode(&[page])).1, expected, "{text:?}");
    }
    let page = |text: &str, more: &str| {
        let description = format!(r#"<prop id="Description" type="string" value="{text}"/>"#);
        Page::filled(0).described(&format!("<MetaData>{description}<PlaneInfo>{more}</PlaneInfo></MetaData>"))
    };
    let camera = "Region: 3 x 2";
    for (second, expected) in [
        (page(camera, r#"<custom-prop id="Camera Region" type="string" value="all"/>"#), QUIET),
        (page(camera, "<Regions></Regions>"), ROIS),
        (page("drug added", ""), ANNOTATIONS),
    ] {
        assert_eq!(fate(&encode(&[page(camera, ""), second])), (camera.into(), expected));
    }
}

#[test]
fn micro_managers_comments() {
    for (comments, expected) in [
        (r#"{"Summary": ""}"#, QUIET),
        (r#"{"Summary": "kept"}"#, QUIET),
        (r#"{"Summary": "added later"}"#, ANNOTATIONS),
        (r#"{"Summary": "", "0_0_0_0": "blurred"}"#, ANNOTATIONS),
    ] {
        let header =
            longs(&[54_773_648, 0, 483_765_892, 0, 99_384_722, 32, 84_720_485, comments.len() as u32]);
        let page = Page::filled(0).described("kept").pixels([header, comments.into()].concat());
        assert_eq!(fate(&encode(&[page.long(279, 6)])).1, expected, "{comments}");
    }
}

fn segment(code: u8, content: &[u8]) -> Vec<u8> {
    [&[0xff, code], &(content.len() as u16 + 2).to_be_bytes(), content].concat()
}

/// Opening reads no pixels, so a frame and a scan's header are enough.
fn jpeg(before: &[u8], after: &[u8]) -> Vec<u8> {
    let (frame, scan) = (segment(0xc0, &[8, 0, 1, 0, 1, 1, 1, 0x11, 0]), segment(0xda, &[1, 1, 0, 0, 63, 0]));
    [b"\xff\xd8", before, &frame, &scan, b"\x12\xff\0\x34", after, b"\xff\xd9"].concat()
}

fn exif(page: Page) -> Vec<u8> {
    segment(0xe1, &[&b"Exif\0\0"[..], &encode(&[page])].concat())
}

#[test]
fn a_jpegs_resolution_is_its_pixel_size_unless_it_is_a_screens_or_a_cameras() {
    let jfif = |unit: u8, x: u16, y: u16| {
        segment(
            0xe0,
            &[&b"JFIF\0\x01\x02"[..], &[unit], &x.to_be_bytes(), &y.to_be_bytes(), &[0, 0]].concat(),
        )
    };
    // The directory with the exposure time lies where the pixels would.
    let exposed = [&[1, 0, 0x9a, 0x82, 5, 0][..], &longs(&[1, 26, 0, 1, 60])].concat();
    let camera = exif(Page::filled(0).pixels(exposed).long(34665, 8).resolution([300, 1], 2));
    let resolved = |fraction, unit| exif(Page::filled(0).resolution(fraction, unit));
    for (segments, expected) in [
        (vec![jfif(1, 2540, 1270)], Some([10.0, 20.0])),
        (vec![jfif(2, 20000, 20000)], Some([0.5; 2])),
        (vec![jfif(1, 72, 72), resolved([25400, 8], 2)], Some([8.0; 2])),
        (vec![jfif(2, 1562, 1562), resolved([3125, 2], 3)], Some([6.4; 2])),
        (vec![jfif(1, 2540, 2540), resolved([72, 1], 2)], Some([10.0; 2])),
        (vec![jfif(0, 300, 300)], None),
        (vec![jfif(1, 96, 96)], None),
        (vec![jfif(2, 28, 28)], None),
        (vec![jfif(1, 1, 1)], None),
        (vec![jfif(1, 0, 0), resolved([0, 0], 2)], None),
        (vec![jfif(1, 300, 300), camera], None),
    ] {
        let folder = tempdir().unwrap();
        let image = ImageFile::open(write(folder.path(), "in.jpg", &jpeg(&segments.concat(), &[]))).unwrap();
        let calibration = &image.metadata().calibration;
        let found =
            calibration.x.zip(calibration.y).map(|(x, y)| [x, y].map(|size| (size * 1e6).round() / 1e6));
        assert_eq!(found, expected, "{segments:?}");
    }
}

#[test]
fn a_jpegs_comments_and_other_notes() {
    // The directory with the user's comment lies where the pixels would.
    let commented = |text: &[u8; 4]| {
        let directory = [&[1, 0, 0x86, 0x92, 7, 0][..], &longs(&[12, 26, 0]), b"ASCII\0\0\0", text].concat();
        exif(Page::filled(0).pixels(directory).long(34665, 8))
    };
    for (before, after, info, expected) in [
        (vec![], vec![], "", QUIET),
        (segment(0xfe, "5 µm\0".as_bytes()), segment(0xfe, b"7 \xb5m"), "5 µm\n7 µm", QUIET),
        (segment(0xfe, b"\x01\0\x02"), vec![], "", ANNOTATIONS),
        (segment(0xe1, b"http://ns.adobe.com/xap/1.0/\0<x/>"), vec![], "", ANNOTATIONS),
        (exif(Page::filled(0).described("       ")), vec![], "", QUIET),
        (exif(Page::filled(0).described("liver")), vec![], "", ANNOTATIONS),
        (commented(b"    "), vec![], "", QUIET),
        (commented(b"lung"), vec![], "", ANNOTATIONS),
    ] {
        assert_eq!(fate(&jpeg(&before, &after)), (info.into(), expected), "{before:?}");
    }
}
