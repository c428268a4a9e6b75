//! Layouts from name patterns.

use imagekit::stitch::{Corner, Grid, Layout, Order, Scan};
use imagekit::{Result, Xy};

use crate::{Folder, assert_says, assert_tiles, tiles};

fn open(folder: &Folder, grid: &Grid) -> Result<Scan<'static>> {
    Scan::open(&Layout::from_grid(folder.path(), grid)?)
}

#[test]
fn a_running_number_goes_from_any_corner_in_any_order() {
    let folder = Folder::with_tiles((1..=6).map(|n| format!("t{n:02}.tif")));
    for (origin, order, picture) in [
        (Corner::TopLeft, Order::Rows, ["123", "456"]),
        (Corner::TopLeft, Order::Columns, ["135", "246"]),
        (Corner::TopLeft, Order::SnakeRows, ["123", "654"]),
        (Corner::TopLeft, Order::SnakeColumns, ["145", "236"]),
        (Corner::TopRight, Order::Rows, ["321", "654"]),
        (Corner::BottomLeft, Order::SnakeRows, ["654", "123"]),
        (Corner::BottomRight, Order::SnakeColumns, ["632", "541"]),
    ] {
        let scan = open(
            &folder,
            &Grid::new("t{pp}.tif", Xy::new(10.0, 20.0)).size(3, 2).origin(origin).order(order),
        )
        .unwrap();
        assert!(scan.warnings().is_empty() && scan.tiles().len() == 6);
        for (name, [x, y, _]) in tiles(&scan) {
            assert!(x % 90.0 == 0.0 && y % 40.0 == 0.0, "{x}, {y}");
            assert_eq!(
                picture[y as usize / 40].as_bytes()[x as usize / 90],
                name.as_bytes()[2],
                "{origin:?} {order:?}"
            );
        }
    }
}

#[test]
fn rows_and_columns_show_the_size_and_the_gaps() {
    let folder =
        Folder::with_tiles(["r9/c1_r9.tif", "r9/c2_r9.tif", "r10/c2_r10.tif", "r10/c1_r9.tif", "r11"]);
    let scan = open(&folder, &Grid::new("r{r}/c{c}_r{r}.tif", Xy::all(10.0))).unwrap();
    let expected = [
        ("r9/c1_r9.tif", [0.0; 3]),
        ("r9/c2_r9.tif", [90.0, 0.0, 0.0]),
        ("r10/c2_r10.tif", [90.0, 45.0, 0.0]),
    ];
    assert_tiles(&scan, &expected);
    assert_says(scan.warnings().concat(), &["2 columns and 2 rows lacks r10/c1_r10.tif"]);

    let folder = Folder::with_tiles(["0000.tif", "0100.tif"]);
    let scan = open(&folder, &Grid::new("{yy}{xx}.tif", Xy::all(0.0)).origin(Corner::BottomLeft)).unwrap();
    assert_tiles(&scan, &[("0000.tif", [0.0, 50.0, 0.0]), ("0100.tif", [0.0; 3])]);
}

#[test]
fn the_first_index_is_seen_or_stated() {
    let grid = Grid::new("{i}.tif", Xy::all(0.0)).size(2, 2);
    for (numbers, grid, first, warning) in [
        (0..4, grid.clone(), [0.0, 0.0], ""),
        (101..105, grid.clone(), [0.0, 0.0], ""),
        (2..5, grid.clone(), [100.0, 0.0], "lacks 1.tif"),
        (1..4, grid.clone(), [0.0, 0.0], "lacks 4.tif"),
        (1..4, grid.clone().first_index(0), [100.0, 0.0], "lacks 0.tif"),
        (1..6, grid.clone().first_index(1), [0.0, 0.0], "no place for 5.tif"),
        (1..5, Grid::new("{i}.tif", Xy::all(0.0)), [0.0, 0.0], "taken as a square"),
    ] {
        let scan = open(&Folder::with_tiles(numbers.map(|n| format!("{n}.tif"))), &grid).unwrap();
        assert_eq!(
            (&tiles(&scan)[0].1[..2], scan.warnings().len()),
            (&first[..], usize::from(!warning.is_empty()))
        );
        assert_says(scan.warnings().concat(), &[warning]);
    }
}

#[test]
fn a_grid_that_cannot_be_says_why() {
    let folder =
        Folder::with_tiles(["a1.tif", "a2.tif", "b1.tif", "b01.tif", "c0_0.tif", "c99999_99999.tif"]);
    let grid = |pattern| Grid::new(pattern, Xy::all(10.0));
    for (grid, words) in [
        (grid("a{p}.tif"), "`Grid::size`, such as 2 and 1"),
        (grid("a{pp}.tif"), "no file matches 'a{pp}.tif'; compare it with a name there, such as a1.tif"),
        (grid("a1.tif"), "it has no field"),
        (grid("a{p.tif"), "a brace is not closed"),
        (grid("a{q}.tif"), "{q} is no field"),
        (grid("a{p}.tif").size(1, 1), "no place for a2.tif"),
        (grid("a{p}{r}.tif"), "both a running number and a row"),
        (grid("b{c}.tif"), "have the same numbers"),
        (grid("c{r}_{c}.tif"), "not 100000x100000"),
        (grid("a{p}.tif").size(usize::MAX, 2), "a grid has 1 to 1048576 cells"),
        (grid("a{p}.tif").size(0, 2), "a grid has 1 to"),
        (grid("a{p}.tif").size(2, 1).first_index(usize::MAX), "no place for a1.tif, a2.tif"),
        (Grid::new("a{c}.tif", Xy::new(100.0, f64::NAN)), "the overlap must be"),
    ] {
        assert_says(open(&folder, &grid).unwrap_err(), &[words]);
    }
}

#[test]
fn a_random_pattern_is_matched_or_refused() {
    let (folder, mut random) =
        (Folder::with_tiles(["1", "12", "1_2", "µ1", "7/1"]), fastrand::Rng::with_seed(7));
    let pieces = ["{r}", "{c}", "{p}", "{cc}", "{", "}", "/", "1", "_", "µ", "{}", "{µ}"];
    let mut pattern = || (0..random.usize(..5)).map(|_| random.choice(pieces).unwrap()).collect::<String>();
    let found = (0..1000)
        .filter(|_| Layout::from_grid(folder.path(), &Grid::new(pattern(), Xy::all(10.0))).is_ok())
        .count();
    assert!((10..990).contains(&found), "{found}");
}

#[test]
fn a_pattern_beyond_the_limit_is_refused() {
    let grid = Grid::new("a/".repeat(2048) + "{p}", Xy::new(10.0, 10.0));
    assert_says(open(&Folder::empty(), &grid).unwrap_err(), &["longer than 4096 bytes"]);
}
