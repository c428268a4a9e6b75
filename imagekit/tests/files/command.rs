use std::fs;
use std::path::Path;
use std::process::{Command, Output, Stdio};

use imagekit::io::ImageFile;
use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};
use test_support::command::Imagekit;
use test_support::tiff_builder::{Page, save};

use crate::fixture::Fixture;
use crate::inspect::{assert_calibration, listing, planes};

pub const IMAGEKIT: Imagekit = test_support::imagekit!();

/// A folder with the calibrated hyperstack `in.tif`.
fn folder_with_input() -> TempDir {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("in.tif"), Fixture::named("imagej/ij_c2z5t3_u16.tif").bytes).unwrap();
    folder
}

/// Standard output of a run that succeeds in silence.
#[track_caller]
pub fn succeeds(folder: &Path, arguments: &str) -> String {
    let output = IMAGEKIT.command(folder, arguments).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[track_caller]
fn assert_one_line_failure(output: &Output, status: i32, words: &str) {
    let message = String::from_utf8_lossy(&output.stderr);
    assert_eq!((output.status.code(), message.lines().count()), (Some(status), 1), "{output:?}");
    assert!(output.stdout.is_empty() && message.contains(words), "{output:?}");
}

#[test]
fn info_tells_shape_type_and_calibration() {
    let folder = folder_with_input();
    let told: Value = serde_json::from_str(&succeeds(folder.path(), "info in.tif --json")).unwrap();
    assert_eq!(told["shape"], json!({"t": 3, "z": 5, "c": 2, "y": 17, "x": 23}));
    assert_eq!(
        [&told["dtype"], &told["voxel_size_um"]["z"], &told["interval_s"]],
        [&json!("uint16"), &json!(1.5), &json!(2.5)]
    );
    let text = succeeds(folder.path(), "info in.tif");
    assert!(
        text.contains("t=3 z=5 c=2 y=17 x=23") && text.contains("x=0.325 µm, y=0.325 µm, z=1.5 µm"),
        "{text}"
    );
}

#[test]
fn convert_keeps_the_image_and_takes_a_new_calibration() {
    let folder = folder_with_input();
    let open = |name| ImageFile::open(folder.path().join(name)).unwrap();
    succeeds(folder.path(), "convert in.tif out.ome.tif");
    let original = planes(&open("in.tif"));
    assert_eq!(
        (open("out.ome.tif").metadata(), &planes(&open("out.ome.tif"))),
        (open("in.tif").metadata(), &original)
    );

    let again = IMAGEKIT.command(folder.path(), "convert in.tif out.ome.tif").output().unwrap();
    assert_one_line_failure(&again, 1, "out.ome.tif: the file exists");

    succeeds(folder.path(), "convert in.tif in.tif --overwrite --voxel-size 0.1 --interval 60");
    assert_calibration(&open("in.tif"), [Some(0.1), Some(0.1), Some(1.5), Some(60.0)]);
    assert_eq!(planes(&open("in.tif")), original);
}

#[test]
fn bad_input_exits_1_and_leaves_no_output() {
    let folder = tempdir().unwrap();
    let mut deflated = Fixture::named("deflate.tif").bytes.to_vec();
    fs::write(folder.path().join("cut.tif"), &deflated[..deflated.len() / 2]).unwrap();
    let in_last_plane = deflated.len() - 1000;
    deflated[in_last_plane..][..100].fill(0);
    fs::write(folder.path().join("rotten.tif"), deflated).unwrap();
    fs::write(folder.path().join("text.tif"), "not pixels").unwrap();
    for (name, cause) in [
        ("missing.tif", "no such file"),
        ("cut.tif", "the file is truncated"),
        ("rotten.tif", "the file is damaged"),
        ("text.tif", "not an image"),
    ] {
        let output = IMAGEKIT.command(folder.path(), &format!("convert {name} out.tif")).output().unwrap();
        assert_one_line_failure(&output, 1, &format!("{name}: {cause}"));
    }
    assert_eq!(listing(folder.path()), ["cut.tif", "rotten.tif", "text.tif"]);
}

#[test]
fn compression_keeps_the_pixels_and_the_calibration() {
    let folder = folder_with_input();
    let input = ImageFile::open(folder.path().join("in.tif")).unwrap();
    let mut files = Vec::new();
    for codec in ["none", "deflate", "lzw", "zstd"] {
        succeeds(folder.path(), &format!("convert in.tif {codec}.ome.tif --compression {codec}"));
        let path = folder.path().join(format!("{codec}.ome.tif"));
        let output = ImageFile::open(&path).unwrap();
        assert_eq!((planes(&output), output.calibration()), (planes(&input), input.calibration()));
        let bytes = fs::read(path).unwrap();
        assert!(!files.contains(&bytes), "{codec}");
        files.push(bytes);
    }
}

#[test]
fn options_that_have_no_effect_are_named() {
    let folder = IMAGEKIT.folder();
    let (new, grey) = (imagekit::io::WriteOptions::new(), imagekit::ndarray::Array3::<u8>::zeros((2, 4, 4)));
    imagekit::io::write_image(folder.path("t0.tif"), &grey, new).unwrap();
    fs::write(folder.path("a.czi"), include_bytes!("fixtures/czi/bgr24.czi")).unwrap();
    fs::write(folder.path("rgb.tif"), include_bytes!("fixtures/tiff/rgb.tif")).unwrap();
    fs::write(folder.path("tiles.csv"), "t0.tif,0,0").unwrap();
    for (arguments, words) in [
        ("convert t0.tif a.tif --zarr-version 0.4", "--zarr-version has no effect on a.tif"),
        ("convert t0.tif a.zarr --bigtiff", "--bigtiff has no effect on a.zarr"),
        ("filter min t0.tif b.zarr --radius 1 --single-ifd", "--single-ifd has no effect on b.zarr"),
        ("convert t0.tif b.tif --interval 2", "--interval times nothing; if its slices"),
        ("info rgb.tif --ignore-palette", "--ignore-palette has no effect"),
        ("info a.czi --ignore-description", "it has no bare pages"),
        ("stitch tiles.csv --no-register --compression zstd", "--compression has no effect without -o"),
        ("stitch tiles.csv --no-register --blend maximum", "--blend has no effect without -o"),
        ("stitch tiles.csv --no-register --channel 0 -o c.tif", "--channel has no effect with --no-register"),
        ("stitch tiles.csv --no-register --json --positions-format csv", "--positions-format has no effect"),
        ("stitch . --pattern t{c}.tif --overlap 10 --order columns --no-register", "the pattern has none"),
    ] {
        let said = folder.run(arguments, 0).1;
        assert!(said.contains(words), "{arguments}: {said}");
    }
    for arguments in [
        "convert t0.tif d.zarr --zarr-version 0.5",
        "convert t0.tif d.ome.tif --bigtiff --axes t --interval 2",
        "info a.czi",
        "info rgb.tif",
        "stitch tiles.csv --no-register --blend maximum --channel 0 --report r.html",
    ] {
        assert_eq!(folder.run(arguments, 0).1, "", "{arguments}");
    }
}

#[test]
fn wrong_usage_exits_2() {
    let folder = folder_with_input();
    for arguments in [
        "info",
        "--device tpu info in.tif",
        "--device gpu:-1 info in.tif",
        "convert in.tif out.tif --voxel-size 0",
        "convert in.tif out.tif --voxel-size 1,2,3,4",
        "convert in.tif out.tif --bigtiff --single-ifd",
        "convert in.tif out.tif --compression jpeg",
    ] {
        assert_eq!(
            IMAGEKIT.command(folder.path(), arguments).output().unwrap().status.code(),
            Some(2),
            "{arguments}"
        );
    }
    for arguments in ["--device cpu info in.tif", "info in.tif --device gpu:1"] {
        succeeds(folder.path(), arguments);
    }
}

#[test]
fn closed_pipes_do_not_change_the_exit_status() {
    let folder = folder_with_input();
    let closed = || Stdio::from(std::io::pipe().unwrap().1);
    for (arguments, status) in [("info in.tif", 0), ("--help", 0), ("info missing.tif", 1), ("info", 2)] {
        let ended =
            IMAGEKIT.command(folder.path(), arguments).stdout(closed()).stderr(closed()).status().unwrap();
        assert_eq!(ended.code(), Some(status), "{arguments}");
    }
}

#[cfg(unix)]
#[test]
fn a_failing_write_leaves_the_old_file() {
    let folder = tempdir().unwrap();
    Fixture::named("rgb16.tif").save(folder.path());
    for name in ["out.png", "out.tif"] {
        fs::write(folder.path().join(name), "old").unwrap();
        let script = r#"ulimit -f 2 && exec "$0" convert rgb16.tif "$1" --overwrite"#;
        let mut shell = Command::new("sh");
        let output = shell
            .current_dir(&folder)
            .args(["-c", script])
            .arg(IMAGEKIT.binary())
            .arg(name)
            .output()
            .unwrap();
        assert_one_line_failure(&output, 1, &format!("{name}: the file is too large"));
        assert_eq!(fs::read(folder.path().join(name)).unwrap(), b"old");
    }
    assert_eq!(listing(folder.path()), ["out.png", "out.tif", "rgb16.tif"]);
}

#[test]
fn two_voxel_sizes_are_refused_with_what_may_be_meant() {
    let folder = folder_with_input();
    for (sizes, words) in [("1,5", "write 1.5"), ("0.3,1.5", "give 0.3,0.3,1.5")] {
        let arguments = format!("convert in.tif out.tif --voxel-size {sizes}");
        let output = IMAGEKIT.command(folder.path(), &arguments).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(2) && said.contains(words), "{said}");
    }
}

