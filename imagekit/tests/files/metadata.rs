//! What the commands keep of an image's metadata, and that its picture stays as it was.

use std::fs;
use std::path::PathBuf;

use imagekit::filter::{Filter, Filterer};
use imagekit::io::{
    ColorModel, ImageFile, ImageWriter, Lut, Metadata, PlaneIndex, ReadOptions, SampleType, Shape,
    WriteOptions,
};
use imagekit::ndarray::{Array2, s};
use imagekit::stitch::{Layout, Scan};
use imagekit::{Engine, Error, Resampled, Resampler, Shift, Xyz};
use serde_json::{Value, json};
use test_support::command::Folder;
use test_support::tiff_builder::{Page, encode, stack};

use crate::command::IMAGEKIT;
use crate::fixture::Fixture;
use crate::inspect::{corners, planes};
use crate::ome::ome;

const SIDE: usize = 48;

fn told(folder: &Folder, arguments: &str) -> Value {
    serde_json::from_str(&folder.run(&format!("info {arguments} --json"), 0).0).unwrap()
}

fn each(told: &Value, list: &str, key: &str) -> Value {
    told[list].as_array().unwrap().iter().map(|item| item[key].clone()).collect()
}

fn open(folder: &Folder, name: &str) -> ImageFile {
    ImageFile::open(folder.path(name)).unwrap()
}

/// Two time points of two channels, stored with time changing fastest. The picture begins at `corners` of a noisy scene.
fn acquisition(folder: &Folder, name: &str, start: &str, stage_x: f64, corners: [[usize; 2]; 2]) {
    let plane = |n: usize| {
        format!(
            r#"<Plane TheZ="0" TheT="{}" TheC="{}" DeltaT="{}" DeltaTUnit="ms" ExposureTime="0.{}" PositionX="{stage_x}"
            PositionXUnit="µm" PositionY="0.2" PositionYUnit="mm"/>"#,
            n % 2,
            n / 2,
            n % 2 * 5000 + n / 2 * 500,
            1 + n / 2
        )
    };
    let xml = ome(&format!(
        r#"<Image Name="well &lt;A1&gt; mode=gray"><AcquisitionDate>2024-01-01T{start}</AcquisitionDate>
        <Description>5 µM &amp; more</Description><Pixels DimensionOrder="XYTCZ" Type="uint8" SizeX="{SIDE}" SizeY="{SIDE}" SizeZ="1"
        SizeC="2" SizeT="2" PhysicalSizeX="0.5" PhysicalSizeY="0.5"><Channel Name="DAPI" Color="65535" EmissionWavelength="460"/>
        <Channel Name="GFP" Color="16711935" ExcitationWavelength="0.5" ExcitationWavelengthUnit="µm"/>{}</Pixels></Image>"#,
        (0..4).map(plane).collect::<String>()
    ));
    let mut random = fastrand::Rng::with_seed(1);
    let scene = Array2::from_shape_simple_fn((2 * SIDE, 2 * SIDE), || random.u8(..));
    let page = |(n, page): (usize, Page)| {
        let [x, y] = corners[n % 2];
        let pixels = scene.slice(s![y..y + SIDE, x..x + SIDE]).iter().copied().collect();
        page.long(256, SIDE as u32).long(257, SIDE as u32).long(279, (SIDE * SIDE) as u32).pixels(pixels)
    };
    fs::write(
        folder.path(name),
        encode(&Vec::from_iter(stack(&xml, 0..4).into_iter().enumerate().map(page))),
    )
    .unwrap();
}

fn with_acquisition() -> Folder {
    let folder = IMAGEKIT.folder();
    acquisition(&folder, "in.ome.tif", "10:00:00", 100.0, [[10, 10], [6, 12]]);
    folder
}

fn with_fixture(folder: &Folder, name: &str) {
    fs::write(folder.path("in.tif"), Fixture::named(name).bytes).unwrap();
}

