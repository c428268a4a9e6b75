//! An image whose channels, slices or time points are files, by a pattern or a table.

use std::fs;

use imagekit::io::{ErrorKind, Format, ImageFile, ReadOptions, Result, Shape};
use tempfile::{TempDir, tempdir};
use test_support::tiff_builder::{Page, save, stack};

use crate::command::{IMAGEKIT, succeeds};
use crate::inspect::{assert_fails, corners};
use crate::ome::{image, in_file, ome};

/// A folder whose files are filled with their place in `names`.
fn folder_of(names: &[&str]) -> TempDir {
    let folder = tempdir().unwrap();
    for (place, name) in names.iter().enumerate() {
        fs::create_dir_all(folder.path().join(name).parent().unwrap()).unwrap();
        save(folder.path(), name, &[Page::filled(place as u8)]);
    }
    folder
}

fn open(folder: &TempDir, name: &str) -> Result<ImageFile> {
    ImageFile::open(folder.path().join(name))
}

fn table(folder: &TempDir, text: &str) -> Result<ImageFile> {
    fs::write(folder.path().join("files.csv"), text).unwrap();
    open(folder, "files.csv")
}

fn movie(folder: &TempDir, name: &str, values: &[u8]) {
    let description = format!("ImageJ=1.54\nimages={0}\nframes={0}\n", values.len());
    save(folder.path(), name, &stack(&description, values.iter().copied()));
}

#[test]
fn a_pattern_gives_time_points_slices_and_named_channels() {
    let mut names = Vec::new();
    for (t, z) in [(9, 1), (9, 2), (10, 1), (10, 2)] {
        names.extend(["Cy5", "DAPI"].map(|channel| format!("t{t}/a_{}_z{z:02}_{channel}.tif", 99 - t * z)));
    }
    names.extend(["t9/._a_z01_Cy5.tif", "t9/notes.txt"].map(String::from));
    let folder = folder_of(&Vec::from_iter(names.iter().map(String::as_str)));
    let whole = open(&folder, "t{t}/*_z{zz}_{ch}.tif").unwrap();
    assert_eq!((whole.shape(), whole.format()), (Shape { t: 2, z: 2, c: 2, y: 2, x: 3 }, Format::Files));
    assert_eq!(corners(&whole), [0, 1, 2, 3, 4, 5, 6, 7]);
    assert_eq!(whole.metadata().channel_names, ["Cy5", "DAPI"]);
    assert!(whole.has_axes() && whole.warnings().is_empty());
    // A fixed channel is a choice.
    assert_eq!(corners(&open(&folder, "t{t}/*_z{z}_DAPI.tif").unwrap()), [1, 3, 5, 7]);
    assert_eq!(corners(&open(&folder, "t10/*_z01_*.tif").unwrap()), [4, 5]);

    succeeds(folder.path(), "convert t{t}/*_z{z}_{ch}.tif out.ome.tif");
    assert_eq!(corners(&open(&folder, "out.ome.tif").unwrap()), corners(&whole));
}

#[test]
fn a_wildcard_cuts_no_number_and_no_word() {
    for (names, pattern, channels) in [
        (["img2.tif", "img10.tif"], "*{ch}.tif", &["img2", "img10"][..]),
        (["a_b_Cy3.tif", "a_c_Cy5.tif"], "*_{ch}.tif", &["Cy3", "Cy5"]),
        (["Cy3-7.tif", "Cy5-1.tif"], "{ch}*.tif", &["Cy3", "Cy5"]),
        (["w405nm.tif", "w488nm.tif"], "w{ch}*.tif", &["405", "488"]),
        (["s_w19A0C11F2-0.tif", "s_w2123456AB-1.tif"], "s_w{ch}*.tif", &[]),
        (["b19.tif", "a20.tif"], "*{z}.tif", &[]),
        (["19b.tif", "20a.tif"], "{t}*.tif", &[]),
    ] {
        let folder = folder_of(&names);
        let image = open(&folder, pattern).unwrap();
        assert_eq!(corners(&image), [0, 1], "{pattern}");
        assert_eq!(image.metadata().channel_names, channels, "{pattern}");
    }
}

