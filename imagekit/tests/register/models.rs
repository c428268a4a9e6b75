//! Turns, scales and shears, on spots that are drawn where a known transform puts them.

use imagekit::ndarray::{Array2, Array3, Axis, s, stack};
use imagekit::register::{Doubt, Method, Model, Options, Reference, Registrar, Registration, Status};
use imagekit::{Engine, Mask, Resampler, Shift, Transform, Xyz};
use test_support::scene::{noise, shading, waves};

use crate::engines;

/// Gaussian spots: their centres, widths and heights.
struct Spots(Vec<(Shift, f64, f64)>);

impl Spots {
    /// One for every so many `pixels` of a box.
    fn new(seed: u64, [least, most]: [Shift; 2], pixels: f64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed).fork();
        let count = (most - least).iter().map(|side| side.max(1.0)).product::<f64>() / pixels;
        let spot = |_| {
            let centre = least + (most - least).map(|side| side * random.f64());
            (centre, 1.5 + 2.0 * random.f64().powi(3), 20.0 + 40.0 * random.f64())
        };
        Self((0..count as usize).map(spot).collect())
    }

    fn flat(seed: u64) -> Self {
        Self::new(seed, [Shift::xy(-120.0, -120.0), Shift::xy(280.0, 280.0)], 60.0)
    }

    /// The `[z, y, x]` voxels of an image in which the point `p` of the scene lies at `map(p)`.
    fn volume(&self, shape: [usize; 3], map: Transform, seed: u64) -> Array3<f32> {
        let (mut voxels, back) = (Array3::from_elem(shape, 10.0), map.inverse());
        for &(centre, sigma, height) in &self.0 {
            let span = |axis: usize| {
                let reach =
                    4.5 * sigma * map.rows()[axis][..3].iter().map(|entry| entry * entry).sum::<f64>().sqrt();
                let edge = |by: f64| ((map.apply(centre)[axis] + by) as usize).min(shape[2 - axis]);
                edge(-reach)..edge(reach + 1.0)
            };
            let (columns, rows) = (span(0), span(1));
            for (z, y) in span(2).flat_map(|z| rows.clone().map(move |y| (z, y))) {
                for x in columns.clone() {
                    let away = back.apply(Shift::of([x, y, z])) - centre;
                    voxels[[z, y, x]] += (height * (-0.5 * away.dot(away) / (sigma * sigma)).exp()) as f32;
                }
            }
        }
        let noise = noise(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15), voxels.raw_dim(), 1.0);
        voxels + noise
    }

    fn plane(&self, [height, width]: [usize; 2], map: Transform, seed: u64) -> Array2<f32> {
        self.volume([1, height, width], map, seed).index_axis_move(Axis(0), 0)
    }

    fn pair(&self, side: usize, map: Transform) -> [Array2<f32>; 2] {
        [self.plane([side; 2], Transform::IDENTITY, 1), self.plane([side; 2], map, 2)]
    }
}

/// A turn about the middle of a square, and then a shift.
fn turned(side: usize, degrees: f64, scale: f64) -> Transform {
    let middle = (side - 1) as f64 / 2.0;
    Transform::from(Shift::xy(4.3, -2.6)) * Transform::turn(degrees, scale).about(Shift::xy(middle, middle))
}

fn sheared() -> Transform {
    Transform::from_rows([[1.03, 0.05, 0.0, -4.0], [0.0, 0.96, 0.0, 2.0], [0.0, 0.0, 1.0, 0.0]])
}

fn on_cpu(options: Options, [reference, moving]: &[Array2<f32>; 2]) -> Registration {
    Registrar::new(&Engine::cpu(), options).unwrap().pair(reference, moving).unwrap()
}

/// At every corner of a reference of `size`.
#[track_caller]
fn assert_maps(found: &Registration, truth: Transform, size: [usize; 3], tolerance: f64) {
    let map = found.transform().unwrap_or_else(|| panic!("{found:?} is not ok"));
    for number in 0..8 {
        let corner = Shift::of([0, 1, 2].map(|axis| (number >> axis & 1) * (size[axis] - 1)));
        let error = (map.apply(corner) - truth.apply(corner)).length();
        assert!(error <= tolerance, "{error} px off at {corner}: {found:?}");
    }
}