#[test]
fn a_filter_keeps_all_that_ome_xml_says() {
    let folder = with_acquisition();
    assert!(!folder.run("filter median in.ome.tif out.ome.tif --radius 1", 0).1.contains("warning"));
    let out = told(&folder, "out.ome.tif");
    assert_eq!(
        [&out["name"], &out["acquired"], &out["info"]],
        ["well <A1> mode=gray", "2024-01-01T10:00:00", "5 µM & more"]
    );
    assert_eq!(out["position_um"], json!({"x": 100.0, "y": 200.0, "z": null}));
    assert_eq!(each(&out, "planes", "time_s"), json!([0.0, 0.5, 5.0, 5.5]));
    assert_eq!(each(&out, "planes", "exposure_s"), json!([0.1, 0.2, 0.1, 0.2]));
    assert_eq!(each(&out, "channels", "color"), json!(["#0000ff", "#00ff00"]));
    assert_eq!(each(&out, "channels", "emission_nm"), json!([460.0, null]));
    assert_eq!(each(&out, "channels", "excitation_nm"), json!([null, 500.0]));
    let text = folder.run("info out.ome.tif", 0).0;
    assert!(text.contains("x=100 µm, y=200 µm") && text.contains("0 to 5.5 s"), "{text}");

    folder.run("convert out.ome.tif out.ome.tif --overwrite", 0);
    assert_eq!(told(&folder, "out.ome.tif"), out);
}

#[test]
fn one_warning_names_what_imagej_tiff_cannot_hold() {
    let folder = with_acquisition();
    let said = folder.run("convert in.ome.tif out.tif", 0).1;
    let lost = "ImageJ TIFF cannot hold the planes' times, exposure times, channel names or wavelengths";
    assert!(said.contains(lost) && said.lines().count() == 1, "{said}");
    let [source, out] = ["in.ome.tif", "out.tif"].map(|name| told(&folder, name));
    for key in ["name", "acquired", "info", "position_um"] {
        assert_eq!(out[key], source[key]);
    }
    assert_eq!(each(&out, "channels", "color"), json!(["#0000ff", "#00ff00"]));
    folder.run("convert out.tif out.tif --overwrite", 0);
    assert_eq!(told(&folder, "out.tif"), out);
}

#[test]
fn filtered_tiles_stitch_from_their_positions() {
    let folder = IMAGEKIT.folder();
    for extension in ["tif", "ome.tif"] {
        fs::create_dir(folder.path(extension)).unwrap();
        for n in 0..2 {
            acquisition(&folder, "in.ome.tif", "10:00:00", 100.0 + 15.0 * n as f64, [[30 * n, 0]; 2]);
            folder.run(&format!("filter max in.ome.tif {extension}/{n}.{extension} --radius 1"), 0);
        }
        folder.run(&format!("stitch {extension} --no-register -o mosaic.ome.tif --overwrite"), 0);
        let mosaic = told(&folder, "mosaic.ome.tif");
        assert_eq!(mosaic["shape"]["x"], 78);
        assert_eq!(each(&mosaic, "channels", "color"), json!(["#0000ff", "#00ff00"]));
        let tile = told(&folder, &format!("{extension}/0.{extension}"));
        assert_eq!(json!([mosaic["position_um"]["x"], mosaic["name"]]), json!([100.0, tile["name"]]));
        // ImageJ TIFF holds no times.
        let times =
            if extension == "tif" { json!([null, null, null, null]) } else { json!([0.0, 0.5, 5.0, 5.5]) };
        assert_eq!(each(&mosaic, "planes", "time_s"), times);
    }
}

