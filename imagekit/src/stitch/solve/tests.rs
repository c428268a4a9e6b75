use std::time::Instant;

use fastrand::Rng;

use super::*;
use crate::register::Covariance;
use crate::stitch::{Position, neighbours};

fn sure(shift: Shift, error: f64) -> Matches {
    let covariance = Covariance::diagonal(Shift::xy(error, error) * 0.5_f64.sqrt());
    Matches {
        all: vec![Match { shift, covariance, correlation: 0.9, evidence: 37.0 }],
        is_sure: true,
        ..Matches::default()
    }
}

#[test]
fn least_squares_leaves_no_gradient_at_any_point() {
    let mut random = Rng::with_seed(1);
    for count in [1, 2, 5, 40, 300] {
        let vector = |random: &mut Rng| Shift::from_fn(|_| 100.0 * random.f64());
        let mut points: Vec<_> = (0..count).map(|_| vector(&mut random)).collect();
        let constraint = |_| Constraint {
            ends: [(); 2].map(|()| random.usize(..count)),
            offset: vector(&mut random),
            // Coupled enough not to be taken apart.
            weight: DMat3::from_diagonal(vector(&mut random).to_array().into()) * 0.001
                + DMat3::from_cols_array(&[0.1; 9]),
        };
        let constraints: Vec<_> = (0..3 * count / 2)
            .map(constraint)
            .filter(|constraint| constraint.ends[0] != constraint.ends[1])
            .collect();
        least_squares(&mut points, &constraints);

        // The gradient of the sum of squares.
        let mut gradient = vec![[0.0; 3]; count];
        for Constraint { ends: [a, b], offset, weight } in constraints {
            let pull = weight * glam::DVec3::from((points[b] - points[a] - offset).to_array());
            for axis in 0..3 {
                gradient[a][axis] -= pull[axis];
                gradient[b][axis] += pull[axis];
            }
        }
        assert!(gradient.as_flattened().iter().all(|term| term.abs() < 1e-9), "{gradient:?}");
    }
}

/// An overview lies under every tile. Eliminating it early would fill the whole matrix.
#[test]
fn a_grid_with_a_hub_is_solved_exactly() {
    let (side, hub) = (150, 0);
    let truth: Vec<_> = (0..side * side).map(|at| Shift::of([at % side, at / side, at % 7])).collect();
    let ends = (1..truth.len()).flat_map(|at| [[hub, at], [at - 1, at], [at.saturating_sub(side), at]]);
    let exact =
        |ends @ [a, b]: [usize; 2]| Constraint { ends, offset: truth[b] - truth[a], weight: DMat3::IDENTITY };
    let mut points = vec![Shift::ZERO; truth.len()];
    least_squares(&mut points, &ends.map(exact).collect::<Vec<_>>());
    assert!(points.iter().zip(&truth).all(|(&point, &truth)| (point - points[hub] - truth).length() < 1e-6));
}

#[test]
fn a_tile_that_only_an_imprecise_link_ties_is_in_doubt_though_the_link_is_sure() {
    let tile = |column: u8| Tile {
        name: String::new(),
        position: Position::xy(900.0 * f64::from(column), 0.0),
        size: [1000, 1000, 1],
    };
    let tiles = [0, 1, 2].map(tile);
    let pairs = neighbours::pairs(&tiles);
    for (last_error, last_basis) in [(0.1, Basis::Links), (0.8, Basis::Ambiguous)] {
        let find = |pair: &Pair| {
            let error = if pair.tiles.contains(&2) { last_error } else { 0.01 };
            let shift = -pair.nominal - Shift::xy(0.0, 2.0);
            sure(shift, error)
        };
        let matches: Vec<_> = pairs.iter().map(find).collect();
        let placement = solve(&Graph { tiles: &tiles, pairs: &pairs, matches: &matches });
        assert_eq!(placement.bases, [Basis::Links, Basis::Links, last_basis]);
        assert!((placement.positions[2].y - 4.0).abs() < 1e-9, "{placement:?}");
    }
}

/// A twentieth of the tiles are blank and a tenth of the links empty; one in a hundred is false, and the rest err by 0.05 px.
#[test]
fn a_hundred_thousand_tiles_are_solved_in_seconds() {
    let (side, mut random) = (317, Rng::with_seed(2));
    let tile = |at: usize| Tile {
        name: String::new(),
        position: Position::xy(-900.0 * (at % side) as f64, -900.0 * (at / side) as f64),
        size: [1000, 1000, 1],
    };
    let tiles: Vec<_> = (0..side * side).map(tile).collect();
    let scatter = |random: &mut Rng, most: f64| {
        Shift::xy(most * (2.0 * random.f64() - 1.0), most * (2.0 * random.f64() - 1.0))
    };
    let truth: Vec<_> = tiles.iter().map(|tile| tile.position + scatter(&mut random, 8.0)).collect();

    let start = Instant::now();
    let pairs = neighbours::pairs(&tiles);
    assert_eq!(pairs.len(), 2 * side * (side - 1));
    let is_blank: Vec<_> = tiles.iter().map(|_| random.u32(..20) == 0).collect();
    let find = |&Pair { tiles: [a, b], .. }: &Pair| {
        let error = match random.u32(..100) {
            draw if draw < 10 || is_blank[a] || is_blank[b] => return Matches::default(),
            20 => scatter(&mut random, 300.0),
            _ => scatter(&mut random, 0.06),
        };
        let shift = truth[a] - truth[b] - error;
        sure(shift, 0.05)
    };
    let matches: Vec<_> = pairs.iter().map(find).collect();
    let placement = solve(&Graph { tiles: &tiles, pairs: &pairs, matches: &matches });
    println!("{} tiles in {:.1?}", tiles.len(), start.elapsed());

    let gap = |tile: usize| placement.positions[tile] - truth[tile];
    let usual = Shift::from_fn(|axis| stage::median((0..tiles.len()).map(|tile| gap(tile)[axis])));
    let linked = (0..tiles.len()).filter(|&tile| placement.bases[tile] == Basis::Links);
    let errors: Vec<_> = linked.map(|tile| (gap(tile) - usual).length()).collect();
    // Where a tile's only link is false, nothing shows it: that is one in 4,000.
    let wrong = errors.iter().filter(|&&error| error > 0.3).count();
    assert!(
        errors.len() > tiles.len() * 94 / 100 && wrong < tiles.len() / 2000,
        "{wrong} of {}",
        errors.len()
    );
    assert!(stage::median(errors.into_iter()) < 0.07);
}

#[test]
fn one_link_does_not_rescale_the_stage_but_two_that_agree_do() {
    let tile = |column: u8| Tile {
        name: String::new(),
        position: Position::xy(900.0 * f64::from(column), 0.0),
        size: [1000, 1000, 1],
    };
    let tiles = [0, 1, 2, 3, 4].map(tile);
    let pairs = neighbours::pairs(&tiles);
    for (linked, step) in [(1, 900.0), (2, 700.0)] {
        let find = |pair: &Pair| match pair.tiles[0].max(pair.tiles[1]) <= linked {
            true => sure(-pair.nominal * (700.0 / 900.0), 0.01),
            false => Matches::default(),
        };
        let matches: Vec<_> = pairs.iter().map(find).collect();
        let positions = solve(&Graph { tiles: &tiles, pairs: &pairs, matches: &matches }).positions;
        assert!((positions[4].x - positions[3].x - step).abs() < 1e-6, "{positions:?}");
    }
}
