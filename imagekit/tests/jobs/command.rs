//! The options that all commands share, and `convert --type`.

use imagekit::io::{ImageFile, ImageWriter, Samples, ValueScale, WriteOptions, write_image};
use imagekit::ndarray::{Array3, array};
use imagekit::{Source, View, copy};
use test_support::command::Imagekit;

use crate::texture;

const IMAGEKIT: Imagekit = test_support::imagekit!();

#[test]
fn a_type_is_changed_without_rescaling() {
    let folder = IMAGEKIT.folder();
    write_image(folder.path("in.tif"), &array![[[-3.0_f64, 1.5, 300.25, 7e4]]], WriteOptions::new()).unwrap();
    let read = |name| ImageFile::open(folder.path(name)).unwrap().read_stack(0, 0).unwrap();
    let (_, notes) = folder.run("convert in.tif out.tif --type uint16", 0);
    assert_eq!(read("out.tif"), Samples::U16(array![[[0, 2, 300, 65535]]]));
    assert!(
        notes.contains("2 of 4 values lie outside the range of uint16")
            && notes.contains("2 of 4 values are rounded"),
        "{notes}"
    );

    let (_, notes) = folder.run("convert out.tif out.tif --type uint8 --overwrite", 1);
    assert!(notes.contains("uint8 cannot hold every uint16 value"), "{notes}");
    assert_eq!(folder.run("convert out.tif out.tif --type int32 --overwrite", 0).1, "");
    assert_eq!(read("out.tif"), Samples::I32(array![[[0, 2, 300, 65535]]]));
}

#[test]
fn signed_images_of_imagej_keep_their_values() {
    let (folder, image) = (IMAGEKIT.folder(), array![[0_u16, 32768, 65535]]);
    let mut metadata = View::new(&image).metadata();
    metadata.calibration.values =
        Some(ValueScale { offset: -32768.0, slope: 1.0, unit: "Gray Value".into() });
    let mut writer = ImageWriter::create(folder.path("in.tif"), &metadata, WriteOptions::new()).unwrap();
    copy(&View::new(&image), &mut writer, |_| ()).and_then(|()| Ok(writer.finish()?)).unwrap();
    assert_eq!(folder.run("convert in.tif out.ome.tif --type int16", 0).1, "");
    let found = ImageFile::open(folder.path("out.ome.tif")).unwrap().read_stack(0, 0).unwrap();
    assert_eq!(found, Samples::I16(array![[[i16::MIN, 0, i16::MAX]]]));
    folder.run("convert in.tif plain.ome.tif --type uint16", 0);
    let found = ImageFile::open(folder.path("plain.ome.tif")).unwrap().read_stack(0, 0).unwrap();
    assert_eq!(found, Samples::U16(array![[[0, 0, 32767]]]));
}

#[test]
fn quiet_leaves_out_notes_but_no_result_warning_or_error() {
    let folder = IMAGEKIT.folder();
    let movie = Array3::from_shape_fn((4, 64, 80), |(t, y, x)| texture(y + t, x + 2 * t));
    write_image(folder.path("in.tif"), &movie, WriteOptions::new()).unwrap();
    let [(table, said), (same, quiet)] = ["", " --quiet"].map(|option| {
        folder.run(&format!("drift in.tif --line-offset auto --bigtiff --device cpu{option}"), 0)
    });
    let warnings = Vec::from_iter(said.lines().filter(|line| line.starts_with("warning:")));
    assert!((1..said.lines().count()).contains(&warnings.len()), "{said}");
    assert_eq!((same, Vec::from_iter(quiet.lines())), (table, warnings));
    assert!(folder.run("info absent.tif --quiet", 1).1.starts_with("error:"));
}

#[test]
fn threads_and_memory_change_no_result() {
    let folder = IMAGEKIT.folder();
    let movie =
        Array3::from_shape_fn((4, 64, 80), |(t, y, x)| (1 << 30) + i32::from(texture(y + t, x + 2 * t)));
    write_image(folder.path("in.tif"), &movie, WriteOptions::new()).unwrap();
    for line in [
        "convert in.tif",
        "filter median --radius 2 in.tif",
        "drift in.tif -o",
        "register in.tif in.tif --each-plane -o",
    ] {
        let [free, bound] =
            [("free.tif", ""), ("bound.tif", " --threads 1 --memory-limit 200K")].map(|(name, options)| {
                folder.run(&format!("{line} {name} --overwrite --device cpu{options}"), 0);
                ImageFile::open(folder.path(name)).unwrap()
            });
        assert_eq!(free.sample_type().name(), "int32");
        assert!(
            imagekit::Buffer::of(&free).unwrap().bytes[..] == imagekit::Buffer::of(&bound).unwrap().bytes[..],
            "{line}"
        );
    }
    folder.run("info in.tif --threads 0", 2);
}
