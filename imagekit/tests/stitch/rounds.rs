//! Aligning later rounds to the first, and fusing them.

use fastrand::Rng;
use imagekit::ndarray::{Array2, Array3, s};
use imagekit::stitch::{
    Alignment, Blend, FirstRound, Footing, FuseOptions, Mosaic, PlaceOptions, Placement, Position, Scan,
    place,
};
use imagekit::{Engine, Executor, Interpolation, Mask, SampleType, Source, Transform, Xyz};

use crate::scene::normal;
use crate::slide::{Field, Round, moved};

fn scan(fields: &[Field]) -> Scan<'_> {
    Scan::from_arrays(fields.iter().map(|field| (&field.pixels, field.stage))).unwrap()
}

/// On the CPU, or on the card if there is one.
fn align(first: &Scan<'_>, later: &Scan<'_>) -> (Placement, Alignment) {
    let engine =
        if cuda_sim::select() == cuda_sim::Target::Gpu { Engine::gpu(0).unwrap() } else { Engine::cpu() };
    let placement = place(&engine, first, PlaceOptions::new(), |_| {}).unwrap();
    let mut first = FirstRound::new(&engine, first, &placement, PlaceOptions::new()).unwrap();
    let alignment = first.align(later, PlaceOptions::new(), |_| {}).unwrap();
    (placement, alignment)
}

/// For each later tile, its footing and the error of its worst corner. The slide is where the first round's middle tile has it.
fn outcome(first: &[Field], later: &[Field]) -> (Vec<(Footing, f64)>, Alignment) {
    let (placement, alignment) = align(&scan(first), &scan(later));
    let to_first =
        Transform::from(placement.positions()[first.len() / 2]) * first[first.len() / 2].truth.inverse();
    let of_tile = |(field, tile): (&Field, &imagekit::stitch::AlignedTile)| {
        let (depth, height, width) = field.pixels.dim();
        let corners = (0..8_usize)
            .map(|n| Xyz::from_fn(|axis| ((n >> axis & 1) * ([width, height, depth][axis] - 1)) as f64));
        let errors = corners
            .map(|corner| (tile.transform().apply(corner) - (to_first * field.truth).apply(corner)).length());
        (tile.footing(), errors.fold(0.0, f64::max))
    };
    (later.iter().zip(alignment.tiles()).map(of_tile).collect(), alignment)
}

#[track_caller]
fn assert_matched(first: &[Field], later: &[Field], tolerance: f64) -> Alignment {
    let (tiles, alignment) = outcome(first, later);
    assert!(
        tiles.iter().all(|&(footing, error)| footing == Footing::Matched && error <= tolerance),
        "{tiles:.3?}"
    );
    assert_eq!(alignment.warnings(), [""; 0]);
    alignment
}

#[test]
fn a_slide_that_comes_back_askew_and_swollen_is_aligned() {
    let later = Round { to_slide: moved(-1.5, 1.003, [14.0, -9.0]), seed: 1, ..Round::default() };
    let alignment = assert_matched(&Round::default().fields(), &later.fields(), 0.06);
    assert!(
        (alignment.movement().degrees() + 1.5).abs() < 0.01
            && (alignment.movement().scale() - 1.003).abs() < 2e-4
    );
    // Each round's positions are as far off as its first tile.
    assert!((alignment.shift() - Position::xy(14.0, -9.0)).length() < 9.0, "{alignment}");
}

#[test]
fn the_slide_may_lie_at_any_angle_under_another_grid() {
    let first = Round { grid: [5, 5], ..Round::default() }.fields();
    for (degrees, scale) in [(180.0, 1.0), (-63.0, 1.1)] {
        let to_slide = Transform::from(Position::xy(170.0, 150.0)) * moved(degrees, scale, [0.0; 2]);
        let mut later =
            Round { size: [256, 224, 1], grid: [2, 2], step: 190.0, to_slide, seed: 2, specimen: 0 }.fields();
        later.iter_mut().for_each(|field| field.stage += Position::xy(-70_000.0, 9_000.0));
        assert_matched(&first, &later, 0.08);
    }
}

#[test]
fn tiles_beyond_the_first_round_follow_by_their_links() {
    let later = Round { to_slide: moved(0.8, 1.0, [-215.0, 20.0]), seed: 3, ..Round::default() };
    let (tiles, alignment) = outcome(&Round::default().fields(), &later.fields());
    for (n, &(footing, error)) in tiles.iter().enumerate() {
        assert!(
            footing == if n % 3 == 2 { Footing::Outside } else { Footing::Matched } && error < 0.15,
            "{tiles:.3?}"
        );
    }
    assert!(alignment.warnings()[0].ends_with("tile 2, tile 5, tile 8"), "{:?}", alignment.warnings());
}

