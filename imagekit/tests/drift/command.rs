//! `imagekit drift`.

use std::fs;

use imagekit::Shift;
use imagekit::io::{
    ImageFile, ImageWriter, Metadata, Sample, SampleType, Shape, ValueScale, WriteOptions, write_image,
};
use imagekit::ndarray::{ArrayView, Dimension, Ix2, s};
use test_support::command::{Folder, Imagekit};
use test_support::scene::{Scene, noise};

use crate::{movie, path};

const IMAGEKIT: Imagekit = test_support::imagekit!();

fn save<T: Sample, D: Dimension>(folder: &Folder, name: &str, image: ArrayView<'_, T, D>) {
    write_image(folder.path(name), image, WriteOptions::new()).unwrap();
}

fn open(folder: &Folder, name: &str) -> ImageFile {
    ImageFile::open(folder.path(name)).unwrap()
}

#[track_caller]
fn assert_table(table: &str, path: &[Shift], blank: &[usize]) {
    let rows: Vec<Vec<_>> = table.lines().map(|line| line.split(',').collect()).collect();
    assert_eq!(
        (&*rows[0], rows.len()),
        (&["frame", "x", "y", "z", "correlation", "status"][..], path.len() + 1)
    );
    for (t, (row, &truth)) in rows[1..].iter().zip(path).enumerate() {
        let [frame, x, y, z] = [0, 1, 2, 3].map(|column| row[column].parse::<f64>().unwrap());
        assert_eq!((frame, row[5]), (t as f64, if blank.contains(&t) { "no-signal" } else { "ok" }));
        assert!((Shift::new(x, y, z) - truth).length() < 0.06, "{table}");
    }
}

#[test]
fn the_pages_of_a_stack_are_time() {
    let (folder, path) = (IMAGEKIT.folder(), path(7, Shift::xy(1.5, -1.0), 0.0));
    let mut frames = movie(1, [60, 70], &path).mapv(|value| (100.0 * value) as u16);
    frames.slice_mut(s![2..4, .., ..]).fill(0);
    save(&folder, "movie.tif", frames.view());
    let (table, warnings) = folder.run("drift movie.tif -o still.tif --against previous --fill 9", 0);
    assert_table(&table, &path, &[2, 3]);
    assert!(
        warnings.contains("2 of 7 frames, which are rough or follow their neighbours: 2-3 "),
        "{warnings}"
    );

    assert_eq!(open(&folder, "still.tif").metadata(), open(&folder, "movie.tif").metadata());
    let still = open(&folder, "still.tif").read_stack(0, 0).unwrap().into_f32();
    assert!((&still.slice(s![6, 6.., ..61]) - &still.slice(s![0, 6.., ..61])).abs().mean().unwrap() < 10.0);
    assert!(still.slice(s![6, ..6, ..]).iter().all(|&value| value == 9.0));
}

#[test]
fn one_channel_leads_volumes_of_signed_samples() {
    let (folder, path) = (IMAGEKIT.folder(), path(3, Shift::new(2.0, -1.0, 1.0), 0.0));
    let shape = Shape { t: 3, z: 16, c: 2, y: 32, x: 36 };
    let mut metadata = Metadata::new(shape, SampleType::I16);
    (metadata.calibration.x, metadata.calibration.y, metadata.calibration.t) =
        (Some(0.25), Some(0.25), Some(2.0));
    metadata.channel_names = vec!["index".into(), "beads".into()];
    let mut writer =
        ImageWriter::create(folder.path("movie.ome.tif"), &metadata, WriteOptions::new()).unwrap();
    let volumes: Vec<_> =
        path.iter().map(|&shift| Scene::solid(1, 50.0).volume([16, 32, 36], shift)).collect();
    for plane in shape.planes() {
        let mut pixels =
            volumes[plane.t].slice(s![plane.z, .., ..]).mapv(|value| (100.0 * value - 9e3) as i16);
        if plane.c == 0 {
            pixels
                .indexed_iter_mut()
                .for_each(|((y, x), pixel)| *pixel = -((plane.z * 40 + y) as i16 * 40 + x as i16));
        }
        writer.write_plane(plane, pixels.view()).unwrap();
    }
    writer.finish().unwrap();

    let line = "drift movie.ome.tif --channel 1 --edges crop -o still.ome.tif --shifts s.csv --overwrite";
    for (interpolation, tolerance) in [("nearest", 0.0), ("linear", 60.0)] {
        let (summary, _) = folder.run(&format!("{line} --interpolation {interpolation}"), 0);
        assert!(summary.starts_with("3 frames, 0 marked; up to 4."), "{summary}");
        assert_table(&fs::read_to_string(folder.path("s.csv")).unwrap(), &path, &[]);
        let still = open(&folder, "still.ome.tif");
        metadata.shape = Shape { z: 14, y: 30, x: 32, ..shape };
        assert_eq!(still.metadata(), &metadata);
        for ((z, y, x), value) in still.read_stack(2, 0).unwrap().into_f32().indexed_iter() {
            assert!(
                (value + (((z + 2) * 40 + y) * 40 + x + 4) as f32).abs() <= tolerance,
                "{value} at {z} {y} {x}"
            );
        }
    }
}

