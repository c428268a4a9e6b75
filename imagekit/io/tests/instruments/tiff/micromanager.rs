use imagekit_io::{ErrorKind, Format, files_of};

use super::*;

const SUMMARY: &str = r#"{"MicroManagerVersion": "2.0", "Frames": 1, "PixelSize_um": 0.5, "z-step_um": 2,
    "Interval_ms": 1500, "ChNames": ["DAPI", "GFP"], "GridPixelOverlapX": 1, "GridPixelOverlapY": 1}"#;

/// A file with this header, then the summary, then all pixels. Also gives where each page's pixels lie.
fn with_header(header: &[u32], mut pages: Vec<Page>, values: &[u8]) -> (Vec<u8>, Vec<u32>) {
    let mut start = [longs(header), longs(&[2_355_492, SUMMARY.len() as u32]), SUMMARY.into()].concat();
    let mut offsets = Vec::new();
    for (page, &value) in pages.iter_mut().zip(values) {
        offsets.push(8 + start.len() as u32);
        *page = page.clone().pixels(Vec::new()).long(273, 8 + start.len() as u32);
        start.extend([value; 6]);
    }
    pages[0] = pages[0].clone().pixels(start);
    (encode(&pages), offsets)
}

/// Each page has a channel, slice, frame and position, and holds these as its four lowest bits.
fn image_stack(description: &str, planes: &[[u32; 4]]) -> Vec<u8> {
    let values = Vec::from_iter(planes.iter().map(|[c, z, t, p]| (c + 2 * z + 4 * t + 8 * p) as u8));
    let json = |at: &[u32; 4]| {
        format!(
            r#"{{"XPositionUm": {}, "YPositionUm": "5", "Exposure-ms":{}}}"#,
            100 * at[3],
            10 + 10 * at[0]
        )
    };
    let pages = stack(description, values.clone()).into_iter().zip(planes);
    let pages = pages.map(|(page, at)| with_text(page, 51123, &json(at))).collect();
    let mut bytes = with_header(&[54_773_648, 0, 483_765_892, 0, 99_384_722, 0], pages, &values).0;

    let (mut index, mut link) = (vec![3_453_623, planes.len() as u32], 4);
    for at in planes {
        let directory = u32::from_le_bytes(*bytes[link..].first_chunk().unwrap());
        index.extend(at.iter().chain([&directory]));
        link = directory as usize + 2 + 12 * usize::from(bytes[directory as usize]);
    }
    let end = longs(&[bytes.len() as u32]);
    bytes[12..16].copy_from_slice(&end);
    [bytes, longs(&index)].concat()
}

#[test]
fn a_stack_is_read_by_its_index_where_the_xml_fails() {
    let folder = tempdir().unwrap();
    let time_point = |t, p| [[0, 0, t, p], [0, 1, t, p], [1, 0, t, p], [1, 1, t, p]];
    let first = image_stack("ImageJ=1.51", &[time_point(0, 0), time_point(0, 1), time_point(1, 0)].concat());
    let first = write(folder.path(), "run_MMStack.ome.tif", &first);
    let second =
        write(folder.path(), "run_MMStack_1.ome.tif", &image_stack("<OME ><Ima", &time_point(1, 1)[..3]));

    let whole = series(&second, 0);
    assert_eq!((contents(&whole), whole.format()), (([2, 2, 2], (0..8).collect()), Format::MicroManager));
    assert_eq!((steps(&whole), whole.warnings()), ([0.5, 0.5, 2.0, 1.5], &[][..]));
    assert_eq!(whole.metadata().channel_names, ["DAPI", "GFP"]);
    let exposures = Vec::from_iter(whole.metadata().planes.iter().map(|plane| plane.exposure.unwrap()));
    assert_eq!((exposures, whole.metadata().position.y), ([0.01, 0.02].repeat(4), Some(5.0)));
    let aborted = series(&first, 1);
    assert_eq!(contents(&aborted), ([1, 2, 2], vec![8, 9, 10, 11]));
    assert_warns(&aborted, "its last time point has 3 of 4 planes");
    assert_eq!(positions(&second), [[0.0, 5.0, 0.0], [100.0, 5.0, 0.0]]);
    assert!(files_of([first.clone()]).contains(&second));
    survives_damage(&first, &first);
}