#[test]
fn a_tile_that_lost_its_tissue_follows_its_neighbours_and_is_named() {
    let mut later = Round { to_slide: moved(1.0, 1.0, [20.0, 11.0]), seed: 4, ..Round::default() }.fields();
    later[4].lose_tissue();
    // Here the first round has lost it, and the tile's own links place it.
    let mut first = Round::default().fields();
    first[8].lose_tissue();
    let (tiles, alignment) = outcome(&first, &later);
    // The stage errs by up to 3 px along each axis.
    assert!(tiles[4].0 == Footing::Neighbours && tiles[4].1 < 6.0, "{tiles:.3?}");
    assert!((0..8).all(|n| n == 4 || (tiles[n].0 == Footing::Matched && tiles[n].1 < 0.1)), "{tiles:.3?}");
    assert!(tiles[8].1 < 0.2, "{tiles:.3?}");
    assert!(alignment.warnings()[0].contains("tissue is lost") && alignment.warnings()[0].contains("tile 4"));
}

#[test]
fn a_tile_that_turned_by_itself_keeps_its_own_turn() {
    let round = Round { to_slide: moved(0.3, 1.0, [5.0, 5.0]), seed: 5, ..Round::default() };
    for degrees in [0.4, 6.0] {
        let mut later = round.fields();
        later[4] = round.field(later[4].stage, moved(degrees, 1.005, [4.0, -7.0]) * later[4].truth);
        assert_matched(&Round::default().fields(), &later, 0.12);
    }
}

#[test]
fn the_cameras_pattern_does_not_hold_a_slide_that_hardly_moved() {
    let mut random = Rng::with_seed(1);
    let pattern = Array3::from_shape_simple_fn((1, 192, 192), || 6.0 * normal(&mut random));
    let [first, later] = [0, 6].map(|seed| {
        let mut fields = Round { grid: [4, 3], seed, ..Round::default() }.fields();
        fields.iter_mut().for_each(|field| field.pixels += &pattern);
        fields
    });
    assert_matched(&first, &later, 0.2);
}

#[test]
fn another_slide_is_not_aligned() {
    let (tiles, alignment) = outcome(
        &Round::default().fields(),
        &Round { specimen: 1 << 40, seed: 7, ..Round::default() }.fields(),
    );
    assert!(alignment.has_failed() && tiles.iter().all(|&(footing, _)| footing == Footing::Stage));
    assert!(alignment.warnings()[0].starts_with("no tile matches the first round"));
}

#[test]
fn stacks_are_aligned_in_depth_too() {
    let round = Round { size: [128, 128, 20], grid: [2, 1], step: 96.0, ..Round::default() };
    let first = round.fields();
    let to_slide = Transform::from(Position::new(0.0, 0.0, 2.4)) * moved(0.7, 1.0, [-3.0, 6.0]);
    assert_matched(&first, &Round { to_slide, seed: 8, ..round }.fields(), 0.12);
}

#[test]
fn a_memory_limit_changes_nothing() {
    let (first, later) = (
        Round::default().fields(),
        Round { to_slide: moved(1.0, 1.0, [3.0; 2]), seed: 9, ..Round::default() }.fields(),
    );
    let limited = Executor::new()
        .memory_limit(1 << 20)
        .run(|| imagekit::Result::<_>::Ok(outcome(&first, &later).0))
        .unwrap();
    assert!(
        limited.iter().all(|&(footing, error)| footing == Footing::Matched && error < 0.06),
        "{limited:.3?}"
    );
}