#[test]
fn mistakes_are_explained_and_write_nothing() {
    let folder = IMAGEKIT.folder();
    let frames = movie(1, [48, 48], &path(6, Shift::xy(12.0, 0.0), 0.0));
    save(&folder, "movie.tif", frames.view());
    save(&folder, "one.tif", frames.slice(s![0, .., ..]));
    for (line, status, text) in [
        ("one.tif -o out.tif", 1, "one.tif: it has only one frame"),
        ("movie.tif -o out.tif --shifts s.csv --channel 1", 1, "movie.tif: there is no channel 1"),
        ("movie.tif -o one.tif --shifts s.csv", 1, "one.tif: the file exists"),
        ("movie.tif -o out.png --shifts s.csv", 1, "out.png"),
        ("movie.tif --shifts ./movie.tif --overwrite", 1, "this is part of the input"),
        ("movie.tif --edges crop", 2, "--output"),
        (
            "movie.tif -o out.tif --edges crop",
            1,
            "movie.tif: the drift along x must be less than the frame's side",
        ),
        ("movie.tif --against first --max-shift 3", 3, "larger than --max-shift"),
    ] {
        let (_, message) = folder.run(&format!("drift {line}"), status);
        assert!(message.contains(text), "{line}: {message}");
        assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 2);
    }
}

#[test]
fn a_noisy_channel_and_a_fill_that_does_not_fit_are_explained() {
    let (folder, shape) = (IMAGEKIT.folder(), Shape { t: 3, z: 1, c: 2, y: 24, x: 24 });
    let metadata = Metadata::new(shape, SampleType::U16);
    let mut writer = ImageWriter::create(folder.path("movie.tif"), &metadata, WriteOptions::new()).unwrap();
    for (seed, plane) in (1..).zip(shape.planes()) {
        let pixels = noise(seed, Ix2(24, 24), 10.0).mapv(|value| (100.0 + value) as u16);
        writer.write_plane(plane, pixels.view()).unwrap();
    }
    writer.finish().unwrap();
    assert!(folder.run("drift movie.tif", 3).1.contains("choose another with --channel"));
    for fill in ["65536", "-5", "nan", "0.5"] {
        let (_, message) = folder.run(&format!("drift movie.tif -o out.tif --fill {fill}"), 2);
        assert!(message.contains("a whole number from 0 to 65535"), "{message}");
    }
}

/// Saves a movie that moves 3 pixels to the right in each frame, as planes of `metadata`.
fn save_moving(folder: &Folder, name: &str, metadata: &Metadata) {
    let frames =
        movie(1, [48, 48], &path(3, Shift::xy(3.0, 0.0), 0.0)).mapv(|value| (100.0 * value) as u16 + 33000);
    let mut writer = ImageWriter::create(folder.path(name), metadata, WriteOptions::new()).unwrap();
    for (plane, frame) in metadata.shape.planes().zip(frames.outer_iter()) {
        writer.write_plane(plane, frame).unwrap();
    }
    writer.finish().unwrap();
}

#[test]
fn planes_that_were_taken_for_time_are_written_as_time() {
    let (folder, plane) = (IMAGEKIT.folder(), Shape { t: 1, z: 1, c: 1, y: 48, x: 48 });
    let mut bare = Metadata::new(Shape { z: 3, ..plane }, SampleType::U16);
    bare.has_assumed_axes = true;
    save_moving(&folder, "bare.tif", &bare);
    save_moving(&folder, "channels.tif", &Metadata::new(Shape { c: 3, ..plane }, SampleType::U16));
    assert!(folder.run("drift channels.tif", 1).1.contains("say so with --axes t"));
    for input in ["bare.tif", "channels.tif --axes t"] {
        folder.run(&format!("drift {input} -o out.tif --overwrite --interpolation nearest"), 0);
        let still = open(&folder, "out.tif");
        assert_eq!((still.shape(), still.has_axes()), (Shape { t: 3, ..plane }, true));
        let [first, last] = [0, 2].map(|t| still.read_stack(t, 0).unwrap().into_f32());
        assert!((first - last).slice(s![.., .., ..42]).iter().all(|difference| difference.abs() <= 1.0));
    }
}

#[test]
fn the_fill_of_imagejs_signed_samples_means_what_it_says() {
    let folder = IMAGEKIT.folder();
    let mut metadata = Metadata::new(Shape { t: 3, z: 1, c: 1, y: 48, x: 48 }, SampleType::U16);
    metadata.calibration.values =
        Some(ValueScale { offset: -32768.0, slope: 1.0, unit: "Gray Value".into() });
    save_moving(&folder, "in.tif", &metadata);
    for (line, t, stored) in [
        ("drift in.tif", 2, 32768.0),
        ("drift in.tif --interpolation nearest --fill -100", 2, 32668.0),
        ("register in.tif in.tif --time 0 --moving-time 2", 0, 32768.0),
    ] {
        folder.run(&format!("{line} -o out.tif --overwrite"), 0);
        assert_eq!(
            open(&folder, "out.tif").read_stack(t, 0).unwrap().into_f32()[[0, 20, 47]],
            stored,
            "{line}"
        );
    }
    assert!(folder.run("drift in.tif -o new.tif --fill 40000", 2).1.contains("from -32768 to 32767"));
}