#[test]
fn files_that_only_the_index_ties_to_a_stack_belong_to_it() {
    let folder = tempdir().unwrap();
    let xml = r#"<OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06"><Image><Pixels DimensionOrder="XYZCT"
        Type="uint8" SizeX="3" SizeY="2" SizeZ="1" SizeC="1" SizeT="9"><TiffData PlaneCount="9"/></Pixels></Image></OME>"#;
    let first = write(folder.path(), "a.ome.tif", &image_stack(xml, &[[0, 0, 0, 0]]));
    let second = write(folder.path(), "b.ome.tif", &image_stack(xml, &[[0, 0, 1, 0]]));
    assert_eq!(contents(&series(&first, 0)), ([2, 1, 1], vec![0, 4]));
    assert!(files_of([first]).contains(&second));
}

/// Writes a file of an NDTiff set, and returns its part of the index.
fn ndtiff(folder: &Path, name: &str, pages: &[(&str, u8)]) -> Vec<u8> {
    let values = Vec::from_iter(pages.iter().map(|page| page.1));
    let (bytes, offsets) = with_header(&[483_729, 3, 0], vec![Page::filled(0); pages.len()], &values);
    write(folder, name, &bytes);
    let counted = |text: &str| [longs(&[text.len() as u32]), text.into()].concat();
    let entry =
        |(page, at): (&(&str, u8), u32)| [counted(page.0), counted(name), longs(&[at, 3, 2, 0, 0, 0, 0, 0])];
    pages.iter().zip(offsets).flat_map(entry).flatten().collect()
}

#[test]
fn ndtiff_is_read_by_its_index_across_files() {
    let folder = tempdir().unwrap();
    let axes =
        |channel, z, column| format!(r#"{{"channel": "{channel}", "z": {z}, "row": 1, "column": {column}}}"#);
    let first = [(&*axes("red", 0, 0), 9), (&axes("red", -1, 0), 0), (&axes("red", 0, -1), 7)];
    let second = [(&*axes("blue", -1, 0), 1), (&axes("blue", 0, 0), 3), (&axes("red", 0, 0), 2)];
    let index = [ndtiff(folder.path(), "a.tif", &first), ndtiff(folder.path(), "b.tif", &second)].concat();
    let (path, index) = (folder.path().join("a.tif"), write(folder.path(), "NDTiff.index", &index));

    assert_eq!(contents(&series(&path, 0)), ([1, 1, 1], vec![7]));
    let image = series(&path, 1);
    assert_eq!((contents(&image), steps(&image)), (([1, 2, 2], vec![0, 1, 2, 3]), [0.5, 0.5, 2.0, 0.0]));
    assert_eq!(image.metadata().channel_names, ["red", "blue"]);
    assert_eq!(positions(&path), [[-1.0, 0.5, 0.0], [0.0, 0.5, 0.0]]);
    assert!(files_of([path.clone()]).contains(&index));

    let other = folder.path().join("b.tif");
    std::fs::rename(&other, folder.path().join("moved")).unwrap();
    assert_eq!(ImageFile::open(&path).unwrap_err().kind(), ErrorKind::System(std::io::ErrorKind::NotFound));
    std::fs::remove_file(&index).unwrap();
    let bare = ImageFile::open(&path).unwrap();
    assert_warns(&bare, "its NDTiff.index is missing");
    assert!(bare.lost_in_place(&path).unwrap().unwrap().contains("header"));
}

#[test]
fn a_renamed_or_damaged_ndtiff_file_is_read_or_refused() {
    let folder = tempdir().unwrap();
    let pages = [(r#"{"time": 1}"#, 1), (r#"{"time": 0}"#, 0)];
    let index = ndtiff(folder.path(), "a.tif", &pages);
    let path = folder.path().join("ndtiff.tif");
    std::fs::rename(folder.path().join("a.tif"), &path).unwrap();
    let index_path = write(folder.path(), "NDTiff.index", &index);
    assert_eq!(contents(&series(&path, 0)), ([2, 1, 1], vec![0, 1]));
    survives_damage(&index_path, &path);
    write(folder.path(), "NDTiff.index", &index);
    survives_damage(&path, &path);
}