#[test]
fn files_that_a_pattern_would_drop_or_mix_are_named() {
    for (names, pattern, words) in [
        (&["a_w1.tif", "b_w1.tif"][..], "*_w{ch}.tif", "a_w1.tif and b_w1.tif are both channel 1"),
        (&["z1.tif", "z01.tif"], "z{z}.tif", "z01.tif and z1.tif are both slice 1"),
        (
            &["z1w1.tif", "z1w2.tif", "z2w1.tif"],
            "z{z}w{ch}.tif",
            "no file is channel 2 of slice 2, to go with z1w1",
        ),
        (&["z1.tif", "z2.tif", "z4.tif"], "z{z}.tif", "skip from 2 (z2.tif) to 4 (z4.tif)"),
        (&["z9.tif", "z10.tif"], "z{zz}.tif", "would drop z9.tif"),
        (&["z1.tif", "z2.TIF"], "z{z}.tif", "would drop z2.TIF"),
        (&["c1.tif"], "c{c}.tif", "belong to a grid of tiles"),
        (&["c1.tif"], "c{q}.tif", "{q} is no field"),
        (&[&"a".repeat(200)], "*a*a*a*a*a*b", "too many ways"),
    ] {
        assert_fails(open(&folder_of(names), pattern), ErrorKind::InvalidRequest, words);
    }
    let folder = folder_of(&["t1.tif", "t2.tif", "t4.tif"]);
    assert!(open(&folder, "t{t}.tif").unwrap().warnings()[0].contains("skip from 2 (t2.tif) to 4"));
    assert!(open(&folder, "z{z}.tif").unwrap_err().to_string().contains("a name there, such as t1.tif"));
    save(folder.path(), "t3.tif", &[Page::filled(0).long(256, 1)]);
    assert_fails(open(&folder, "t{t}.tif"), ErrorKind::InvalidRequest, "t3.tif cannot be joined with t1.tif");
}

#[test]
fn a_table_gives_the_same_however_it_is_saved() {
    let folder = folder_of(&["a.tif", "b.tif", "c.tif", "d.tif"]);
    for text in [
        "file,channel,time\na.tif,GFP,0.5\nb.tif,DAPI,0.5\nc.tif,GFP,10\nd.tif,DAPI,10\n",
        "\u{feff}Run 3;;\r\n\r\nTime (s);File name;Channel\r\n10,0;c.tif;GFP\r\n;;\r\n10;d.tif;DAPI\r\n0,5;a.tif;gfp\r\n0,5;b.tif;dapi",
        "c\tt\tpath\tnote\nGFP\t1\t./a.tif\t\nDAPI\t01\tb.tif\tdim\nGFP\t2\tc.tif\nDAPI\t2\td.tif",
    ] {
        let image = table(&folder, text).unwrap();
        assert_eq!((image.shape().t, corners(&image)), (2, vec![0, 1, 2, 3]), "{text}");
        assert_eq!(image.metadata().channel_names, ["GFP", "DAPI"]);
    }
    for (text, words) in [
        ("file,x,y\na.tif,0,0", "needs a header that names file, and channel"),
        ("file,slice\na.tif,1\nb.tif,", "line 3: the channel, slice or time is missing"),
        ("file,slice\na.tif,top", "the slice of a.tif is 'top'"),
        ("file,time\na.tif,0,5", "line 2: it has more fields than the header"),
        ("file,time,note\na.tif,1,\"dim\nb.tif,2,", "line 2: a quotation mark hides"),
        ("file,channel", "it lists no files"),
    ] {
        assert_fails(table(&folder, text), ErrorKind::InvalidRequest, words);
    }
    assert_fails(table(&folder, "file,time\nfiles.csv,1"), ErrorKind::NotAnImage, "files.csv");
}

#[test]
fn movies_in_parts_are_one_movie() {
    let folder = tempdir().unwrap();
    movie(&folder, "run.tif", &[1, 2, 3]);
    movie(&folder, "run_1.tif", &[4, 5]);
    let whole = ImageFile::open(folder.path()).unwrap();
    assert_eq!((whole.shape().t, corners(&whole)), (5, vec![1, 2, 3, 4, 5]));

    let folder = tempdir().unwrap();
    for (name, values) in
        [("c1_1.tif", &[1, 3][..]), ("c2_1.tif", &[2, 4]), ("c1_2.tif", &[5]), ("c2_2.tif", &[6])]
    {
        movie(&folder, name, values);
    }
    assert_fails(
        ImageFile::open(folder.path()),
        ErrorKind::Unsupported,
        "c1_1.tif and c2_1.tif are not named as parts",
    );
    assert_eq!(corners(&open(&folder, "c{ch}_{t}.tif").unwrap()), [1, 2, 3, 4, 5, 6]);
}

#[test]
fn bare_pages_of_unequal_number_need_their_axes_stated() {
    let folder = tempdir().unwrap();
    save(folder.path(), "p1.tif", &[1, 2, 3].map(Page::filled));
    save(folder.path(), "p2.tif", &[4, 5].map(Page::filled));
    for name in ["", "p{t}.tif"] {
        assert!(open(&folder, name).unwrap_err().to_string().contains("state the axes"));
        let options = ReadOptions::new().axes("t".parse().unwrap());
        let whole = ImageFile::open_with(folder.path().join(name), options).unwrap();
        assert_eq!((whole.shape().t, corners(&whole)), (5, vec![1, 2, 3, 4, 5]));
    }
}

