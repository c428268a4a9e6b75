use std::ops::Range;

use super::*;

/// From 2016 on, with these frame numbers. Each setting is written without its `SI.`.
fn numbered(settings: &str, numbers: impl IntoIterator<Item = usize>, first_value: u8) -> Vec<Page> {
    let settings: String = settings.split(", ").map(|line| format!("SI.{line}\n")).collect();
    let page = |(number, value)| Page::filled(value).described(&format!("frameNumbers = {number}\n"));
    let mut pages: Vec<_> = numbers.into_iter().zip(first_value..).map(page).collect();
    pages[0] = with_text(pages[0].clone(), 305, &settings);
    pages
}

/// As ScanImage writes them.
fn pages(settings: &str, first_frame: usize, values: Range<u8>) -> Vec<Page> {
    let channels = if settings.contains("[1;3]") { 2 } else { 1 };
    let averaged = if settings.contains("Factor = 4") { 4 } else { 1 };
    numbered(settings, (0..values.len()).map(|n| first_frame + n / channels * averaged), values.start)
}

/// Each with the same description.
fn alike(description: &str, count: u8) -> Vec<Page> {
    (0..count).map(|value| Page::filled(value).described(description)).collect()
}

fn open(pages: &[Page]) -> (ImageFile, tempfile::TempDir) {
    let folder = tempdir().unwrap();
    (ImageFile::open(save(folder.path(), "a.tif", pages)).unwrap(), folder)
}

const VOLUMES: &str = "hChannels.channelSave = [1;3], hChannels.channelName = {'Green' 'Red' 'Far red'}, \
    hStackManager.enable = true, hStackManager.stackMode = 'fast', hStackManager.actualNumSlices = 2, \
    hStackManager.numSlices = 9, hStackManager.numFramesPerVolume = 2, hStackManager.numFramesPerVolumeWithFlyback = 3, \
    hStackManager.actualStackZStepSize = -2.5, hRoiManager.scanFramePeriod = 0.1, \
    hRoiManager.imagingFovUm = [-3 -4;3 -4;3 4;-3 4], hMotors.samplePosition = [1 2 3]";

#[test]
fn flyback_frames_are_passed_over() {
    let (image, _folder) = open(&pages(VOLUMES, 1, 0..12));
    assert_eq!(contents(&image), ([2, 2, 2], vec![0, 1, 2, 3, 6, 7, 8, 9]));
    assert_eq!((steps(&image), image.warnings()), ([2.0, 4.0, 2.5, 0.3], &[][..]));
    assert_eq!(image.metadata().channel_names, ["Green", "Far red"]);
    assert_eq!(positions(image.path()), [[1.0, 2.0, 3.0]]);
    assert!(image.lost_in_place("a.ome.tif").unwrap().is_some());

    let folder = tempdir().unwrap();
    let path = save(folder.path(), "scanimage.tif", &pages(VOLUMES, 1, 0..12));
    survives_damage(&path, &path);
}

#[test]
fn frames_have_their_times_and_channels_their_colours() {
    let shown =
        "hChannels.channelMergeColor = {'green' 'none' 'red'}, hChannels.channelLUT = {[0 1] [0 2] [-7 300]}";
    let mut pages = pages(&format!("{VOLUMES}, {shown}"), 1, 0..12);
    for (n, page) in pages.iter_mut().enumerate() {
        let text = format!(
            "frameNumbers = {}\nframeTimestamps_sec = 0.{}\nepoch = [2023  4 13 17 45 2.164]\n",
            n / 2 + 1,
            n / 2
        );
        *page = with_text(page.clone(), 270, &text);
    }
    let (image, _folder) = open(&pages);
    assert_eq!(
        (date(&image), times(&image)),
        ("2023-04-13T17:45:02.164".into(), vec![0.0, 0.0, 0.1, 0.1, 0.3, 0.3, 0.4, 0.4])
    );
    let channel = image.metadata().channel(1);
    assert_eq!((channel.color(), channel.range), (Some([255, 0, 0]), Some([-7.0, 300.0])));
}

#[test]
fn a_file_that_begins_and_ends_within_volumes_gives_the_whole_ones() {
    let (image, _folder) = open(&pages(VOLUMES, 5, 0..13));
    assert_eq!(contents(&image), ([1, 2, 2], vec![4, 5, 6, 7]));
    assert_warns(&image, "7 of its 13 pages make no whole time point");
}