#[test]
fn positions_move_with_the_corner_of_an_aligned_image() {
    let folder = with_acquisition();
    let position =
        |name| ["x", "y"].map(|axis| told(&folder, name)["position_um"][axis].as_f64().unwrap().round());
    // The second frame shows the scene from 4 px further left and 2 px further down.
    for (edges, expected) in [("keep", [100.0, 200.0]), ("crop", [100.0, 201.0]), ("pad", [98.0, 200.0])] {
        folder.run(
            &format!("drift in.ome.tif -o out.ome.tif --reference first --edges {edges} --overwrite"),
            0,
        );
        assert_eq!(position("out.ome.tif"), expected, "{edges}");
        assert_eq!(each(&told(&folder, "out.ome.tif"), "planes", "time_s"), json!([0.0, 0.5, 5.0, 5.5]));
    }
    acquisition(&folder, "later.ome.tif", "11:00:00", 103.0, [[16, 10]; 2]);
    folder.run("register in.ome.tif later.ome.tif --time 1 -o aligned.ome.tif", 0);
    let aligned = told(&folder, "aligned.ome.tif");
    assert_eq!(position("aligned.ome.tif"), [100.0, 200.0]);
    assert_eq!(
        json!([aligned["acquired"], each(&aligned, "planes", "time_s")]),
        json!(["2024-01-01T11:00:00", [5.0, 5.5]])
    );
}

#[test]
fn stated_axes_take_the_planes_times_along() {
    let folder = with_acquisition();
    let swapped = told(&folder, "in.ome.tif --axes c=2,t=2");
    assert_eq!(each(&swapped, "planes", "time_s"), json!([0.0, 5.0, 0.5, 5.5]));
    assert_eq!(json!([swapped["channels"], swapped["channel_names"]]), json!([[], []]));
    assert_eq!(
        each(&told(&folder, "in.ome.tif --axes z,c=2"), "channels", "emission_nm"),
        json!([460.0, null])
    );
}

#[test]
fn the_parts_of_a_movie_count_their_times_from_the_first() {
    let folder = IMAGEKIT.folder();
    fs::create_dir(folder.path("run")).unwrap();
    for (start, expected) in [
        ("10:01:00", json!([0.0, 0.5, 5.0, 5.5, 60.0, 60.5, 65.0, 65.5])),
        ("10:00:00", json!(vec![Value::Null; 8])),
    ] {
        acquisition(&folder, "run/part1.ome.tif", "10:00:00", 100.0, [[0; 2]; 2]);
        acquisition(&folder, "run/part2.ome.tif", start, 100.0, [[0; 2]; 2]);
        assert_eq!(each(&told(&folder, "run"), "planes", "time_s"), expected);
    }
}

#[test]
fn labels_tables_and_ranges_pass_through_both_kinds_of_tiff() {
    let folder = IMAGEKIT.folder();
    for name in [
        "imagej/ij_c2z5t3_u16.tif",
        "imagej/ij_z5_f32_inverted_lut.tif",
        "imagej/ij_z5_u16_green_lut.tif",
        "imagej/ij_z5_u16_inverted_lut.tif",
        "imagej/ij_z5_u16_microsign_labels.tif",
        "imagej/ij_z5_u8_green_lut.tif",
        "imagej/ij_z5_u8_inverted_lut.tif",
        "miniswhite_u16.tif",
        "palette.tif",
        "bit1.tif",
        "rgba.tif",
    ] {
        with_fixture(&folder, name);
        folder.run("convert in.tif a.ome.tif --overwrite", 0);
        folder.run("convert a.ome.tif b.tif --overwrite", 0);
        let [source, out] = ["in.tif", "b.tif"].map(|name| open(&folder, name));
        assert_eq!((out.metadata(), planes(&out)), (source.metadata(), planes(&source)), "{name}");
        let (lut, first) = (out.metadata().channel(0).lut, out.metadata().planes.get(PlaneIndex::default()));
        assert_eq!(
            lut == Some(Lut::inverted()),
            name.contains("inverted") || name.contains("miniswhite"),
            "{name}"
        );
        assert_eq!(lut == Some(Lut::ramp([0, 255, 0])), name.contains("green"), "{name}");
        assert!(first.label.is_some() || !name.contains("labels"));
    }
}

