//! `imagekit filter`.

use std::fs;
use std::process::{Command, Output};

use imagekit::filter::Kind;
use imagekit::io::{ColorModel, ImageFile, Shape, WriteOptions, write_image};
use imagekit::ndarray::Array2;
use tempfile::{TempDir, tempdir};
use test_support::command::Imagekit;

use crate::Case;
use crate::files::{assert_file_filtered, write_noise};

const IMAGEKIT: Imagekit = test_support::imagekit!();

/// A folder with the hyperstack `in.tif`, whose voxels are 0.325 × 0.325 × 1.3 µm.
fn folder_with_input() -> (TempDir, ImageFile) {
    let (folder, shape) = (tempdir().unwrap(), Shape { t: 2, z: 5, c: 2, y: 9, x: 40 });
    let input = write_noise(&folder.path().join("in.tif"), shape, ColorModel::Channels, |noise| noise);
    (folder, input)
}

fn files_in(folder: &TempDir) -> usize {
    fs::read_dir(folder).unwrap().count()
}

#[track_caller]
fn assert_ends(output: Output, status: i32, words: &str) {
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(status) && output.stdout.is_empty(), "{output:?}");
    assert!(message.contains(words), "{message}");
}

#[test]
fn every_filter_runs_on_the_cpu_and_on_what_auto_takes() {
    let (folder, input) = folder_with_input();
    for (arguments, case) in [
        ("min --radius 2 --device cpu", Case::new(Kind::Minimum, [2.0; 3])),
        ("max --radius 2.5,1,0 --device cpu", Case::new(Kind::Maximum, [2.5, 1.0, 0.0])),
        ("mean --radius 1 --box --device cpu", Case { kind: Kind::Mean, radii: [1.0; 3], is_box: true }),
        ("median --radius 1.5 --memory-limit 0.5G", Case::new(Kind::Median, [1.5; 3])),
        ("variance --radius 1 --device cpu", Case::new(Kind::Variance, [1.0; 3])),
        ("gaussian --sigma 1,1,0.5 --device cpu", Case::new(Kind::Gaussian, [1.0, 1.0, 0.5])),
        ("open --radius 1 --box --device cpu", Case { kind: Kind::Opening, radii: [1.0; 3], is_box: true }),
        ("close --radius 2,1,0 --device cpu", Case::new(Kind::Closing, [2.0, 1.0, 0.0])),
        ("top-hat --radius 2", Case::new(Kind::TopHat, [2.0; 3])),
        ("dog --sigma 0.5 --device cpu", Case::new(Kind::DifferenceOfGaussians, [0.5; 3])),
        (
            "dog --sigma 0.325,0,0 --sigma2 0.52,0,0 --unit um",
            Case::new(Kind::DifferenceOfGaussians, [1.0, 0.0, 0.0]),
        ),
    ] {
        let arguments = format!("filter {arguments} in.tif out.tif --overwrite");
        assert_ends(IMAGEKIT.command(folder.path(), &arguments).output().unwrap(), 0, "");
        assert_file_filtered(case, &input, &folder.path().join("out.tif"));
    }
}

#[test]
#[ignore = "needs a card"]
fn the_gpu_filters_with_the_driver_alone() {
    let (folder, input) = folder_with_input();
    let mut command = IMAGEKIT.command(folder.path(), "--device gpu filter median in.tif out.tif --radius 2");
    command.env("CUFFT_LIBRARY", "nowhere").env("NVRTC_LIBRARY", "nowhere");
    assert_ends(command.output().unwrap(), 0, "");
    assert_file_filtered(Case::new(Kind::Median, [2.0; 3]), &input, &folder.path().join("out.tif"));
}