#[test]
fn every_blend_shows_each_round_at_the_same_place_of_the_slide() {
    let (first, later) = (
        Round::default().fields(),
        Round { to_slide: moved(30.0, 1.0, [9.0, 4.0]), seed: 10, ..Round::default() }.fields(),
    );
    let (placement, alignment) = align(&scan(&first), &scan(&later));
    // In place of their pixels, each tile has x on the slide, which is above 0.
    let [first, later] = [first, later].map(|fields| {
        let places = |field: &Field| Field {
            pixels: &field.with_places().slice(s![1, .., .., ..]) + 1000.0,
            ..field.clone()
        };
        Vec::from_iter(fields.iter().map(places))
    });
    let scans = [scan(&first), scan(&later)];
    for blend in [Blend::Feathered, Blend::Average, Blend::Maximum, Blend::Overlay] {
        let options = FuseOptions::new().blend(blend).interpolation(Interpolation::Linear);
        let alone = Mosaic::new(&scans[0], placement.positions(), options.clone()).unwrap();
        let (origin, extent) = (alone.origin(), alone.extent());
        let mosaic = alone.with_round(&scans[1], &alignment, options).unwrap();
        assert!((origin - mosaic.origin()).iter().all(|grown| (grown - grown.round()).abs() < 1e-9));
        let mut plane = Array2::<f32>::zeros((mosaic.extent().height, mosaic.extent().width));
        mosaic.read_into(0, 1, Xyz::all(0), &mut plane).unwrap();
        let to_slide = first[4].truth * (mosaic.origin() - placement.positions()[4]).into();
        for ((y, x), &value) in plane.indexed_iter() {
            let place = to_slide.apply(Position::of([x, y, 0]));
            // How far it lies inside each tile.
            let depths = later
                .iter()
                .map(|field| field.truth.inverse().apply(place))
                .map(|at| at.x.min(at.y).min(191.0 - at.x.max(at.y)));
            let tolerance = if depths.clone().any(|depth| (-0.6..0.1).contains(&depth)) { 0.8 } else { 0.06 };
            match depths.fold(f64::MIN, f64::max) {
                ..-0.6 => assert_eq!(value, 0.0),
                -0.4.. => assert!(
                    (f64::from(value) - 1000.0 - place.x).abs() < tolerance,
                    "{blend:?} at {x}, {y}: {value}"
                ),
                _ => {}
            }
        }
        // The turned round is whole, and touches the mosaic's edges.
        assert!([plane.row(1), plane.column(1)].iter().all(|edge| edge.iter().any(|&value| value > 0.0)));
        let cropped = mosaic.cropped_to_first_round();
        assert_eq!((cropped.origin(), cropped.extent()), (origin, extent));
    }
}

#[test]
fn a_later_round_is_corrected_masked_and_filled_as_a_plain_scan_is() {
    let mut random = Rng::with_seed(2);
    let mut tiles = [(); 3].map(|()| Array2::from_shape_simple_fn((70, 600), || random.u16(100..1000)));
    tiles[1].slice_mut(s![..20, ..]).fill(0);
    let positions = [Position::xy(0.0, 0.0), Position::xy(500.25, 30.5), Position::xy(20.75, 61.0)];
    let later = Scan::from_arrays(tiles.iter().zip(positions)).unwrap();
    let bytes = Array2::from_elem((10, 10), 200_u8);
    let first = Scan::from_arrays([(&bytes, Position::ZERO)]).unwrap();
    let mask = Mask::new(&Array2::from_shape_fn((70, 600), |(y, x)| y > 9 || x % 50 > 9));
    let flat = Array3::from_shape_fn((1, 70, 600), |(_, y, x)| (500 + x + y) as f32);
    for blend in [Blend::Feathered, Blend::Average, Blend::Maximum, Blend::Overlay] {
        let options = FuseOptions::new()
            .blend(blend)
            .interpolation(Interpolation::Cubic)
            .mask(mask.clone())
            .flat(flat.clone())
            .fill(7.0);
        let plain = Mosaic::new(&later, &positions, options.clone()).unwrap();
        let both = Mosaic::new(&first, &[Position::ZERO], FuseOptions::new()).unwrap();
        let both = both.with_round(&later, &Alignment::of_layout(&first, &later), options).unwrap();
        assert_eq!((both.sample_type(), both.extent()), (SampleType::U16, plain.extent()));
        let [expected, found, widened] = [(&plain, 0), (&both, 1), (&both, 0)].map(|(mosaic, channel)| {
            let mut plane = Array2::<u16>::zeros((plain.extent().height, plain.extent().width));
            mosaic.read_into(0, channel, Xyz::all(0), &mut plane).map(|()| plane).unwrap()
        });
        assert_eq!((widened[(9, 9)], widened[(10, 10)]), (200, 0));
        // A turned tile's feathering follows the fractions of its position too.
        let tolerance = if blend == Blend::Feathered { 200 } else { 1 };
        assert!(expected.iter().zip(&found).all(|(a, &b)| a.abs_diff(b) <= tolerance), "{blend:?}");
        assert!(
            expected.iter().zip(&found).map(|(a, &b)| f64::from(a.abs_diff(b))).sum::<f64>()
                < 0.5 * found.len() as f64
        );
    }
}
