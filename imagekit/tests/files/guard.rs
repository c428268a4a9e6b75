//! No command's output replaces its input, or another output.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use imagekit::io::{ImageFile, WriteOptions, write_image};
use imagekit::ndarray::{Array2, Array5};
use tempfile::{TempDir, tempdir};
use test_support::tiff_builder::{Page, save, stack};

use crate::command::{IMAGEKIT, succeeds};
use crate::fixture::Fixture;
use crate::inspect::planes;
use crate::ome::{image, in_file, ome};

/// The bytes of every file in a folder and below it.
pub fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let of = |path: PathBuf| match path.symlink_metadata().unwrap().is_dir() {
        true => contents(&path),
        false => [(path.clone(), fs::read(path).unwrap_or_default())].into(),
    };
    folder.read_dir().unwrap().flat_map(|entry| of(entry.unwrap().path())).collect()
}

#[track_caller]
fn assert_refused(folder: &TempDir, line: &str, status: i32, words: &str) {
    let before = contents(folder.path());
    let output =
        IMAGEKIT.command(folder.path(), &format!("--device cpu {line} --overwrite")).output().unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(status) && said.contains(words), "{line}: {said}");
    assert!(contents(folder.path()) == before, "{line} changed a file");
}

/// A movie, a folder of planes, two OME sets, and tiles with their layout.
fn inputs() -> TempDir {
    let folder = tempdir().unwrap();
    let (path, mut random) = (folder.path(), fastrand::Rng::with_seed(1));
    let still = Array2::from_shape_simple_fn((32, 32), || random.u8(..));
    write_image(path.join("movie.tif"), still.broadcast((3, 1, 1, 32, 32)).unwrap(), WriteOptions::new())
        .unwrap();
    fs::create_dir(path.join("planes")).unwrap();
    for name in ["planes/z1.tif", "planes/z2.tif", "a.tif", "flat.tif"] {
        write_image(path.join(name), &still, WriteOptions::new()).unwrap();
    }
    let two_slices = image(2, 1, "", &(in_file("s0.tif", "") + &in_file("s1.tif", r#"FirstZ="1""#)));
    let two_places = image(1, 1, "", &in_file("p0.tif", "")) + &image(1, 1, "", &in_file("p1.tif", ""));
    fs::write(path.join("p.companion.ome"), ome(&two_places)).unwrap();
    for n in 0..2 {
        save(path, &format!("s{n}.tif"), &stack(&ome(&two_slices), [n]));
        save(
            path,
            &format!("p{n}.tif"),
            &stack(&ome(r#"<BinaryOnly MetadataFile="p.companion.ome"/>"#), [n]),
        );
    }
    for (name, tile) in [("a.csv", "a.tif"), ("set.csv", "s0.tif"), ("stacks.csv", "planes")] {
        fs::write(path.join(name), format!("{tile},0,0")).unwrap();
    }
    folder
}

#[test]
fn no_output_replaces_a_part_of_the_input() {
    let folder = inputs();
    for line in [
        "convert planes planes/z2.tif",
        "convert s0.tif s1.tif",
        "convert p0.tif p1.tif",
        "filter min planes planes/../planes/z1.tif --radius 1",
        "drift movie.tif --shifts planes/../movie.tif",
        "drift planes -o planes/z1.tif",
        "drift s0.tif --shifts s1.tif",
        "register a.tif flat.tif -o a.tif",
        "register planes planes/z1.tif -o planes/z1.tif",
        "register a.tif movie.tif --moving-time 1 -o movie.tif",
        "register p0.tif a.tif -o p.companion.ome",
        "stitch a.csv --positions a.csv",
        "stitch a.csv --flat flat.tif -o flat.tif",
        "stitch set.csv --report s1.tif",
        "stitch stacks.csv -o planes/z2.tif",
    ] {
        assert_refused(&folder, line, 1, "this is part of the input");
    }
}

#[cfg(unix)]
#[test]
fn links_do_not_hide_that_two_names_are_one_file() {
    let folder = inputs();
    let at = |name| folder.path().join(name);
    fs::rename(at("a.tif"), at("raw.tif")).unwrap();
    fs::hard_link(at("movie.tif"), at("hard.csv")).unwrap();
    for (link, target) in
        [("a.tif", "raw.tif"), ("soft.csv", "movie.tif"), ("there", "planes"), ("ahead.tif", "new.csv")]
    {
        std::os::unix::fs::symlink(target, at(link)).unwrap();
    }
    for line in [
        "stitch a.csv -o raw.tif",
        "drift movie.tif --shifts soft.csv",
        "drift movie.tif --shifts hard.csv",
        "convert there planes/z1.tif",
    ] {
        assert_refused(&folder, line, 1, "this is part of the input, as ");
    }
    for line in [
        "drift movie.tif --shifts new.csv -o ahead.tif",
        "drift movie.tif --shifts there/new.tif -o planes/new.tif",
        "drift movie.tif --shifts soft.csv -o movie.tif",
        "stitch a.csv --report new.tif -o NEW.tif",
    ] {
        assert_refused(&folder, line, 2, "two outputs are this file");
    }
}

#[test]
fn a_file_is_not_rewritten_in_place_unless_all_of_it_survives() {
    let folder = inputs();
    let path = folder.path();
    let two_images = image(1, 1, "", r#"<TiffData IFD="0"/>"#) + &image(1, 1, "", r#"<TiffData IFD="1"/>"#);
    save(path, "two.ome.tif", &stack(&ome(&two_images), [1, 2]));
    save(
        path,
        "placed.ome.tif",
        &stack(&ome(&image(1, 1, "", r#"<Plane PositionX="5" PositionXUnit="ly"/>"#)), [1]),
    );
    save(path, "named.tif", &stack(&ome(&image(1, 1, "", r#"<Channel Name="DAPI"/>"#)), [1]));
    save(path, "label.tif", &[Page::filled(1), Page::filled(2).long(254, 1)]);
    save(path, "vendor.tif", &[Page::filled(1), Page::filled(2).long(51123, 7)]);
    save(path, "noted.tif", &stack("Slide 3, second stain", [1]));
    save(path, "origin.tif", &stack("ImageJ=1.53t\nxorigin=4", [1]));
    save(path, "turned.tif", &[Page::filled(1), Page::filled(1).short(274, 3)]);
    save(path, "spaced.tif", &stack("ImageJ=1.53t\nimages=2\nslices=2\nspacing=2.5", [1, 2]));
    save(path, "unitless.tif", &[Page::filled(1).resolution([10, 3], 1)]);
    save(path, "settings.tif", &[Page::filled(1).tag(305, 2, 200, [vec![b'x'; 199], vec![0]].concat())]);
    save(path, "dyes.ome.tif", &stack(&ome(&image(1, 1, "", r#"<Channel Name="DAPI"/>"#)), [1]));
    fs::write(path.join("broken.tif"), include_bytes!("fixtures/loose/next_eof.tif")).unwrap();
    fs::write(path.join("mask.png"), Fixture::named("palette.png").bytes).unwrap();
    fs::write(path.join("rgb16.tif"), Fixture::named("rgb16.tif").bytes).unwrap();
    let overlay = [b"JIJI", b"revo", &[1, 0, 0, 0], &[0; 4]].map(Vec::from).concat();
    let drawn = Page::filled(1).described("ImageJ=1.53t").tag(50838, 4, 2, vec![12, 0, 0, 0, 4, 0, 0, 0]);
    save(path, "drawn.tif", &[drawn.tag(50839, 1, 16, overlay)]);
    fs::write(path.join("palette.tif"), Fixture::named("palette.tif").bytes).unwrap();
    for (name, lost) in [
        ("two.ome.tif", "1 of its 2 images"),
        ("s0.tif", "its ties to the other files"),
        ("placed.ome.tif", "the PositionX of its OME Plane"),
        ("named.tif", "metadata that a file of this name cannot hold"),
        ("label.tif", "1 of its 2 pages"),
        ("vendor.tif", "its TIFF tag 51123"),
        ("noted.tif", "its description"),
        ("origin.tif", "ImageJ's 'xorigin'"),
        ("turned.tif", "its orientation"),
        ("drawn.tif", "ImageJ's overlays"),
        ("palette.tif", "its palette"),
        ("broken.tif", "whatever follows the break"),
        ("spaced.tif", "ImageJ's 'spacing'"),
        ("unitless.tif", "its resolution"),
        ("settings.tif", "its TIFF tag 305"),
        ("mask.png", "its PLTE chunk"),
        ("rgb16.tif", "what the samples of its pixels mean"),
    ] {
        assert_refused(&folder, &format!("convert {name} ./{name}"), 1, &format!("would lose {lost}"));
    }
    assert_refused(
        &folder,
        "convert placed.ome.tif placed.ome.tif --ignore-description",
        1,
        "its description",
    );
    assert_refused(&folder, "filter min two.ome.tif two.ome.tif --radius 1", 1, "would lose");
    assert_refused(&folder, "drift movie.tif -o movie.tif --edges crop", 1, "part of the input");
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink("dyes.ome.tif", path.join("link.tif")).unwrap();
        assert_refused(&folder, "convert dyes.ome.tif link.tif", 1, "a file of this name cannot hold");
    }
    assert_refused(&folder, "drift vendor.tif -o vendor.tif", 1, "would lose");
    assert_refused(&folder, "register noted.tif origin.tif -o origin.tif", 1, "would lose");
}

#[test]
fn our_own_files_and_bare_ones_are_rewritten_in_place() {
    let folder = inputs();
    let path = folder.path();
    let hyperstack =
        Array5::from_shape_fn((2, 3, 2, 4, 5), |(t, z, c, y, x)| (t + 2 * z + 6 * c + y * x) as u16);
    write_image(path.join("h.ome.tif"), &hyperstack, WriteOptions::new()).unwrap();
    write_image(path.join("one.png"), &Array2::<u8>::eye(3), WriteOptions::new()).unwrap();
    save(path, "shaped.tif", &stack(r#"{"shape": [2, 2, 3]}"#, [1, 2]));
    succeeds(path, "convert shaped.tif assumed.ome.tif");
    for (name, fixture) in
        [("labels.tif", "ij_z5_u16_microsign_labels.tif"), ("lut.tif", "ij_z5_u8_green_lut.tif")]
    {
        fs::write(path.join(name), Fixture::named(&format!("imagej/{fixture}")).bytes).unwrap();
    }
    for name in
        ["h.ome.tif", "one.png", "shaped.tif", "assumed.ome.tif", "movie.tif", "labels.tif", "lut.tif"]
    {
        let open = || ImageFile::open(path.join(name)).unwrap();
        let before = planes(&open());
        for size in [0.5, 2.0] {
            succeeds(path, &format!("convert {name} {name} --overwrite --voxel-size {size}"));
            assert_eq!((planes(&open()), open().calibration().x), (before.clone(), Some(size)), "{name}");
        }
    }
    succeeds(path, "--device cpu drift movie.tif -o movie.tif --overwrite");
    succeeds(path, "--device cpu register a.tif flat.tif -o flat.tif --overwrite");
    succeeds(path, "--device cpu filter max a.tif a.tif --radius 32 --box --overwrite");
    assert!(
        planes(&ImageFile::open(path.join("a.tif")).unwrap())
            .remove(0)
            .into_f32()
            .iter()
            .all(|&top| top == 255.0)
    );
}

#[test]
fn what_a_pattern_or_a_table_names_is_input() {
    let folder = inputs();
    fs::write(folder.path().join("slices.csv"), "file,slice\nplanes/z1.tif,1\nplanes/z2.tif,2").unwrap();
    for line in [
        "convert planes/z{z}.tif planes/z2.tif",
        "convert planes/*.tif planes/z1.tif",
        "filter median slices.csv planes/z2.tif --radius 1",
        "drift slices.csv --shifts slices.csv",
        "register planes/z{z}.tif planes -o planes/z1.tif",
        "stitch . --pattern planes/{ch}{p}.tif --grid 2x1 --overlap 9 -o planes/z2.tif",
        "stitch a.csv --flat planes/z{ch}.tif -o planes/z2.tif",
    ] {
        assert_refused(&folder, line, 1, "this is part of the input");
    }
}