#[test]
fn any_turn_scale_and_shear_is_found() {
    let spots = Spots::flat(1);
    for (model, truth, tolerance) in [
        (Model::Rigid, turned(128, 0.5, 1.0), 0.03),
        (Model::Rigid, turned(128, 90.0, 1.0), 0.03),
        (Model::Rigid, turned(128, -163.0, 1.0), 0.03),
        (Model::Similarity, turned(128, 37.0, 0.5), 0.06),
        (Model::Similarity, turned(128, -112.0, 2.0), 0.15),
        (Model::Affine, turned(128, 141.0, 1.1) * sheared(), 0.06),
    ] {
        assert_maps(
            &on_cpu(Options::new().model(model), &spots.pair(128, truth)),
            truth,
            [128, 128, 1],
            tolerance,
        );
    }
}

#[test]
fn both_engines_give_a_batch_the_results_of_its_pairs() {
    let (spots, truths) = (Spots::flat(2), [turned(96, 25.0, 1.1), turned(96, -130.0, 0.9)]);
    let reference = spots.plane([96; 2], Transform::IDENTITY, 1).mapv(|pixel| (50.0 * pixel) as u16);
    let moving = truths.map(|truth| spots.plane([96; 2], truth, 2).mapv(|pixel| (50.0 * pixel) as u16));
    let (options, batch) = (Options::new().model(Model::Similarity), stack![Axis(0), moving[0], moving[1]]);
    let mut one_by_one = Reference::new(&Engine::cpu(), options.clone(), &reference).unwrap();
    for engine in engines() {
        let found = Registrar::new(&engine, options.clone()).unwrap().against(&reference, &batch).unwrap();
        for ((found, truth), moving) in found.iter().zip(truths).zip(&moving) {
            assert_maps(found, truth, [96, 96, 1], 0.06);
            assert_maps(found, one_by_one.register(moving).unwrap().transform().unwrap(), [96, 96, 1], 0.003);
        }
    }
}

#[test]
fn both_engines_take_a_batch_through_every_attempt() {
    let (spots, truth) = (Spots::flat(17), turned(56, 100.0, 1.0));
    let reference = spots.plane([56; 2], Transform::IDENTITY, 1);
    let (still, inverted) = (spots.plane([56; 2], Transform::IDENTITY, 2), -spots.plane([56; 2], truth, 3));
    let unrelated = Spots::flat(18).plane([56; 2], Transform::IDENTITY, 4);
    let batch = stack![Axis(0), still, unrelated, inverted, Array2::zeros((56, 56))];
    for engine in engines() {
        let mut registrar = Registrar::new(&engine, Options::new().model(Model::Rigid)).unwrap();
        let found = registrar.against(&reference, &batch).unwrap();
        assert_maps(&found[0], Transform::IDENTITY, [56, 56, 1], 0.1);
        assert_maps(&found[2], truth, [56, 56, 1], 0.1);
        assert_eq!([found[1].status(), found[3].status()], [Status::Unreliable, Status::NoSignal]);
    }
}

#[test]
fn stacks_turn_in_the_space_of_their_voxels() {
    let spots = Spots::new(3, [Shift::all(-12.0), Shift::all(60.0)], 300.0);
    let to_voxels = Transform::from_rows([[1.0, 0.0, 0.0, 0.0], [0.0, 1.0, 0.0, 0.0], [0.0, 0.0, 0.5, 0.0]]);
    let tilt = |degrees: f64| {
        let (sin, cos) = degrees.to_radians().sin_cos();
        Transform::from_rows([[1.0, 0.0, 0.0, 1.3], [0.0, cos, -sin, -0.8], [0.0, sin, cos, 1.1]])
    };
    let options = Options::new().model(Model::Rigid).voxel_size(Xyz::new(0.3, 0.3, 0.6));
    // The simulator takes the pair that needs no sweep.
    for (engine, [turn, tilted]) in engines().iter().zip([[9.0, -12.0], [2.0, 3.0]]) {
        let movement = (Transform::turn(turn, 1.0) * tilt(tilted)).about(Shift::all(18.0));
        let [reference, moving] = [(to_voxels, 1), (to_voxels * movement, 2)]
            .map(|(map, seed)| spots.volume([18, 40, 40], map, seed));
        let found = Registrar::new(engine, options.clone()).unwrap().pair(&reference, &moving).unwrap();
        assert_maps(&found, to_voxels * movement * to_voxels.inverse(), [40, 40, 18], 0.1);
    }
}

