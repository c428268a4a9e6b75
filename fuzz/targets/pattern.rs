//! Patterns of file names, with a grid's options in the first three bytes: each tile is a file, and comes once.

#![no_main]

use std::collections::HashSet;
use std::fs;

use fuzz::{check_message, folder};
use imagekit::stitch::{Corner, Grid, Layout, Order};
use imagekit::{Error, Xy};

const FILES: [&str; 12] = [
    "r1_c1.tif",
    "r1_c2.tif",
    "r2_c1.tif",
    "r02_c01.tif",
    "t000",
    "t001",
    "t003",
    "u999999999",
    "0102",
    "0/1.png",
    "1/1.png",
    "1/2.png",
];

libfuzzer_sys::fuzz_target!(
    init: for path in FILES.map(|name| folder().join(name)) {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, "").unwrap();
    },
    |bytes: &[u8]| {
        let [size, first, way, pattern @ ..] = bytes else { return };
        let count = |bits: u8| [0, 1, 2, 3, 4, 1 << 21, usize::MAX].get(usize::from(bits & 7)).copied();
        let corners = [Corner::TopLeft, Corner::TopRight, Corner::BottomLeft, Corner::BottomRight];
        let orders = [Order::Rows, Order::Columns, Order::SnakeRows, Order::SnakeColumns];
        let mut grid = Grid::new(String::from_utf8_lossy(pattern), Xy::new(10.0, 10.0))
            .origin(corners[usize::from(way & 3)])
            .order(orders[usize::from(way >> 2 & 3)]);
        if let (Some(columns), Some(rows)) = (count(*size), count(size >> 3)) {
            grid = grid.size(columns, rows);
        }
        if let Some(first) = count(*first) {
            grid = grid.first_index(first);
        }
        match Layout::from_grid(folder(), &grid) {
            Ok(layout) => {
                assert!(layout.files().all(|file| file.exists() && file.starts_with(folder())));
                assert_eq!(layout.files().collect::<HashSet<_>>().len(), layout.files().len());
            }
            Err(Error::Layout { problems, .. }) => problems.iter().for_each(|problem| check_message(problem)),
            Err(error) => panic!("the folder is readable, yet: {error}"),
        }
    }
);