#[test]
fn an_endless_flyback_makes_no_volume_whole() {
    let settings = VOLUMES.replace("Flyback = 3", "Flyback = 1e30");
    let (image, _folder) = open(&pages(&settings, 1, 0..2));
    assert_eq!(contents(&image), ([1, 1, 2], vec![0, 1]));
    assert_warns(&image, "it holds 1 of its 2 slices");
}

#[test]
fn a_stack_that_is_switched_off_is_a_movie() {
    let (image, _folder) = open(&pages(&VOLUMES.replace("enable = true", "enable = false"), 1, 0..6));
    assert_eq!((contents(&image).0, steps(&image)[3]), ([3, 1, 2], 0.1));
}

#[test]
fn the_frames_of_a_slice_are_time_points_in_every_version() {
    let new = "hChannels.channelSave = 2, hFastZ.enable = false, hStackManager.numSlices = 3, \
        hStackManager.framesPerSlice = 8, hScan2D.logAverageFactor = 4";
    let four = "scanimage.SI4.channelsSave = 2\nscanimage.SI4.stackNumSlices = 3\n\
        scanimage.SI4.acqNumFrames = 2\nscanimage.SI4.fastZEnable = 0\n";
    let three = "state.acq.savingChannel1=0\rstate.acq.savingChannel2=1\rstate.acq.numberOfZSlices=3\r\
        state.acq.numberOfFrames=2\rstate.acq.numAvgFramesSave=1\r";
    for pages in [pages(new, 4, 0..6), alike(four, 6), alike(three, 6)] {
        assert_eq!(contents(&open(&pages).0), ([2, 3, 1], vec![0, 2, 4, 1, 3, 5]));
        let (stopped, _folder) = open(&pages[..4]);
        assert_eq!(contents(&stopped), ([2, 2, 1], vec![0, 2, 1, 3]));
        assert_warns(&stopped, "it holds 2 of its 3 slices");
    }
    let (unclear, _folder) = open(&pages(&new.replace("= 8", "= Inf"), 1, 0..6));
    assert_eq!((contents(&unclear).0, unclear.has_axes()), ([1, 6, 1], false));
    assert_warns(&unclear, "do not tell which frames each of 3 slices has");
}

#[test]
fn the_frame_numbers_tell_what_another_program_left_of_a_recording() {
    let read = |numbers: &[usize]| {
        let (image, _folder) = open(&numbered(VOLUMES, numbers.iter().copied(), 0));
        (contents(&image), [2, 3].map(|axis| steps(&image)[axis]), image.metadata().channel_names.len())
    };
    let one_channel = read(&[1, 2, 3, 4, 5, 6]);
    assert_eq!(one_channel, (([2, 2, 1], vec![0, 1, 3, 4]), [2.5, 0.3], 0));
    let one_slice = read(&[2, 2, 5, 5, 8, 8]);
    assert_eq!(one_slice, (([3, 1, 2], (0..6).collect()), [0.0, 0.3], 2));
    let one_of_each = read(&[1, 4, 7, 10]);
    assert_eq!(one_of_each, (([4, 1, 1], (0..4).collect()), [0.0, 0.3], 0));
    let without_flyback = read(&[1, 1, 2, 2, 4, 4, 5, 5]);
    assert_eq!(without_flyback, (([2, 2, 2], (0..8).collect()), [2.5, 0.3], 2));
    let every_other_volume = read(&[1, 1, 2, 2, 7, 7, 8, 8]);
    assert_eq!(every_other_volume, (([2, 2, 2], (0..8).collect()), [2.5, 0.6], 2));
    let cut_within_a_frame = read(&[3, 4, 4, 5, 5, 6]);
    assert_eq!(cut_within_a_frame, (([1, 2, 2], vec![1, 2, 3, 4]), [2.5, 0.0], 2));
    let with_a_lost_frame = read(&[1, 1, 3, 3, 4, 4, 5, 5]);
    assert_eq!(with_a_lost_frame.0, ([1, 2, 2], vec![4, 5, 6, 7]));
    let two_recordings = read(&[1, 1, 2, 2, 1, 1, 2, 2]);
    assert_eq!(two_recordings, (([2, 2, 2], (0..8).collect()), [2.5, 0.0], 2));

    // Channel after channel, slice after slice, and a frame with a channel missing.
    for numbers in [&[1, 2, 3, 1, 2, 3][..], &[1, 1, 4, 4, 2, 2, 5, 5], &[1, 1, 2, 3, 3]] {
        let (image, _folder) = open(&numbered(VOLUMES, numbers.iter().copied(), 0));
        assert_eq!((contents(&image).0, image.has_axes()), ([1, numbers.len(), 1], false));
    }
}