#[test]
fn sizes_shading_and_stains_may_differ() {
    let (spots, truth) =
        (Spots::flat(4), Transform::from(Shift::xy(130.0, 60.0)) * Transform::turn(70.0, 1.0));
    let (small, large) = (spots.plane([70, 90], Transform::IDENTITY, 1), spots.plane([190, 200], truth, 2));
    let rigid = || Options::new().model(Model::Rigid);
    assert_maps(&on_cpu(rigid(), &[small.clone(), &large * &shading([190, 200])]), truth, [90, 70, 1], 0.1);
    assert_maps(&on_cpu(rigid(), &[large.clone(), small.clone()]), truth.inverse(), [200, 190, 1], 0.2);
    let inverted = on_cpu(rigid(), &[small.clone(), large.mapv(|pixel| (-pixel / 100.0).exp())]);
    assert_maps(&inverted, truth, [90, 70, 1], 0.1);
    assert!(inverted.correlation() < -0.9, "{inverted:?}");
}

#[test]
fn masks_padding_and_overlays_are_left_out() {
    let truth = turned(128, 33.0, 1.0);
    let (pair, rigid) = (Spots::flat(5).pair(128, truth), || Options::new().model(Model::Rigid));
    let with = |change: &dyn Fn(&mut Array2<f32>)| {
        let mut pair = pair.clone();
        pair.iter_mut().for_each(change);
        pair
    };
    let fixed = 10.0 * Spots::flat(6).plane([128, 60], Transform::IDENTITY, 3);
    let mask = Mask::new(&Array2::from_shape_fn((128, 128), |(_, x)| x >= 60));
    let held = with(&|image| image.slice_mut(s![.., ..60]).assign(&fixed));
    assert_maps(&on_cpu(rigid().mask(mask), &held), truth, [128, 128, 1], 0.1);
    let round = with(&|image| {
        let is_outside = |(y, x): (usize, usize)| (x as f64 - 63.5).hypot(y as f64 - 63.5) > 60.0;
        image.indexed_iter_mut().filter(|(at, _)| is_outside(*at)).for_each(|(_, pixel)| *pixel = -500.0);
    });
    assert_maps(&on_cpu(rigid(), &round), truth, [128, 128, 1], 0.05);
    let barred = with(&|image| image.slice_mut(s![110..116, 70..120]).fill(3000.0));
    assert_maps(&on_cpu(rigid(), &barred), truth, [128, 128, 1], 0.05);
}

#[test]
fn unrelated_symmetric_and_featureless_pairs_are_not_ok() {
    let [first, other] = [7, 8].map(|seed| Spots::flat(seed).plane([96; 2], Transform::IDENTITY, seed));
    let middle = Shift::xy(47.5, 47.5);
    let sector = Spots::new(9, [Shift::xy(50.0, 50.0), Shift::xy(75.0, 75.0)], 50.0).0;
    let copies =
        |turn: Transform| sector.iter().map(move |&(at, sigma, height)| (turn.apply(at), sigma, height));
    let threefold = Spots(
        [0.0, 120.0, 240.0]
            .map(|by| Transform::turn(by, 1.0).about(middle))
            .into_iter()
            .flat_map(copies)
            .collect(),
    );
    let disc = Spots(vec![(middle, 12.0, 200.0)]).pair(96, turned(96, 3.0, 1.0));
    let rigid = || Options::new().model(Model::Rigid);
    for model in [Model::Rigid, Model::Affine] {
        let status = |pair: &[_; 2]| on_cpu(Options::new().model(model), pair).status();
        assert_eq!(status(&[first.clone(), other.clone()]), Status::Unreliable);
        assert_eq!(status(&Spots(Vec::new()).pair(96, Transform::IDENTITY)), Status::Unreliable);
        assert_eq!(status(&disc), Status::Unreliable);
        assert_eq!(status(&[first.clone(), Array2::zeros((96, 96))]), Status::NoSignal);
    }
    let two_beads = Spots([-15.0, 15.0].map(|x| (middle + Shift::xy(x, 0.0), 2.0, 200.0)).to_vec());
    assert_eq!(on_cpu(rigid(), &two_beads.pair(96, turned(96, 0.0, 1.0))).status(), Status::Unreliable);
    assert_eq!(on_cpu(rigid().max_turn(5.0), &disc).status(), Status::Unreliable);
    let (truth, pair) = (turned(96, 20.0, 1.0), threefold.pair(96, turned(96, 20.0, 1.0)));
    assert_eq!(on_cpu(rigid(), &pair).doubt(), Some(Doubt::Symmetric));
    assert_maps(&on_cpu(rigid().max_turn(45.0), &pair), truth, [96, 96, 1], 0.1);
}