#[test]
fn writing_into_the_input_folder_is_warned_of() {
    let folder = tempdir().unwrap();
    let planes = folder.path().join("planes");
    fs::create_dir(&planes).unwrap();
    for name in ["z1.tif", "z2.tif"] {
        save(&planes, name, &[Page::filled(1)]);
    }
    succeeds(folder.path(), "convert planes beside.tif --axes c");
    assert_eq!(ImageFile::open(folder.path().join("beside.tif")).unwrap().shape().c, 2);
    for arguments in ["convert . out.tif", "--device cpu filter max ../planes out.tif --radius 1,1,0"] {
        let output = IMAGEKIT.command(&planes, arguments).output().unwrap();
        assert_one_line_failure(&output, 0, "warning: out.tif: it is written into the input folder");
        fs::remove_file(planes.join("out.tif")).unwrap();
    }
}

#[test]
fn assumed_axes_stay_assumed_and_a_filter_that_relies_on_them_says_so() {
    let folder = tempdir().unwrap();
    save(folder.path(), "in.tif", &[200, 10].map(Page::filled));
    let has_axes = |name: &str| ImageFile::open(folder.path().join(name)).unwrap().has_axes();
    for name in ["out.tif", "out.ome.tif"] {
        let line = format!("--device cpu filter gaussian in.tif {name} --overwrite --sigma");
        let output = IMAGEKIT.command(folder.path(), &format!("{line} 1")).output().unwrap();
        assert_one_line_failure(&output, 0, "its 2 planes are taken as z and filtered together");
        assert!(!has_axes(name));
        succeeds(folder.path(), &format!("{line} 1,1,0"));
        succeeds(folder.path(), &format!("convert {name} again.{name}"));
        assert!(!has_axes(&format!("again.{name}")));
        succeeds(folder.path(), &format!("{line} 1 --axes z"));
        assert!(has_axes(name));
    }
}