#[test]
fn pages_that_each_name_their_channel_are_channels() {
    let page = |n: u8| {
        let settings = format!("hChannels.channelSave = {}, hChannels.channelName = {{'A' 'B'}}", n % 2 + 1);
        numbered(&settings, [usize::from(n / 2 + 1)], n)
    };
    let (image, _folder) = open(&Vec::from_iter((0..6).flat_map(page)));
    assert_eq!(contents(&image), ([3, 1, 2], (0..6).collect()));
    assert_eq!(image.metadata().channel_names, ["A", "B"]);
}

#[test]
fn without_frame_numbers_the_count_of_pages_must_confirm_the_settings() {
    let new = "frameNumbers = 1\nSI.hChannels.channelSave = [1;2]\nSI.hStackManager.framesPerSlice = 4\n";
    let three = "state.acq.savingChannel1=1\rstate.acq.savingChannel2=1\rstate.acq.numberOfFrames=4\r";
    for text in [new, three] {
        for (count, grid) in [(8, [4, 1, 2]), (4, [1, 4, 1])] {
            for pages in [alike(text, count), stack(text, 0..count)] {
                assert_eq!(contents(&open(&pages).0).0, grid);
            }
        }
    }
    let stopped = open(&alike(three, 6)).0;
    assert_eq!((stopped.shape().t, stopped.shape().c), (3, 2));
    assert_warns(&open(&alike(new, 6)).0, "confirm its ScanImage settings");
}

#[test]
fn the_field_gives_no_pixel_size_to_pages_of_another_size() {
    let size = |pixels| {
        let settings = format!("{VOLUMES}, hRoiManager.pixelsPerLine = {pixels}");
        open(&pages(&settings, 1, 0..4)).0.calibration().x
    };
    assert_eq!([size(3), size(6)], [Some(2.0), None]);
}

#[test]
fn a_folder_of_parts_is_one_movie() {
    let folder = tempdir().unwrap();
    for (name, values) in [("run_1.tif", 0..3), ("run_2.tif", 3..6), ("run_3.tif", 6..7)] {
        save(folder.path(), name, &pages("hChannels.channelSave = 1", usize::from(values.start) + 1, values));
    }
    let image = ImageFile::open(folder.path()).unwrap();
    assert_eq!((contents(&image), image.warnings()), (([7, 1, 1], (0..7).collect()), &[][..]));
}

#[test]
fn a_volume_may_go_on_in_the_next_file() {
    // Three volumes of two slices and a flyback frame, in two channels.
    for frames in [1, 2, 4] {
        let folder = tempdir().unwrap();
        for first in (0..9).step_by(frames.into()) {
            let part = pages(VOLUMES, usize::from(first) + 1, 2 * first..2 * (first + frames).min(9));
            save(folder.path(), &format!("run_{}.tif", first / frames), &part);
        }
        let image = ImageFile::open(folder.path()).unwrap();
        assert_eq!(contents(&image), ([3, 2, 2], vec![0, 1, 2, 3, 6, 7, 8, 9, 12, 13, 14, 15]));
        assert_eq!((steps(&image), image.warnings()), ([2.0, 4.0, 2.5, 0.3], &[][..]));
        assert_eq!(image.metadata().channel_names, ["Green", "Far red"]);
    }
}

#[test]
fn files_of_one_channel_or_slice_each_are_not_joined_in_time() {
    for files in [[[1, 2, 4, 5], [1, 2, 4, 5]], [[1, 1, 4, 4], [2, 2, 5, 5]]] {
        let folder = tempdir().unwrap();
        for (n, numbers) in files.into_iter().enumerate() {
            save(folder.path(), &format!("run_{n}.tif"), &numbered(VOLUMES, numbers, 0));
        }
        let error = ImageFile::open(folder.path()).unwrap_err().to_string();
        assert!(error.contains("only some channels or slices"), "{error}");
    }
}