#[test]
fn a_display_range_goes_where_the_values_change_their_meaning() {
    let folder = IMAGEKIT.folder();
    let mut metadata = Metadata::new(Shape { y: 4, x: 4, ..Shape::ONE }, SampleType::I16);
    let mut channel = metadata.channel(0);
    (channel.range, channel.lut) = (Some([-5.0, 2000.0]), Some(Lut::ramp([255, 0, 255])));
    metadata.set_channels([channel]);
    let mut writer = ImageWriter::create(folder.path("in.tif"), &metadata, WriteOptions::new()).unwrap();
    writer.write_plane(PlaneIndex::default(), &Array2::<i16>::eye(4)).unwrap();
    writer.finish().unwrap();
    for (line, is_kept) in [
        ("filter mean in.tif out.tif --radius 1", true),
        ("convert in.tif out.tif --type float32", true),
        ("filter variance in.tif out.tif --radius 1", false),
        ("convert in.tif out.tif --type uint8", false),
    ] {
        folder.run(&format!("{line} --overwrite"), 0);
        let channel = open(&folder, "out.tif").metadata().channel(0);
        assert_eq!(
            (channel.range, channel.color()),
            (is_kept.then_some([-5.0, 2000.0]), Some([255, 0, 255])),
            "{line}"
        );
    }
}

/// A page of the numbers 0 and 2, whose palette has these colours and then black.
fn indexed(colors: [[u8; 3]; 4]) -> Page {
    let part = |n: usize| (0..256).flat_map(move |index| [colors.get(index).map_or(0, |color| color[n]); 2]);
    Page::filled(0).pixels(vec![0, 2, 0, 2, 0, 2]).short(262, 3).tag(
        320,
        3,
        768,
        (0..3).flat_map(part).collect(),
    )
}

const COLORS: [[u8; 3]; 4] = [[200, 0, 0], [0, 255, 0], [0, 0, 100], [255; 3]];

#[test]
fn a_filter_takes_the_colours_of_a_palette_and_not_their_numbers() {
    let folder = IMAGEKIT.folder();
    fs::write(folder.path("in.tif"), encode(&[indexed(COLORS)])).unwrap();
    let said = folder.run("filter mean in.tif out.tif --radius 1 --box", 0).1;
    // The mean of the numbers would be green.
    assert!(
        corners(&open(&folder, "out.tif")) == [100, 0, 50] && said.contains("--ignore-palette"),
        "{said}"
    );
    folder.run("filter max in.tif labels.tif --radius 1 --ignore-palette", 0);
    let labels = open(&folder, "labels.tif");
    assert_eq!(
        (corners(&labels), &labels.metadata().channel(0).lut.unwrap().colors()[..4]),
        (vec![2], &COLORS[..])
    );
    folder.run("convert in.tif out.png", 0);
    folder.run("convert in.tif out.ome.zarr", 0);
    assert_eq!(["out.png", "out.ome.zarr"].map(|name| corners(&open(&folder, name))), [COLORS[0]; 2]);
}

#[test]
fn a_program_must_choose_between_a_palettes_colours_and_its_numbers() {
    let (folder, engine) = (IMAGEKIT.folder(), Engine::cpu());
    let path = folder.path("in.tif");
    fs::write(&path, encode(&[indexed(COLORS)])).unwrap();
    let mean = Filter::mean(Xyz::xy(1.0, 1.0));
    let plain = ReadOptions::new();
    for (options, channels) in
        [(plain, None), (plain.apply_palette(true), Some(3)), (plain.apply_palette(false), Some(1))]
    {
        let image = ImageFile::open_with(&path, options).unwrap();
        let mut out =
            ImageWriter::create(folder.path("out.tif"), image.metadata(), WriteOptions::new()).unwrap();
        let still = vec![Resampler::by(Shift::ZERO)];
        for outcome in [
            mean.output_metadata(&image).map(drop),
            Filterer::new(&engine, mean, Default::default()).unwrap().apply_to_file(&image, &mut out, |_| ()),
            Resampled::new(&engine, &image, still, image.metadata().clone()).map(drop),
            Scan::from_sources([(&image, Xyz::all(0.0))]).map(drop),
        ] {
            match channels {
                None => assert!(matches!(outcome, Err(Error::UndecidedPalette)), "{outcome:?}"),
                Some(_) => outcome.unwrap(),
            }
        }
        assert_eq!(image.shape().c, channels.unwrap_or(1));
        let scan = Scan::open_with(&Layout::from_files([(&path, Xyz::all(0.0))]).unwrap(), options).unwrap();
        assert_eq!(scan.metadata().shape.c, channels.unwrap_or(3));
    }
}