#[test]
fn a_lone_cell_that_changes_does_not_vouch_for_the_corners_of_a_wide_field() {
    let (middle, truth) = (Shift::xy(255.5, 255.5), turned(512, 3.0, 1.0));
    for seed in [1, 8] {
        let mut granules =
            Spots::new(seed, [middle - Shift::xy(60.0, 60.0), middle + Shift::xy(60.0, 60.0)], 300.0).0;
        granules.retain(|&(at, ..)| (at - middle).length() < 60.0);
        // Each granule has another brightness in each image, and so has the haze around them.
        let mut random = fastrand::Rng::with_seed(seed).fork();
        let pair = [Transform::IDENTITY, truth].map(|map| {
            let own = granules.iter().map(|&(at, _, height)| (at, 7.0, height * (1.0 + 2.0 * random.f64())));
            Spots(own.collect()).plane([512; 2], map, random.u64(..))
                + waves(random.u64(..), 20.0, [512; 2], [0.0; 2])
        });
        let found = on_cpu(Options::new().model(Model::Rigid), &pair);
        assert_eq!(found.doubt(), Some(Doubt::Imprecise), "{found:?}");
        // A section that filled the field would be allowed that much.
        assert!((0.5..2.0).contains(&found.standard_error().length()), "{found:?}");
    }
}

#[test]
fn a_doubt_names_the_model_to_use() {
    let spots = Spots::flat(10);
    for (model, truth, wider) in [
        (Model::Translation, turned(160, 0.0, 1.0), None),
        (Model::Translation, turned(160, 0.3, 1.0), None),
        (Model::Translation, turned(160, 1.8, 1.0), Some(Model::Rigid)),
        (Model::Translation, turned(160, 50.0, 1.0), Some(Model::Rigid)),
        (Model::Translation, turned(160, 1.0, 1.03), Some(Model::Similarity)),
        (Model::Translation, sheared(), Some(Model::Affine)),
        (Model::Rigid, turned(160, 50.0, 1.03), Some(Model::Similarity)),
        (Model::Similarity, sheared(), Some(Model::Affine)),
    ] {
        let found = on_cpu(Options::new().model(model), &spots.pair(160, truth));
        assert_eq!(found.doubt(), wider.map(Doubt::Turned), "{truth:?} as {model}");
    }
    let changed = spots.pair(160, turned(160, 0.0, 1.0));
    let changed = [0, 1]
        .map(|side| &changed[side] + &Spots::flat(11 + side as u64).plane([160; 2], Transform::IDENTITY, 5));
    assert_eq!(on_cpu(Options::new(), &changed).status(), Status::Ok);
}

#[test]
fn the_fast_method_doubts_a_towering_peak_that_a_turn_has_widened() {
    let spots = Spots::flat(19);
    // The corners are 180 px from the middle, and so left 0, 0.9, 3.5 and 3.6 px off.
    for (truth, wider) in [
        (turned(256, 0.0, 1.0), None),
        (turned(256, 0.3, 1.0), None),
        (turned(256, 1.1, 1.0), Some(Model::Rigid)),
        (turned(256, 0.0, 1.02), Some(Model::Similarity)),
    ] {
        let found = on_cpu(Options::new().method(Method::Fast), &spots.pair(256, truth));
        assert_eq!(found.doubt(), wider.map(Doubt::Turned), "{truth:?}");
    }
}

#[test]
fn a_turn_is_doubted_by_either_method_where_the_content_lies_only_in_the_middle() {
    for reach in [40.0, 75.0, 120.0] {
        let spots = Spots::new(21, [255.5 - reach, 255.5 + reach].map(|along| Shift::xy(along, along)), 30.0);
        // The corners are 361 px from the middle, and so left 0, 0.6 and 5 px off.
        for (degrees, wider) in [(0.0, None), (0.1, None), (0.8, Some(Model::Rigid))] {
            let pair = spots.pair(512, turned(512, degrees, 1.0));
            for method in [Method::Fast, Method::Robust] {
                let found = on_cpu(Options::new().method(method), &pair);
                assert_eq!(found.doubt(), wider.map(Doubt::Turned), "{reach} px, {degrees}°, {method:?}");
            }
        }
    }
}

