//! `imagekit stitch --cycle`.

use std::fmt::Write;
use std::fs;

use imagekit::io::{ChannelInfo, ImageFile, ImageWriter, Lut, Metadata, SampleType, Shape, WriteOptions};
use imagekit::ndarray::{Axis, s};
use imagekit::stitch::Position;
use serde_json::Value;
use test_support::command::{Folder, Imagekit};

use crate::slide::{Field, Round, moved};

const IMAGEKIT: Imagekit = test_support::imagekit!();

fn round(number: u64) -> Vec<Field> {
    let to_slide = moved(0.7 * number as f64, 1.0, [11.0 * number as f64, 0.0]);
    Round { grid: [2, 2], to_slide, seed: number, ..Round::default() }.fields()
}

/// Writes a folder of tiles that have their stage positions, and `NAME.csv` beside it. Each channel has its number in
/// [`Field::with_places`], and a name.
fn save(folder: &Folder, name: &str, fields: &[Field], channels: &[(usize, &str)]) {
    fs::create_dir(folder.path(name)).unwrap();
    let mut table = String::new();
    for (n, field) in fields.iter().enumerate() {
        let mut metadata =
            Metadata::new(Shape { c: channels.len(), ..Shape::of([192, 192, 1]) }, SampleType::F32);
        (metadata.calibration.x, metadata.calibration.y) = (Some(0.5), Some(0.5));
        (metadata.position.x, metadata.position.y) = (Some(0.5 * field.stage.x), Some(0.5 * field.stage.y));
        metadata.channel_names = channels.iter().map(|&(_, name)| name.into()).collect();
        let colour = |&(c, _): &(usize, _)| ChannelInfo {
            lut: Some(Lut::ramp([255, 100 * c as u8, 0])),
            ..Default::default()
        };
        metadata.set_channels(channels.iter().map(colour));
        let (file, planes) = (format!("{name}/t{n}.ome.tif"), field.with_places());
        let mut writer = ImageWriter::create(folder.path(&file), &metadata, WriteOptions::new()).unwrap();
        for (plane, &(c, _)) in metadata.shape.planes().zip(channels) {
            writer.write_plane(plane, planes.slice(s![c, 0, .., ..])).unwrap();
        }
        writer.finish().unwrap();
        writeln!(table, "{file},{},{}", field.stage.x, field.stage.y).unwrap();
    }
    fs::write(folder.path(&format!("{name}.csv")), table).unwrap();
}

#[test]
fn rounds_make_one_mosaic_with_all_channels() {
    let (folder, mut last) = (IMAGEKIT.folder(), round(2));
    last[3].lose_tissue();
    save(&folder, "a", &round(0), &[(0, "DNA1"), (1, "x")]);
    save(&folder, "b", &round(1), &[(1, "x b"), (2, "<y>"), (0, "DNA2")]);
    save(&folder, "c&", &last, &[(0, "Hoechst")]);
    let (printed, warnings) =
        folder.run("stitch a --cycle b.csv --cycle c& -o all.ome.tif --report all.html --json", 0);

    let mosaic = ImageFile::open(folder.path("all.ome.tif")).unwrap();
    assert_eq!(mosaic.metadata().channel_names, ["DNA1", "x", "x b", "<y>", "DNA2", "Hoechst"]);
    assert_eq!(mosaic.metadata().channel(3).color(), Some([255, 200, 0]));
    let [first, second] =
        [1, 2].map(|c| mosaic.read_stack(0, c).unwrap().into_f32().index_axis_move(Axis(0), 0));
    let apart = (&first - &second).abs().slice_move(s![40..first.nrows() - 40, 40..first.ncols() - 40]);
    assert!(apart.mean().unwrap() < 0.03 && apart.iter().all(|&apart| apart < 0.1), "{:?}", apart.mean());

    let rounds = &serde_json::from_str::<Value>(&printed).unwrap()["rounds"];
    assert_eq!([&rounds[0]["channel"], &rounds[0]["first_channel"], &rounds[1]["first_channel"]], [2, 2, 5]);
    assert!((rounds[1]["degrees"].as_f64().unwrap() - 1.4).abs() < 0.02, "{rounds}");
    assert_eq!(
        [&rounds[1]["tiles"][2]["footing"], &rounds[1]["tiles"][3]["footing"]],
        ["matched", "neighbours"]
    );
    assert!(
        warnings.contains("round 2 (c&): nothing matches") && warnings.contains("neighbours: t3.ome.tif"),
        "{warnings}"
    );
    let page = fs::read_to_string(folder.path("all.html")).unwrap();
    assert_eq!(
        [page.matches("<section").count(), page.matches("<polygon class=\"neighbours\"").count()],
        [2, 1]
    );
    assert!(!page.contains("c&<"));
}

#[test]
fn a_grid_takes_a_folder_or_a_pattern_for_each_round() {
    let folder = IMAGEKIT.folder();
    (0..3).for_each(|n| save(&folder, &format!("r{n}"), &round(n), &[(0, "")]));
    let line = "stitch r0 --pattern t{p}.ome.tif --overlap 17 --cycle r1 --cycle r2/t{p}.*.tif --crop-to-first -o all.ome.tif";
    let (printed, _) = folder.run(line, 0);
    assert!(
        printed.contains("round 1 (r1): 4 tiles, 0 doubtful")
            && printed.contains("round 2 (r2/t{p}.*.tif): 4 tiles, 0 doubtful"),
        "{printed}"
    );
    let mosaic = ImageFile::open(folder.path("all.ome.tif")).unwrap();
    assert_eq!(mosaic.metadata().channel_names[2], "round 2 channel 0");
    assert!(mosaic.shape().x < 360 && mosaic.shape().y < 360);
}