#[test]
fn rois_and_annotations_that_stay_behind_are_named() {
    let folder = IMAGEKIT.folder();
    let described = |link: &str, rest: &str| {
        let pixels = r#"<Pixels DimensionOrder="XYCZT" Type="uint8" SizeX="3" SizeY="2" SizeZ="1" SizeC="1" SizeT="1"/>"#;
        stack(&ome(&format!("<Image>{pixels}{link}</Image>{rest}")), [0]).remove(0)
    };
    let drawn = stack("ImageJ=1.54\n", [0]).remove(0).tag(50838, 4, 2, vec![12, 0, 0, 0, 4, 0, 0, 0]);
    let notes = r#"<StructuredAnnotations><TagAnnotation ID="Annotation:0"/></StructuredAnnotations>"#;
    for (page, lost) in [
        (drawn.tag(50839, 1, 16, b"JIJIrevo\x01\0\0\0\0\0\0\0".to_vec()), "ROIs or overlays are"),
        (described(r#"<ROIRef ID="ROI:0"/>"#, r#"<ROI ID="ROI:0"/>"#), "ROIs or overlays are"),
        (described("", notes), "annotations are"),
    ] {
        fs::write(folder.path("in.tif"), encode(&[page])).unwrap();
        let said = folder.run("convert in.tif out.ome.tif --overwrite", 0).1;
        assert!(said.contains(&format!("the input's {lost} not carried over")), "{said}");
        assert_eq!(folder.run("convert out.ome.tif again.ome.tif --overwrite", 0).1, "");
    }
}

#[test]
fn one_bit_is_black_and_white_in_zarr() {
    let folder = IMAGEKIT.folder();
    fs::write(folder.path("in.tif"), encode(&[Page::filled(0xa0).short(258, 1).short(262, 0).long(279, 2)]))
        .unwrap();
    assert_eq!(folder.run("convert in.tif out.ome.zarr", 0).1, "");
    let channel = open(&folder, "out.ome.zarr").metadata().channel(0);
    assert_eq!((channel.lut, channel.range), (Some(Lut::inverted()), Some([0.0, 1.0])));
}

#[test]
fn planes_with_palettes_of_their_own_are_read_in_colour() {
    let (folder, mut reversed) = (IMAGEKIT.folder(), COLORS);
    reversed.reverse();
    let pages = [indexed(COLORS), indexed(reversed)];
    fs::write(folder.path("in.tif"), encode(&pages)).unwrap();
    fs::create_dir(folder.path("planes")).unwrap();
    for (n, page) in pages.into_iter().enumerate() {
        fs::write(folder.path(&format!("planes/z{n}.tif")), encode(&[page])).unwrap();
    }
    for name in ["in.tif", "planes", "planes/z{z}.tif"] {
        assert_eq!(corners(&open(&folder, name)), [200, 0, 0, 255, 255, 255], "{name}");
    }
}

#[test]
fn min_is_white_and_premultiplied_colours_look_the_same_in_png() {
    let folder = IMAGEKIT.folder();
    let white = Page::filled(10).short(262, 0);
    let deep = white.clone().short(258, 16).long(279, 12).pixels([10, 0].repeat(6));
    let faint = Page::filled(0)
        .short(262, 2)
        .short(277, 4)
        .short(338, 1)
        .long(279, 24)
        .pixels([10, 20, 0, 51].repeat(6));
    for (page, expected) in [(white, &[245.0][..]), (deep, &[65525.0]), (faint, &[50.0, 100.0, 0.0, 51.0])] {
        fs::write(folder.path("in.tif"), encode(&[page])).unwrap();
        folder.run("convert in.tif between.tif --overwrite", 0);
        folder.run("convert between.tif out.png --overwrite", 0);
        let found = planes(&open(&folder, "out.png")).into_iter().map(|plane| plane.into_f32()[[1, 2]]);
        assert_eq!(found.collect::<Vec<_>>(), expected);
    }
}

#[test]
fn a_transparent_colour_of_a_png_becomes_opacity() {
    let folder = IMAGEKIT.folder();
    let bytes = Fixture::named("gray8.png").bytes;
    fs::write(folder.path("opaque.png"), bytes).unwrap();
    let grey = planes(&open(&folder, "opaque.png")).remove(0).into_f32();
    let at = bytes.windows(4).position(|kind| kind == b"IDAT").unwrap() - 4;
    let chunk = [b't', b'R', b'N', b'S', 0, grey[[1, 1]] as u8];
    let [length, check] = [2, crc32fast::hash(&chunk)].map(u32::to_be_bytes);
    fs::write(folder.path("in.png"), [&bytes[..at], &length, &chunk, &check, &bytes[at..]].concat()).unwrap();
    folder.run("convert in.png out.ome.tif", 0);
    let out = open(&folder, "out.ome.tif");
    let found = Vec::from_iter(planes(&out).into_iter().map(|plane| plane.into_f32()));
    let opacity = grey.mapv(|value| if value == grey[[1, 1]] { 0.0 } else { 255.0 });
    assert_eq!((out.metadata().color, found), (ColorModel::GrayAlpha, vec![grey, opacity]));
}

#[test]
fn an_orientation_passes_through_every_format() {
    let folder = IMAGEKIT.folder();
    let jpeg = Fixture::named("gray.jpg").bytes;
    let exif = b"\xff\xe1\0\x22Exif\0\0II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0\x06\0\0\0\0\0\0\0";
    fs::write(folder.path("a.jpg"), [&jpeg[..2], exif, &jpeg[2..]].concat()).unwrap();
    for names in ["a.jpg", "b.tif", "c.png", "d.ome.tif"].windows(2) {
        assert_eq!(folder.run(&format!("convert {} {}", names[0], names[1]), 0).1, "");
    }
    assert_eq!(told(&folder, "d.ome.tif")["orientation"], 6);
    assert_eq!(planes(&open(&folder, "d.ome.tif")), planes(&open(&folder, "a.jpg")));
}

/// The values are those that czifile, nd2, liffile and tifffile give.
#[test]
#[ignore = "needs IMAGEKIT_DATA"]
fn real_files_keep_their_dates_times_and_colours() {
    let (folder, data) = (IMAGEKIT.folder(), PathBuf::from(std::env::var_os("IMAGEKIT_DATA").unwrap()));
    for (file, date, expected) in [
        ("czi/mosaic_test.czi", "2019-12-07T00:34:54.377Z", json!([0.075, "#00ff5b", 509.0])),
        ("nd2/example-zstack.nd2", "2025-03-07T22:37:55.424Z", json!([0.5, "#07ff00", 512.0])),
        ("lif/xz-example.lif", "2021-03-04T16:39:17.951Z", json!([null, "#00ff00", null])),
        ("metaseries/site.tif", "2023-02-21T10:41:56.561", json!([0.015, null, 536.0])),
    ] {
        fs::copy(data.join("instruments").join(file), folder.path("in")).unwrap();
        folder.run("convert in out.ome.tif --overwrite", 0);
        let [source, out] = ["in", "out.ome.tif"].map(|name| told(&folder, name));
        let channel = &out["channels"][0];
        assert_eq!(
            json!([out["planes"][0]["exposure_s"], channel["color"], channel["emission_nm"]]),
            expected,
            "{file}"
        );
        assert_eq!(
            (&out["acquired"], each(&out, "planes", "time_s")),
            (&json!(date), each(&source, "planes", "time_s"))
        );
    }
}