#[test]
fn a_shift_is_doubted_for_a_turn_inside_a_round_outline_and_not_for_a_part_that_moves() {
    let spots = Spots::flat(15);
    let core = |map: Transform, seed| {
        let (middle, mut image) = (map.apply(Shift::xy(79.5, 79.5)), spots.plane([160; 2], map, seed));
        for ((y, x), pixel) in image.indexed_iter_mut() {
            *pixel =
                (*pixel + 300.0) / (1.0 + ((Shift::of([x, y, 0]) - middle).length() - 60.0).exp() as f32);
        }
        image + noise(seed + 77, imagekit::ndarray::Dim([160; 2]), 1.0)
    };
    let cores = [core(Transform::IDENTITY, 1), core(turned(160, 70.0, 1.0), 2)];
    assert_eq!(on_cpu(Options::new(), &cores).doubt(), Some(Doubt::Turned(Model::Rigid)));

    let mut pair = spots.pair(160, Shift::xy(5.0, 3.0).into());
    let part = spots.plane([160, 45], Shift::xy(8.0, 5.0).into(), 3);
    pair[1].slice_mut(s![.., ..45]).assign(&part);
    assert_eq!(on_cpu(Options::new(), &pair).status(), Status::Ok);
}

#[test]
fn a_turn_is_doubted_where_the_content_fills_one_corner() {
    let spots = Spots::new(3, [Shift::xy(205.0, 130.0), Shift::xy(250.0, 250.0)], 60.0);
    let noisy = |degrees: f64| {
        let [reference, moving] = spots.pair(256, turned(256, degrees, 1.0));
        [(reference, 5), (moving, 6)].map(|(image, seed)| noise(seed, image.raw_dim(), 12.0) + image)
    };
    assert_eq!(on_cpu(Options::new(), &noisy(1.5)).doubt(), Some(Doubt::Turned(Model::Rigid)));
    assert_eq!(on_cpu(Options::new(), &noisy(0.0)).doubt(), None);
}

#[test]
fn transforms_compose_and_align() {
    let (spots, maps) =
        (Spots::flat(13), [Transform::IDENTITY, turned(96, 30.0, 1.0), turned(96, 75.0, 1.0)]);
    let images = maps.map(|map| spots.plane([96; 2], map, 1));
    let [first, second] = [0, 1].map(|at| {
        on_cpu(Options::new().model(Model::Rigid), &[images[at].clone(), images[at + 1].clone()])
            .transform()
            .unwrap()
    });
    let aligned = Resampler::undoing(second * first).apply(&Engine::cpu(), &images[2]).unwrap();
    let left = (&aligned - &images[0]).slice(s![24..72, 24..72]).std(0.0);
    assert!(left < 1.5, "{left} is more than the noise of both");
}

