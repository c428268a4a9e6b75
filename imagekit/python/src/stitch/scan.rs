//! Opening scans.

use std::path::PathBuf;
use std::sync::Arc;

use imagekit::stitch::{self, Corner, Grid, Layout, Order, Tile};
use imagekit::{Result, Shape, Xy, Xyz};
use numpy::PyArray2;
use pyo3::prelude::*;

use crate::choices::Choice;
use crate::error::{invalid, worded};
use crate::files::Reading;
use crate::image::{Description, Image};
use crate::job::Job;
use crate::register::vectors;

/// Where tiles are, and how their positions are read.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Whereabouts {
    paths: Vec<PathBuf>,
    pattern: Option<String>,
    /// Along x and y, as the grid's size is.
    overlap: [f64; 2],
    grid: Option<[usize; 2]>,
    numbering: Option<String>,
    origin: Option<String>,
    first_index: Option<usize>,
    scene: Option<String>,
    pixel_size: Option<f64>,
    one_mosaic: bool,
    keep_axes: bool,
    swap_xy: bool,
    /// Of x, y and z.
    flips: [bool; 3],
}

impl Whereabouts {
    fn grid(&self, pattern: &str) -> Result<Grid> {
        let grid = Grid::new(pattern, Xy::new(self.overlap[0], self.overlap[1]));
        let grid = self.grid.into_iter().fold(grid, |grid, [columns, rows]| grid.size(columns, rows));
        let grid =
            self.numbering.as_deref().map(Order::named).transpose()?.into_iter().fold(grid, Grid::order);
        let grid =
            self.origin.as_deref().map(Corner::named).transpose()?.into_iter().fold(grid, Grid::origin);
        Ok(self.first_index.into_iter().fold(grid, Grid::first_index))
    }

    fn layout(&self) -> Result<Layout> {
        let layout = match (&self.paths[..], &self.pattern) {
            ([folder], Some(pattern)) => Layout::from_grid(folder, &self.grid(pattern)?)?,
            (_, Some(_)) => return Err(invalid("pattern= goes with one folder, which holds the tiles")),
            ([path], None) => Layout::read(path)?,
            (paths, None) => Layout::from_stage(paths)?,
        };
        // The pixel size tells which tiles lie far apart.
        let layout = self.pixel_size.into_iter().fold(layout, Layout::pixel_size);
        let layout = self.scene.iter().try_fold(layout, |layout, name| layout.scene(name))?;
        let changes = [
            (self.one_mosaic, Layout::one_mosaic as fn(_) -> _),
            (self.keep_axes, Layout::keep_axes),
            (self.swap_xy, Layout::swap_xy),
            (self.flips[0], Layout::flip_x),
            (self.flips[1], Layout::flip_y),
            (self.flips[2], Layout::flip_z),
        ];
        Ok(changes.into_iter().filter(|change| change.0).fold(layout, |layout, change| change.1(layout)))
    }
}

/// The names of a layout's scenes or wells.
#[pyfunction]
pub fn scenes(py: Python<'_>, job: Job, whereabouts: Whereabouts) -> PyResult<Vec<String>> {
    job.run(py, |_| Ok(whereabouts.layout()?.scenes().into_iter().map(Into::into).collect()))
}

/// Tiles with their rough positions.
#[pyclass(frozen, module = "_imagekit.native")]
pub struct Scan {
    pub(super) scan: Arc<stitch::Scan<'static>>,
    pub(super) inputs: Vec<PathBuf>,
}

#[pymethods]
impl Scan {
    #[staticmethod]
    fn open(py: Python<'_>, job: Job, whereabouts: Whereabouts, reading: Reading) -> PyResult<Self> {
        job.run(py, |_| {
            let layout = whereabouts.layout()?;
            if let names @ [first, _, ..] = &layout.scenes()[..] {
                return Err(invalid(format!(
                    "it holds {} scenes or wells, which are stitched apart; choose one of those that Scan.scenes names, as in \
                     scene='{first}', or join them with one_mosaic=True",
                    names.len()
                )));
            }
            // Of a folder, only the tiles are the scan's: it may hold an earlier mosaic too.
            let named = whereabouts.paths.iter().filter(|path| !path.is_dir() || imagekit::io::is_zarr(path));
            let inputs = named.cloned().chain(layout.files()).collect();
            Ok(Self { scan: stitch::Scan::open_with(&layout, reading.options()?)?.into(), inputs })
        })
    }

    #[staticmethod]
    fn of_images(py: Python<'_>, job: Job, tiles: Vec<(Py<Image>, [f64; 3])>) -> PyResult<Self> {
        let tiles = Vec::from_iter(
            tiles.iter().map(|(image, position)| (image.get().clone(), Xyz::from_array(*position))),
        );
        let inputs = tiles.iter().flat_map(|(image, _)| image.inputs.iter().cloned()).collect();
        Ok(Self { scan: job.run(py, |_| stitch::Scan::from_sources(tiles))?.into(), inputs })
    }

    /// Of the first tile.
    fn describe(&self) -> Description {
        Description::of(self.scan.metadata(), Shape::ONE)
    }

    fn names(&self) -> Vec<&str> {
        self.scan.tiles().iter().map(Tile::name).collect()
    }

    fn positions<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray2<f64>> {
        vectors(py, self.scan.tiles().iter().map(Tile::position))
    }

    fn warnings(&self) -> Vec<String> {
        worded(self.scan.warnings())
    }
}
