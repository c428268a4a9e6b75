//! The commands `register` and `devices`.

use std::fs;

use imagekit::Shift;
use imagekit::io::{
    ImageFile, ImageWriter, Metadata, PlaneIndex, Sample, SampleType, Shape, WriteOptions, write_image,
};
use imagekit::ndarray::{Array2, Array3, ArrayView, Axis, Dimension, s, stack};
use serde_json::Value;
use test_support::command::{Folder, Imagekit, texts};
use test_support::scene::{Scene, pair};

const IMAGEKIT: Imagekit = test_support::imagekit!();

fn save<T: Sample, D: Dimension>(folder: &Folder, name: &str, image: ArrayView<'_, T, D>) {
    write_image(folder.path(name), image, WriteOptions::new()).unwrap();
}

fn open(folder: &Folder, name: &str) -> ImageFile {
    ImageFile::open(folder.path(name)).unwrap()
}

#[track_caller]
fn json(folder: &Folder, line: &str, status: i32) -> Value {
    serde_json::from_str(&folder.run(line, status).0).unwrap()
}

#[track_caller]
fn assert_shift(answer: &Value, truth: Shift) {
    let [x, y, z] = ["x", "y", "z"].map(|axis| answer["shift"][axis].as_f64().unwrap());
    assert!(answer["status"] == "ok" && (Shift::new(x, y, z) - truth).length() < 0.1, "{answer}");
}

#[test]
fn files_of_different_formats_and_types() {
    let (folder, shift) = (IMAGEKIT.folder(), Shift::xy(5.25, -3.5));
    let [reference, moving] = pair([70, 90], shift);
    save(&folder, "a.png", reference.mapv(|value| value as u8).view());
    save(&folder, "b.tif", moving.mapv(|value| (value * 100.0) as i16).view());
    assert_shift(&json(&folder, "register a.png b.tif --json", 0), shift);
    assert_shift(&json(&folder, "register a.png b.tif --json --method fast --precision f64", 0), shift);
    assert!(folder.run("register a.png b.tif", 0).0.starts_with("ok: shift x=5.2"));
    assert_eq!(json(&folder, "register a.png b.tif --json --max-shift 2", 3)["status"], "unreliable");
    assert!(folder.run("register a.png b.tif --max-shift 4", 3).0.contains("within the maximum shift"));
}

#[test]
fn stacks_in_3d_and_plane_by_plane() {
    let (folder, scene, shift) = (IMAGEKIT.folder(), Scene::solid(1, 70.0), Shift::new(3.5, -2.0, 0.0));
    save(&folder, "a.tif", scene.volume([16, 48, 56], Shift::ZERO).view());
    save(&folder, "b.tif", scene.volume([16, 48, 56], shift + Shift::new(0.0, 0.0, 2.0)).view());
    assert_shift(&json(&folder, "register a.tif b.tif --json", 0), Shift { z: 2.0, ..shift });

    let mut moving = scene.volume([16, 48, 56], shift);
    moving.index_axis_mut(Axis(0), 1).fill(0.0);
    save(&folder, "c.tif", moving.view());
    let answers = json(&folder, "register a.tif c.tif --each-plane --json", 3);
    assert_eq!(answers.as_array().unwrap().len(), 16);
    assert_eq!((&answers[1]["status"], &answers[1]["shift"]), (&"no-signal".into(), &Value::Null));
    (2..16).for_each(|plane| assert_shift(&answers[plane], shift));
}

#[test]
fn stated_axes_pass_over_a_single_plane_beside_a_stack() {
    let (folder, shift) = (IMAGEKIT.folder(), Shift::xy(5.25, -3.5));
    let [reference, moving] = pair([70, 90], shift);
    save(&folder, "a.tif", reference.view());
    save(&folder, "b.tif", stack(Axis(0), &[reference.view(), moving.view()]).unwrap().view());
    assert_shift(&json(&folder, "register a.tif b.tif --axes c=2 --moving-channel 1 --json", 0), shift);
    assert!(folder.run("register a.tif a.tif --axes c=2", 1).1.contains("multiply to 1"));
}

#[test]
fn the_aligned_image_has_every_channel_and_lies_on_the_reference() {
    let folder = IMAGEKIT.folder();
    let [reference, moving] =
        pair([60, 64], Shift::xy(6.0, -4.0)).map(|image| image.mapv(|value| value as u16));
    let channels = stack(Axis(0), &[(&moving * 2).view(), moving.view()]).unwrap();
    save(&folder, "a.tif", reference.slice(s![.., ..50]));
    save(&folder, "b.tif", channels.insert_axis(Axis(0)).insert_axis(Axis(0)).view());
    let line = "register a.tif b.tif --moving-channel 1 --interpolation nearest -o out.tif";
    folder.run(line, 0);

    let aligned = open(&folder, "out.tif");
    assert_eq!((aligned.shape().c, aligned.sample_type().name()), (2, "uint16"));
    for (channel, gain) in [(0, 2.0), (1, 1.0)] {
        let mut expected = reference.slice(s![.., ..50]).mapv(|value| gain * f32::from(value));
        expected.slice_mut(s![..4, ..]).fill(0.0);
        assert_eq!(aligned.read_stack(0, channel).unwrap().into_f32(), expected.insert_axis(Axis(0)));
    }
    drop(aligned);
    assert!(folder.run(line, 1).1.contains("--overwrite"));
    folder.run(&format!("{line} --overwrite"), 0);
}