#[test]
fn what_cannot_be_a_round_is_refused_or_doubted() {
    let folder = IMAGEKIT.folder();
    save(&folder, "a", &round(0), &[(0, "DNA")]);
    save(
        &folder,
        "b",
        &Round { grid: [2, 2], specimen: 1 << 40, seed: 1, ..Round::default() }.fields(),
        &[(0, "DNA")],
    );
    for (line, status, words) in [
        ("stitch a --cycle b -o b/t1.ome.tif --overwrite", 1, "part of the input"),
        ("stitch a --cycle b.csv --positions b.csv --overwrite", 1, "part of the input"),
        ("stitch a.csv --cycle ./a.csv", 2, "given for two rounds"),
        ("stitch a --cycle b --cycle-channel 1", 1, "round 1 (b): there is no channel 1"),
        ("stitch a --cycle b --cycle-channel 0,0", 2, "one for each"),
        ("stitch a --cycle b -o all.ome.tif", 3, "no tile matches the first round"),
    ] {
        let (_, said) = folder.run(line, status);
        assert!(said.contains(words), "{line}: {said}");
    }
    assert!(folder.path("all.ome.tif").exists());
}

#[test]
fn rounds_that_are_given_as_tiles_are_never_blended() {
    let folder = IMAGEKIT.folder();
    let at = |x: f64, y: f64| {
        Vec::from_iter(
            round(1).into_iter().map(|field| Field { stage: field.stage + Position::xy(x, y), ..field }),
        )
    };
    save(&folder, "a", &round(0), &[(0, "DNA"), (1, "x")]);
    save(&folder, "same", &at(0.0, 0.0), &[(0, "DNA"), (1, "x")]);
    save(&folder, "renamed", &at(0.0, 0.0), &[(0, "DNA2"), (1, "y")]);
    save(&folder, "near", &at(20.0, 4.0), &[(0, "DNA"), (1, "x")]);
    save(&folder, "between", &at(80.0, 75.0), &[(0, "DNA"), (1, "x")]);
    for other in ["same", "renamed", "near", "between"] {
        let table = ["a", other]
            .map(|name| fs::read_to_string(folder.path(&format!("{name}.csv"))).unwrap())
            .concat();
        fs::write(folder.path("both.csv"), table).unwrap();
        for layout in [&format!("a {other}"), "both.csv"] {
            let (_, said) = folder.run(&format!("stitch {layout} -o all.ome.tif"), 1);
            assert!(said.contains("each later one with --cycle"), "{layout}: {said}");
        }
    }
    (0..4).for_each(|n| {
        fs::rename(folder.path(&format!("near/t{n}.ome.tif")), folder.path(&format!("a/u{n}.ome.tif")))
            .unwrap()
    });
    assert!(folder.run("stitch a", 1).1.contains("--cycle"));

    // Any word of the files' names tells the rounds of one folder apart, and so does their order.
    for scheme in 0..4 {
        fs::create_dir(folder.path(&format!("flat{scheme}"))).unwrap();
        for (round, name) in ["same", "between"].into_iter().enumerate() {
            for n in 0..4 {
                let word = ["before", "after"][round];
                let names = [
                    format!("r{round}_{n}"),
                    format!("t{n}_cycle{round}"),
                    format!("{n} {word}"),
                    format!("{}", 4 * round + n),
                ];
                let [from, to] =
                    [format!("{name}/t{n}.ome.tif"), format!("flat{scheme}/{}.ome.tif", names[scheme])];
                fs::copy(folder.path(&from), folder.path(&to)).unwrap();
            }
        }
        assert!(folder.run(&format!("stitch flat{scheme}"), 1).1.contains("--cycle"), "{scheme}");
    }

    // Rows in folders of their own may overlap by half.
    save(&folder, "top", &at(0.0, 0.0)[..2], &[(0, "DNA")]);
    save(&folder, "next", &at(0.0, 85.0)[..2], &[(0, "DNA")]);
    folder.run("stitch top next --no-register", 0);

    // Two parts of one scan are no rounds.
    save(&folder, "beside", &at(320.0, 0.0), &[(0, "DNA"), (1, "x")]);
    folder.run("stitch same beside --no-register", 0);
}

#[test]
fn files_that_are_joined_as_channels_are_told_of_if_they_lie_apart() {
    let folder = IMAGEKIT.folder();
    let scan = |to_slide, specimen| Round { grid: [2, 2], to_slide, specimen, ..Round::default() }.fields();
    let (same, other) = (Round::default().specimen, 1 << 40);
    save(&folder, "first", &scan(moved(0.0, 1.0, [0.0; 2]), same), &[(0, "DNA1")]);
    for (name, fields, words) in [
        ("shifted", scan(moved(0.0, 1.0, [6.0, -8.0]), same), Some("is shifted by 10.0 px")),
        ("turned", scan(moved(2.0, 1.0, [0.0; 2]), same), Some("is turned or scaled")),
        ("near", scan(moved(0.0, 1.0, [0.4, 0.3]), same), None),
        ("unlike", scan(moved(0.0, 1.0, [0.0; 2]), other), None),
    ] {
        save(&folder, name, &fields, &[(0, "DNA2")]);
        let (_, said) = folder.run(&format!("--device cpu stitch first {name}"), 0);
        assert_eq!(said.contains("each later one with --cycle"), words.is_some(), "{name}: {said}");
        assert!(
            words.is_none_or(|words| said.contains(&format!("channel 1 (DNA2) {words}"))),
            "{name}: {said}"
        );
    }
}