#[test]
fn radii_in_micrometres_follow_the_calibration() {
    let (folder, input) = folder_with_input();
    let run = |arguments| {
        IMAGEKIT.command(folder.path(), &format!("--device cpu filter max {arguments}")).output().unwrap()
    };
    assert_ends(run("in.tif out.ome.tif --radius 1.3 --unit µm"), 0, "the radius is 4,4,1 voxels");
    assert_file_filtered(
        Case::new(Kind::Maximum, [4.0, 4.0, 1.0]),
        &input,
        &folder.path().join("out.ome.tif"),
    );
    assert_ends(run("in.tif far.tif --radius 13 --unit microns"), 2, "the radius along x is 40 voxels");

    write_image(folder.path().join("bare.tif"), Array2::<u8>::zeros((3, 3)).view(), WriteOptions::new())
        .unwrap();
    assert_ends(run("bare.tif out.tif --radius 1 --unit um"), 1, "bare.tif: it has no voxel size along x");
    IMAGEKIT.command(folder.path(), "convert bare.tif plane.tif --voxel-size 0.5").output().unwrap();
    assert_ends(run("plane.tif out.tif --radius 1 --unit um"), 0, "the radius is 2,2,0 voxels");
}

#[test]
fn then_writes_the_file_that_single_commands_do() {
    let (folder, _) = folder_with_input();
    let command = |arguments: &str| {
        IMAGEKIT.command(folder.path(), &format!("--device cpu filter {arguments} --unit um"))
    };
    let steps = ["median --radius 0.5,0.5,0", "top-hat --radius 1.3 --box", "dog --sigma 0.4 --sigma2 1"];
    for (step, files) in steps.iter().zip(["in.tif 1.tif", "1.tif 2.tif", "2.tif 3.tif"]) {
        assert_ends(command(&format!("{step} {files}")).output().unwrap(), 0, "");
    }
    let mut chain = command(&format!("{} in.tif out.tif", steps[0]));
    assert_ends(
        chain.args(["--then", steps[1], "--then", steps[2]]).output().unwrap(),
        0,
        "in step 2, the top-hat, the radius is 4,4,1",
    );
    let [found, expected] = ["out.tif", "3.tif"].map(|name| fs::read(folder.path().join(name)).unwrap());
    assert!(found == expected);

    for (step, status, words) in [
        ("", 2, "expected one of min, max,"),
        ("mode --radius 1", 2, "expected one of min, max,"),
        ("median", 2, "--radius <X[,Y,Z]>; put a filter and its size in quotes"),
        ("median --radius 1 --overwrite", 2, "other options outside"),
        ("median --radius 1,1", 2, "give X,Y,0"),
        ("median --radius 13", 2, "in step 2, the median, the radius along x is 40 voxels"),
        ("median --radius 13", 2, "at most 32 voxels (10.400 µm)"),
        ("gaussian --radius 1", 2, "gaussian and dog take --sigma"),
        ("max --radius 1", 0, "warning: in step 2, the maximum, the radius along z is 0.769 voxels"),
    ] {
        let mut chain = command("min in.tif other.tif --radius 1.3");
        assert_ends(chain.args(["--then", step]).output().unwrap(), status, words);
    }
    let mut chain = command("min in.tif boxed.tif --radius 1.3");
    let output = chain.args(["--then", "max --radius 1.3", "--box"]).output().unwrap();
    assert_ends(output, 0, "--box is the first filter's alone");
}

#[test]
fn wrong_usage_exits_2() {
    let (folder, _) = folder_with_input();
    for (arguments, words) in [
        ("mode --radius 1", "mode"),
        ("mean", "--radius"),
        ("mean --sigma 1", "--sigma"),
        ("gaussian --radius 1", "--radius"),
        ("gaussian --sigma 1 --box", "--box"),
        ("mean --radius 1,1", "give X,Y,0"),
        ("mean --radius=-1", "0 or more"),
        ("mean --radius -1", "0 or more, as in 2 or 2,2,1; for µm, add --unit um"),
        ("mean --radius 2x2x1", "2,2,1; for µm, add --unit um"),
        ("mean --radius 2um", "2,2,1; for µm, add --unit um"),
        ("mean --radius 2 2 1", "--radius 2,2,1; for µm, add --unit um"),
        ("mean --radius 2,5", "write 2.5"),
        ("mean --radius 1,1,33 --device gpu:99", "along z is 33 voxels; give a --radius of at most 32"),
        ("gaussian --sigma 65", "--sigma of at most 64"),
        ("top-hat --radius 50", "at most 32 voxels, or of at most 128 as X,Y,0"),
        ("open --radius 129,1,0", "--radius of at most 128"),
        ("dog --sigma 1 --sigma2 65", "--sigma2 of at most 64"),
        ("dog --sigma 50", "by default it is 1.6 times --sigma"),
        ("dog --radius 2", "gaussian and dog take --sigma"),
        ("mean --radius nan", "0 or more"),
        ("mean --radius 1 --memory-limit 500", "as in 500M"),
    ] {
        let output =
            IMAGEKIT.command(folder.path(), &format!("filter {arguments} in.tif out.tif")).output().unwrap();
        assert_ends(output, 2, words);
    }
}