#[test]
fn the_files_of_a_set_are_not_taken_twice() {
    let folder = tempdir().unwrap();
    let xml = ome(&image(1, 2, "", &(in_file("c0.tif", "") + &in_file("c1.tif", r#"FirstC="1""#))));
    for n in 0..2 {
        save(folder.path(), &format!("c{n}.tif"), &stack(&xml, [n]));
    }
    assert_eq!(corners(&open(&folder, "c{ch}.tif").unwrap()), [0, 1]);
    save(folder.path(), "c2.tif", &[Page::filled(2)]);
    assert_fails(open(&folder, "c{ch}.tif"), ErrorKind::InvalidRequest, "c0.tif: it belongs to a set");
}

#[test]
fn labels_arrange_the_files_of_a_set() {
    let folder = tempdir().unwrap();
    for (set, first) in [("a", 0), ("b", 4)] {
        let part = |c| in_file(&format!("{set}{c}.tif"), &format!(r#"FirstC="{c}" PlaneCount="1""#));
        let later = |c| in_file(&format!("{set}{c}.tif"), &format!(r#"FirstC="{c}" FirstZ="1" IFD="1""#));
        let xml = ome(&image(2, 2, "", &[part(0), part(1), later(0), later(1)].concat()));
        for c in 0..2 {
            save(folder.path(), &format!("{set}{c}.tif"), &stack(&xml, [first + c, first + c + 2]));
        }
    }
    assert_eq!(corners(&open(&folder, "a*.tif").unwrap()), [0, 1, 2, 3]);
    let named = table(&folder, "file,channel\na1.tif,GFP\na0.tif,DAPI").unwrap();
    assert_eq!(corners(&named), [1, 0, 3, 2]);
    assert_eq!(named.metadata().channel_names, ["GFP", "DAPI"]);
    let movie = open(&folder, "a{t}.tif").unwrap();
    assert_eq!((corners(&movie), &movie.shape().to_array()[..3]), (vec![0, 2, 1, 3], &[2, 2, 1][..]));

    // As many files, but of two sets.
    let mixed = table(&folder, "file,time\na0.tif,0\nb0.tif,1");
    assert_fails(mixed, ErrorKind::InvalidRequest, "a0.tif: it belongs to a set");
    assert_fails(open(&folder, "*0.tif"), ErrorKind::Unsupported, "a0.tif is one of a set of 2");
}

#[test]
fn a_vendors_files_make_a_folder_unless_they_were_exported() {
    let folder = tempdir().unwrap();
    for name in ["t1.czi", "t2.CZI"] {
        fs::write(folder.path().join(name), include_bytes!("fixtures/czi/scenes.czi")).unwrap();
    }
    let one = open(&folder, "t1.czi").unwrap().shape();
    save(folder.path(), "z1.tif", &[Page::filled(1)]);
    let both = ImageFile::open(folder.path()).unwrap();
    assert_eq!(both.shape().plane_count(), 2 * one.plane_count());
    assert!(both.warnings().concat().contains("such as z1.tif, are passed over"));
    save(folder.path(), "z2.tif", &[Page::filled(2)]);
    assert_eq!(corners(&ImageFile::open(folder.path()).unwrap()), [1, 2]);
}

/// Other systems refuse such names.
#[cfg(target_os = "linux")]
#[test]
fn a_pattern_drops_no_name_for_its_encoding() {
    use std::os::unix::ffi::OsStrExt;

    let folder = folder_of(&["t1_a.tif", "t2_a.tif", "t3_a.tif"]);
    let latin = std::ffi::OsStr::from_bytes(b"t3_\xb5.tif");
    fs::rename(folder.path().join("t3_a.tif"), folder.path().join(latin)).unwrap();
    assert_fails(
        open(&folder, "t{t}_*.tif"),
        ErrorKind::InvalidRequest,
        "t3_\u{fffd}.tif is in an old encoding",
    );
    assert_eq!(open(&folder, "t{t}_a.tif").unwrap().shape().t, 2);
}

#[test]
fn a_table_of_a_set_is_no_output() {
    let folder = IMAGEKIT.folder();
    let xml = ome(&image(2, 1, "", &(in_file("z0.tif", "") + &in_file("z1.tif", r#"FirstZ="1""#))));
    for n in 0..2 {
        save(&folder.path(""), &format!("z{n}.tif"), &stack(&xml, [n]));
    }
    let table = "file,slice\nz0.tif,0\nz1.tif,1\n";
    fs::write(folder.path("files.csv"), table).unwrap();
    let said = folder.run("drift files.csv --shifts files.csv --overwrite", 1).1;
    assert!(said.contains("this is part of the input"), "{said}");
    assert_eq!(fs::read_to_string(folder.path("files.csv")).unwrap(), table);
}