#[cfg(feature = "cli")]
#[test]
fn the_command_prints_matrices_and_aligns() {
    use imagekit::io::{ImageFile, WriteOptions, write_image};
    use serde_json::Value;

    let (folder, spots) = (test_support::imagekit!().folder(), Spots::flat(14));
    let truths = [turned(96, 40.0, 1.0), turned(96, -100.0, 1.0)];
    let ([reference, first], second) = (spots.pair(96, truths[0]), spots.plane([96; 2], truths[1], 3));
    write_image(folder.path("a.tif"), reference.view(), WriteOptions::new()).unwrap();
    write_image(folder.path("b.tif"), first.view(), WriteOptions::new()).unwrap();
    write_image(folder.path("both.tif"), stack![Axis(0), first, second].view(), WriteOptions::new()).unwrap();
    let run = |line: &str, status| folder.run(&format!("--device cpu register a.tif {line}"), status);

    assert!(run("b.tif", 3).0.contains("'rigid'"));
    let text = run("b.tif --model similarity", 0).0;
    let after = |word: &str| text.split(word).nth(1).unwrap()[..6].parse::<f64>().unwrap();
    assert!((after("turn ") - 40.0).abs() < 0.03 && (after("scale ") - 1.0).abs() < 1e-3, "{text}");
    assert!(run("both.tif --model rigid", 1).1.contains("--each-plane"));
    run("b.tif --model rigid --voxel-size 1,0,1", 2);

    let answers: Value =
        serde_json::from_str(&run("both.tif --model rigid --each-plane --json -o c.tif", 0).0).unwrap();
    for (plane, [x, y, _]) in truths.map(|truth| truth.rows()).into_iter().enumerate() {
        let matrix: [[f64; 3]; 3] = serde_json::from_value(answers[plane]["matrix"].clone()).unwrap();
        let expected = [[x[0], x[1], x[3]], [y[0], y[1], y[3]], [0.0, 0.0, 1.0]];
        assert!(
            matrix.as_flattened().iter().zip(expected.as_flattened()).all(|(a, b)| (a - b).abs() < 0.04),
            "{answers}"
        );
    }
    let aligned = imagekit::Buffer::of(&ImageFile::open(folder.path("c.tif")).unwrap()).unwrap();
    let aligned =
        Array3::from_shape_vec((2, 96, 96), bytemuck::cast_slice::<_, f32>(&aligned.bytes).to_vec()).unwrap();
    assert!((aligned - reference).slice(s![.., 24..72, 24..72]).std(0.0) < 1.5);
}

#[cfg(feature = "cli")]
#[test]
fn the_output_has_its_true_pixel_size_and_a_model_that_was_asked_for_is_applied() {
    use imagekit::io::{ImageFile, ImageWriter, WriteOptions};
    use imagekit::{Source, View};

    let (folder, spots) = (test_support::imagekit!().folder(), Spots::flat(16));
    for (name, map, pixel) in [
        ("a.tif", Transform::IDENTITY, None),
        ("b.tif", turned(160, 10.0, 1.5), Some(0.2)),
        ("c.tif", turned(160, 1.8, 1.0), Some(0.9)),
    ] {
        let image = spots.plane([160; 2], map, name.as_bytes()[0].into());
        let mut metadata = View::new(&image).metadata();
        (metadata.calibration.x, metadata.calibration.y) = (pixel, pixel);
        let mut writer = ImageWriter::create(folder.path(name), &metadata, WriteOptions::new()).unwrap();
        imagekit::copy(&View::new(&image), &mut writer, |_| ()).unwrap();
        writer.finish().unwrap();
    }
    let run = |line: &str, status| folder.run(&format!("--device cpu register {line}"), status).1;
    run("a.tif b.tif --model similarity -o scaled.tif", 0);
    let pixel = ImageFile::open(folder.path("scaled.tif")).unwrap().calibration().x.unwrap();
    assert!((pixel - 0.3).abs() < 1e-3, "{pixel}");
    assert!(run("b.tif c.tif --model similarity", 0).contains("resample"));

    assert!(run("a.tif c.tif -o shifted.tif", 3).contains("--model translation"));
    assert!(!folder.path("shifted.tif").exists());
    run("a.tif c.tif --model translation -o shifted.tif", 3);
    assert!(folder.path("shifted.tif").exists());
}

#[test]
fn odd_input_gives_an_error_or_a_status() {
    let affine = || Options::new().model(Model::Affine);
    for options in [
        affine().max_turn(-1.0),
        affine().voxel_size(Xyz::new(1.0, 1.0, 0.0)),
        affine().voxel_size(Xyz::all(f64::NAN)),
    ] {
        assert!(Registrar::new(&Engine::cpu(), options).is_err());
    }
    let mut registrar = Registrar::new(&Engine::cpu(), affine()).unwrap();
    let mut register = |[a, b]: [[usize; 3]; 2]| {
        let [a, b] = [(a, 1), (b, 99)].map(|(shape, seed)| noise(seed, imagekit::ndarray::Dim(shape), 1.0));
        registrar.pair(&a, &b).map(|found| found.status())
    };
    assert!(register([[1, 20, 20], [5, 20, 20]]).unwrap_err().to_string().contains("slices"));
    for shapes in
        [[[1, 1, 1]; 2], [[1, 1, 50]; 2], [[1, 3, 3], [1, 40, 2]], [[2, 5, 5]; 2], [[9, 1, 1], [3, 9, 9]]]
    {
        assert_ne!(register(shapes).unwrap(), Status::Ok, "{shapes:?}");
    }
}