#[test]
fn a_failure_exits_1_and_leaves_no_output() {
    let (folder, _) = folder_with_input();
    let path = |name| folder.path().join(name);
    let whole = fs::read(path("in.tif")).unwrap();
    fs::write(path("cut.tif"), &whole[..whole.len() / 2]).unwrap();
    // The first two tags, the width and the height, hold their values at bytes 18 and 30.
    let mut absurd = whole.clone();
    [18, 30].into_iter().for_each(|at| absurd[at..at + 4].fill(0x7f));
    fs::write(path("absurd.tif"), absurd).unwrap();
    let mut rotten = include_bytes!("../files/fixtures/tiff/deflate.tif").to_vec();
    let in_last_plane = rotten.len() - 1000;
    rotten[in_last_plane..][..100].fill(0);
    fs::write(path("rotten.tif"), rotten).unwrap();
    for (arguments, words) in [
        ("cut.tif out.tif", "cut.tif: the file is truncated"),
        ("absurd.tif out.tif", "absurd.tif: a plane of 2139062143 x 2139062143 pixels is beyond the limit"),
        ("rotten.tif out.tif", "rotten.tif: the file is damaged"),
        ("in.tif in.tif", "in.tif: the file exists"),
        ("in.tif out.tif --memory-limit 0.1K", "give --memory-limit 1M or more"),
    ] {
        let arguments = format!("--device cpu filter median --radius 2 {arguments}");
        // The memory that is asked for grows with the number of threads.
        let output =
            IMAGEKIT.command(folder.path(), &arguments).env("RAYON_NUM_THREADS", "2").output().unwrap();
        assert_ends(output, 1, words);
        assert_eq!(files_in(&folder), 4);
    }
    assert_eq!(fs::read(path("in.tif")).unwrap(), whole);
}

#[cfg(unix)]
#[test]
fn a_failing_write_leaves_the_old_file() {
    let (folder, _) = folder_with_input();
    fs::write(folder.path().join("out.tif"), "old").unwrap();
    let script = r#"ulimit -f 2 && exec "$0" --device cpu filter min in.tif out.tif --radius 1 --overwrite"#;
    let output =
        Command::new("sh").current_dir(&folder).args(["-c", script]).arg(IMAGEKIT.binary()).output().unwrap();
    assert_ends(output, 1, "out.tif: the file is too large");
    assert_eq!((fs::read(folder.path().join("out.tif")).unwrap(), files_in(&folder)), (b"old".to_vec(), 2));
}

#[cfg(unix)]
#[test]
fn ctrl_c_leaves_nothing() {
    use std::process::Stdio;
    use std::time::{Duration, Instant};

    use nix::sys::signal::{Signal, kill};
    use nix::unistd::Pid;

    // The widest median takes seconds, and the signal comes within milliseconds.
    let (folder, shape) = (tempdir().unwrap(), Shape { t: 1, z: 65, c: 1, y: 200, x: 200 });
    write_noise(&folder.path().join("in.tif"), shape, ColorModel::Channels, f32::from);
    let mut command =
        IMAGEKIT.command(folder.path(), "--device cpu filter median in.tif out.tif --radius 32");
    let (child, start) = (command.stderr(Stdio::piped()).spawn().unwrap(), Instant::now());
    while files_in(&folder) < 2 {
        assert!(start.elapsed() < Duration::from_secs(60), "no output was started");
        std::thread::sleep(Duration::from_millis(1));
    }
    kill(Pid::from_raw(child.id().cast_signed()), Signal::SIGINT).unwrap();
    assert_ends(child.wait_with_output().unwrap(), 130, "interrupted; unfinished output was removed");
    assert_eq!(files_in(&folder), 1);
}