#[test]
fn the_report_is_one_page_with_the_track_and_the_marked_frames() {
    let (folder, path) = (IMAGEKIT.folder(), path(7, Shift::xy(1.5, -1.0), 0.0));
    let mut frames = movie(1, [60, 70], &path).mapv(|value| (100.0 * value) as u16);
    frames.slice_mut(s![2..4, .., ..]).fill(0);
    save(&folder, "a&b.tif", frames.view());
    folder.run("drift a&b.tif --report a&b.tif --overwrite", 1);
    folder.run("drift a&b.tif --report drift.html", 0);
    let page = fs::read_to_string(folder.path("drift.html")).unwrap();
    assert!(
        page.contains("7 frames, 2 marked") && page.contains("<td>2–3</td><td>no-signal</td>"),
        "{page:.3000}"
    );
    assert_eq!(
        (page.matches("src=\"data:image/png").count(), page.contains("a&b"), page.contains("http")),
        (2, false, false)
    );
    // x rises evenly, and is drawn from the bottom to the top.
    let track = page.split("points=\"").nth(1).unwrap().split_whitespace().take(7);
    let heights = Vec::from_iter(track.map(|point| point.split_once(',').unwrap().1.parse::<f64>().unwrap()));
    let step = (heights[0] - heights[6]) / 6.0;
    assert!(
        step > 10.0 && heights.windows(2).all(|pair| (pair[0] - pair[1] - step).abs() < 1.0),
        "{heights:?}"
    );
    for (model, chart) in [("rigid", "The turn"), ("piecewise", "The deformation")] {
        folder.run(&format!("drift a&b.tif --model {model} --report {model}.html"), 0);
        assert!(fs::read_to_string(folder.path(&format!("{model}.html"))).unwrap().contains(chart));
    }
    assert!(folder.run("drift a&b.tif --report drift.html", 1).1.contains("--overwrite"));
}

#[test]
fn saved_fields_and_a_line_offset_correct_another_movie_alike() {
    let (folder, wobble) = (IMAGEKIT.folder(), crate::tissue::wobble(5, 0.8, 150.0, false));
    let motion = |t, at: imagekit::Xyz<f64>| wobble(t, at) - Shift::xy(at.y % 2.0 * 1.5, 0.0);
    let frames = crate::tissue::planes([5, 96, 96], &motion, 10.0);
    save(&folder, "green.tif", frames.mapv(|value| value as u16).view());
    save(&folder, "red.tif", frames.mapv(|value| 2.0 * value.floor()).view());
    assert!(folder.run("drift green.tif", 0).1.contains("odd rows are offset by 1."));
    let line = "drift green.tif --model piecewise --line-offset auto --shifts s.csv -o a.tif --edges crop";
    assert!(folder.run(line, 0).0.ends_with("5 deformed\n"));
    folder.run("drift red.tif --apply s.csv -o b.tif --edges crop", 0);
    let [green, red] =
        ["a.tif", "b.tif"].map(|name| open(&folder, name).read_stack(0, 0).unwrap().into_f32());
    assert!((&red / 2.0 - &green).iter().all(|difference| difference.abs() < 0.55));
    assert!(green.std_axis(imagekit::ndarray::Axis(0), 1.0).mean().unwrap() < 11.0);

    save(&folder, "short.tif", frames.slice(s![..4, .., ..]));
    for (line, status, text) in [
        ("short.tif --apply s.csv -o c.tif", 1, "s.csv: it has 5 frames, but the movie has 4"),
        ("red.tif --apply none.csv -o c.tif", 1, "none.csv: cannot read it"),
        ("red.tif --apply s.csv -o c.tif --shifts s.csv --overwrite", 1, "part of the input"),
        ("red.tif --apply s.csv -o c.tif --model piecewise", 2, "cannot be used with"),
        ("red.tif --apply s.csv", 2, "--output"),
        ("red.tif --spacing 64", 2, "give --model piecewise"),
        ("red.tif --reference short.tif", 1, "short.tif: it is t=1 z=4"),
        ("red.tif --reference a.tif -o a.tif --overwrite", 1, "part of the input"),
    ] {
        let (_, message) = folder.run(&format!("drift {line}"), status);
        assert!(message.contains(text) && !folder.path("c.tif").exists(), "{line}: {message}");
    }
}

#[test]
fn shifts_count_from_a_reference() {
    let (folder, path) = (IMAGEKIT.folder(), path(4, Shift::xy(1.5, -1.0), 0.0));
    let frames = movie(1, [60, 70], &path);
    save(&folder, "movie.tif", frames.slice(s![1.., .., ..]).mapv(|value| (100.0 * value) as u16).view());
    save(&folder, "day1.tif", frames.slice(s![0, .., ..]));
    assert_table(&folder.run("drift movie.tif --reference day1.tif", 0).0, &path[1..], &[]);
    assert_table(&folder.run("drift movie.tif --reference first", 0).0, &path[..3], &[]);
}