#[test]
fn two_time_points_of_one_file_in_3d() {
    let (folder, scene, shift) = (IMAGEKIT.folder(), Scene::solid(1, 50.0), Shift::new(2.5, -1.0, 2.0));
    let volumes = [shift, Shift::ZERO, shift].map(|shift| scene.volume([16, 32, 36], shift));
    let movie = stack(Axis(0), &volumes.each_ref().map(|volume| volume.view())).unwrap();
    save(&folder, "movie.tif", movie.insert_axis(Axis(2)).view());
    assert_shift(&json(&folder, "register movie.tif movie.tif --time 1 --moving-time 2 --json", 0), shift);
}

#[test]
fn the_aligned_image_has_the_pixel_size_of_the_reference() {
    let folder = IMAGEKIT.folder();
    let images = pair([40, 44], Shift::xy(2.0, 1.0));
    for (name, image, size) in [("a.tif", &images[0], 0.5), ("b.tif", &images[1], 2.0)] {
        let mut metadata = Metadata::new(Shape { t: 1, z: 1, c: 1, y: 40, x: 44 }, SampleType::F32);
        (metadata.calibration.x, metadata.calibration.y) = (Some(size), Some(size));
        let mut writer = ImageWriter::create(folder.path(name), &metadata, WriteOptions::new()).unwrap();
        writer.write_slab(PlaneIndex { t: 0, z: 0, c: 0 }, image.view().insert_axis(Axis(0))).unwrap();
        writer.finish().unwrap();
    }
    let (_, warning) = folder.run("register a.tif b.tif -o out.tif", 0);
    assert!(warning.contains("a.tif has pixels of 0.5 µm and b.tif of 2 µm"), "{warning}");
    assert_eq!(open(&folder, "out.tif").metadata().calibration.x, Some(0.5));
}

#[test]
fn nothing_is_written_without_a_trustworthy_shift() {
    let folder = IMAGEKIT.folder();
    save(&folder, "a.tif", Array2::<u8>::zeros((20, 20)).view());
    assert!(folder.run("register a.tif a.tif -o out.tif", 3).1.contains("out.tif is not written"));
    assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 1);
}

#[test]
fn bad_input_gets_one_line_with_the_file_and_the_cause() {
    let folder = IMAGEKIT.folder();
    let scene = Scene::solid(1, 30.0);
    save(&folder, "two.tif", scene.volume([2, 20, 20], Shift::ZERO).view());
    save(&folder, "three.tif", scene.volume([3, 20, 20], Shift::ZERO).view());
    let movie = scene.volume([3, 20, 20], Shift::ZERO).insert_axis(Axis(1)).insert_axis(Axis(1));
    save(&folder, "movie.tif", movie.view());
    let whole = fs::read(folder.path("two.tif")).unwrap();
    fs::write(folder.path("cut.tif"), &whole[..whole.len() / 3]).unwrap();
    fs::write(folder.path("text.tif"), "not an image").unwrap();
    for (rest, words) in [
        ("missing.tif", "missing.tif"),
        ("cut.tif", "cut.tif"),
        ("text.tif", "text.tif"),
        ("three.tif --each-plane", "two.tif has 2 planes and three.tif has 3"),
        ("three.tif --channel 1", "two.tif: there is no channel 1"),
        ("movie.tif", "movie.tif has 3 time points"),
        ("movie.tif --time 3", "movie.tif: there is no time point 3"),
        ("three.tif --time 1", "two.tif: there is no time point 1; it has no time axis"),
    ] {
        let (stdout, stderr) = folder.run(&format!("register two.tif {rest}"), 1);
        assert!(stdout.is_empty() && stderr.lines().count() == 1 && stderr.contains(words), "{stderr}");
    }
    folder.run("register two.tif two.tif --max-shift -1", 2);
}

/// A job that is worth a GPU, and yet ends soon, since its planes are blank.
fn large_job(folder: &Folder) -> &'static str {
    save(folder, "blank.tif", Array3::<u8>::zeros((200, 512, 512)).view());
    "--threads 1 register blank.tif blank.tif --each-plane --precision f64 --model rigid"
}

#[test]
fn without_a_driver_auto_takes_the_cpu_and_gpu_fails() {
    let folder = IMAGEKIT.folder();
    save(&folder, "a.tif", pair([40, 40], Shift::ZERO)[0].view());
    let run = |line, status| {
        texts(folder.command(line).env("CUDA_DRIVER_LIBRARY", "nowhere").output().unwrap(), status)
    };
    let (_, note) = run("register a.tif a.tif", 0);
    assert_eq!(note, "using the CPU, since this job would gain nothing from a GPU\n");
    let (_, note) = run(large_job(&folder), 3);
    assert_eq!(note, "using the CPU; `imagekit devices` says why no GPU is used\n");
    let (stdout, error) = run("--device gpu register a.tif a.tif", 1);
    assert!(
        stdout.is_empty() && error.lines().count() == 1 && error.contains("CUDA_DRIVER_LIBRARY"),
        "{error}"
    );
    let (listing, _) = run("devices", 0);
    assert!(
        listing.contains("cannot load the CUDA driver") && listing.contains("takes the CPU"),
        "{listing}"
    );
}

#[test]
#[ignore = "needs a card"]
fn without_cufft_auto_takes_the_cpu_and_gpu_fails() {
    let folder = IMAGEKIT.folder();
    save(&folder, "a.tif", pair([40, 40], Shift::ZERO)[0].view());
    let run = |line, status| {
        texts(folder.command(line).env("CUFFT_LIBRARY", "nowhere").output().unwrap(), status).1
    };
    let note = run(large_job(&folder), 3);
    assert!(note.starts_with("using the CPU") && note.contains("cuFFT"), "{note}");
    let error = run("--device gpu register a.tif a.tif", 1);
    assert!(error.lines().count() == 1 && error.contains("CUFFT_LIBRARY"), "{error}");
}