#[test]
fn an_axis_that_is_asked_for_and_left_out_is_named() {
    let (folder, _) = folder_with_input();
    write_image(folder.path().join("plane.tif"), Array2::<u8>::zeros((3, 3)).view(), WriteOptions::new())
        .unwrap();
    for (arguments, expected) in [
        ("mean in.tif --radius 0.5", &["x is not", "y is not", "z is not", "a copy of its input"][..]),
        ("mean in.tif --radius 1 --unit um", &["along z is 0.769 voxels, so z is not filtered"]),
        ("variance plane.tif --radius 0,0,2", &["z=1, so the radius along z has no effect", "0 everywhere"]),
        ("gaussian in.tif --sigma 1,0.5,0.1", &["z is hardly filtered"]),
        ("dog in.tif --sigma 1 --sigma2 1", &["the two sigmas are equal"]),
        ("dog in.tif --sigma 0 --sigma2 1", &[]),
        ("top-hat plane.tif --radius 128", &[]),
        ("mean in.tif --radius 1,1,0", &[]),
        ("mean plane.tif --radius 1", &[]),
    ] {
        let arguments = format!("--device cpu filter {arguments} out.tif --overwrite");
        let output = IMAGEKIT.command(folder.path(), &arguments).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        let warnings: Vec<_> = said.lines().filter(|line| line.starts_with("warning: ")).collect();
        assert!(output.status.success() && warnings.len() == expected.len(), "{arguments}: {said}");
        assert!(warnings.iter().zip(expected).all(|(line, words)| line.contains(words)), "{said}");
    }
}

#[test]
fn the_memory_that_is_suggested_works() {
    let (folder, shape) = (tempdir().unwrap(), Shape { t: 1, z: 16, c: 1, y: 256, x: 256 });
    write_noise(&folder.path().join("in.tif"), shape, ColorModel::Channels, |noise| noise);
    let run = |memory: &str| {
        let arguments = format!("--device cpu filter max in.tif out.tif --radius 1 --memory-limit {memory}");
        IMAGEKIT.command(folder.path(), &arguments).output().unwrap()
    };
    let said = String::from_utf8(run("1K").stderr).unwrap();
    let suggested = said.split_once("give --memory-limit ").unwrap().1.split(' ').next().unwrap();
    assert_ends(run(suggested), 0, "");
}

#[cfg(target_os = "linux")]
#[test]
fn the_progress_bar_is_redrawn_with_no_estimate_during_the_first_slab() {
    use std::io::{BufRead, BufReader, Write};
    use std::process::Stdio;

    // `script` gives the command a terminal. The widest median takes seconds, in one slab.
    let (folder, shape) = (tempdir().unwrap(), Shape { t: 1, z: 65, c: 1, y: 200, x: 200 });
    write_noise(&folder.path().join("in.tif"), shape, ColorModel::Channels, f32::from);
    let line = r#"exec "$IMAGEKIT_BIN" --device cpu filter median in.tif out.tif --radius 32"#;
    let mut script = Command::new("script");
    script.current_dir(&folder).args(["-qc", line, "/dev/null"]).env("IMAGEKIT_BIN", IMAGEKIT.binary());
    script.env("TERM", "xterm").env("SHELL", "/bin/sh").env_remove("NO_COLOR");
    let mut child = script.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut screen = BufReader::new(child.stdout.take().unwrap()).split(b'\r');
    let lines = screen.by_ref().map(|line| String::from_utf8_lossy(&line.unwrap()).into_owned());
    let draws: Vec<_> = lines.filter(|line| line.contains("filtering")).take(3).collect();
    child.stdin.as_mut().unwrap().write_all(b"\x03").unwrap();
    screen.for_each(drop);
    child.wait().unwrap();
    assert!(
        draws.len() == 3 && draws.iter().all(|line| line.contains(" 0%") && !line.contains("left")),
        "{draws:?}"
    );
}
