//! The arguments of `imagekit stitch`.

use std::path::{Path, PathBuf};

use crate::stitch::{Corner, Grid, Layout, Order, PlaceOptions, PositionsFormat};
use crate::{Mask, Xy};

use super::fusion::FusionArgs;
use super::rounds::RoundArgs;
use crate::command::files::{InputArgs, OutputArgs};
use crate::command::usage::WrongUsage;
use crate::command::values::{not_negative, one_of, positive};

#[derive(clap::Args)]
#[command(
    after_help = "With no output, the positions are printed. Tiles that no link places are named in a warning. The exit status is 3 if no two tiles match, or if a later round matches nowhere.\n\nScenes and wells are stitched apart, and each output gets the scene's name: mosaic_B2.ome.tif for mosaic.ome.tif."
)]
pub struct Args {
    /// Fiji's TileConfiguration.txt, MIST's positions, or a CSV table of file, x, y and perhaps channel, slice and time;
    /// a folder, with --pattern; or image files with stage positions, such as CZI, ND2, LIF or OME-TIFF, or their folder
    #[arg(value_name = "LAYOUT", required = true)]
    pub inputs: Vec<PathBuf>,

    /// Write the mosaic: NAME.ome.tif or NAME.ome.zarr, tiled and with a pyramid, or NAME.png for a small one
    #[arg(short, long, value_name = "MOSAIC")]
    pub output: Option<PathBuf>,

    /// Write the positions, as Fiji does, or as a table for NAME.csv
    #[arg(long, value_name = "FILE")]
    pub positions: Option<PathBuf>,

    /// The format of the positions, whatever their file's name
    #[arg(long, value_name = "FORMAT", value_parser = one_of([
        ("fiji", PositionsFormat::Fiji), ("mist", PositionsFormat::Mist), ("csv", PositionsFormat::Csv),
    ]))]
    positions_format: Option<PositionsFormat>,

    /// Write a page that shows the mosaic, each link's quality and the doubtful tiles
    #[arg(long, value_name = "FILE.html")]
    pub report: Option<PathBuf>,

    /// Print the tiles, the links and the warnings as JSON, in place of the positions or the summary
    #[arg(long)]
    pub json: bool,

    #[command(flatten)]
    pub writing: OutputArgs,

    /// Register on this channel alone, from 0. The positions apply to all [default: the first that has content; green is the first of RGB tiles]
    #[arg(long, value_name = "N", help_heading = "Registration")]
    channel: Option<usize>,

    /// Register on this time point, from 0. The positions apply to all
    #[arg(long, value_name = "N", default_value_t = 0, help_heading = "Registration")]
    time: usize,

    /// The most that the offset between neighbours may differ from the layout's, along each axis
    #[arg(long, value_name = "PX", value_parser = not_negative, allow_negative_numbers = true, help_heading = "Registration")]
    max_shift: Option<f64>,

    /// Take the layout's positions as they are
    #[arg(long, conflicts_with = "max_shift", help_heading = "Registration")]
    pub no_register: bool,

    #[command(flatten, next_help_heading = "Layout")]
    layout: LayoutArgs,

    #[command(flatten, next_help_heading = "Rounds")]
    pub rounds: RoundArgs,

    #[command(flatten, next_help_heading = "Fusion")]
    pub fusion: FusionArgs,

    #[command(flatten, next_help_heading = "Reading each tile")]
    pub reading: InputArgs,
}

#[derive(clap::Args)]
struct LayoutArgs {
    /// The tiles' names, with {r} and {c} for row and column, or {p} for a running number. Repeated letters pad
    /// with zeros, as in "img_r{rr}_c{cc}.tif". Where a tile is several files, {ch} is the channel's number or name, {z} the
    /// slice and {t} the time point. * is anything
    #[arg(long, requires = "overlap")]
    pattern: Option<String>,

    /// How much neighbours overlap: one percentage, or one for x and one for y
    #[arg(long, value_name = "PERCENT[,Y]", requires = "pattern", value_parser = overlap, allow_hyphen_values = true)]
    overlap: Option<Xy<f64>>,

    /// The grid's size [default: what the names show]
    #[arg(long, value_name = "COLSxROWS", requires = "pattern", value_parser = grid_size)]
    grid: Option<[usize; 2]>,

    /// How a running number goes: each row or column in one direction, or there and back [default: rows]
    #[arg(long, requires = "pattern", value_parser = one_of([
        ("rows", Order::Rows), ("columns", Order::Columns),
        ("snake-rows", Order::SnakeRows), ("snake-columns", Order::SnakeColumns),
    ]))]
    order: Option<Order>,

    /// The corner where the numbers start [default: top-left]
    #[arg(long, value_name = "CORNER", requires = "pattern", value_parser = one_of([
        ("top-left", Corner::TopLeft), ("top-right", Corner::TopRight),
        ("bottom-left", Corner::BottomLeft), ("bottom-right", Corner::BottomRight),
    ]))]
    origin: Option<Corner>,

    /// The number of the first tile, row and column. With it, files outside the grid are left out [default: what the names show]
    #[arg(long, value_name = "N", requires = "pattern")]
    first_index: Option<usize>,

    /// The folder of the tiles that the first layout's file names [default: the file's own]
    #[arg(long, value_name = "DIR", conflicts_with = "pattern")]
    tiles: Option<PathBuf>,

    /// Stitch only this scene or well [default: each, apart]
    #[arg(long, value_name = "NAME", conflicts_with = "pattern")]
    scene: Option<String>,

    /// Make one mosaic of all scenes and wells, however far apart they lie
    #[arg(long, conflicts_with = "scene")]
    one_mosaic: bool,

    /// Take x and y as the layout has them. Without this, --swap-xy, --flip-x, --flip-y, --origin or --order, the overlaps show
    /// whether those of a stage or a grid are flipped or swapped
    #[arg(long)]
    keep_axes: bool,

    /// The stage's x runs down the image, and its y to the right. Flips apply after this
    #[arg(long)]
    swap_xy: bool,

    /// The stage counts x leftward
    #[arg(long)]
    flip_x: bool,

    /// The stage counts y upward
    #[arg(long)]
    flip_y: bool,

    /// The stage counts z toward the earlier planes
    #[arg(long)]
    flip_z: bool,

    /// The width of a pixel, in place of the tiles' calibration
    #[arg(long, value_name = "µm", value_parser = positive)]
    pixel_size: Option<f64>,
}

fn overlap(text: &str) -> Result<Xy<f64>, &'static str> {
    let percent = |text: &str| {
        let percent = text.trim().trim_end_matches('%').trim_end().parse().ok();
        match percent.filter(|percent| (0.0..100.0).contains(percent)) {
            Some(share) if share > 0.0 && share < 1.0 && !text.contains('%') => {
                Err("expected a percentage, as in 10 for a tenth; for less than one percent, add %")
            }
            percent => percent.ok_or("expected a percentage from 0 to below 100, or two, as in 10 or 10,15"),
        }
    };
    let (x, y) = text.split_once(',').unwrap_or((text, text));
    Ok(Xy { x: percent(x)?, y: percent(y)? })
}

fn grid_size(text: &str) -> Result<[usize; 2], &'static str> {
    let count = |text: &str| text.trim().parse().ok().filter(|&count| count > 0);
    let size = text
        .split_once(['x', 'X', '×', ','])
        .and_then(|(columns, rows)| Some([count(columns)?, count(rows)?]));
    size.ok_or("expected columns and rows, as in 5x4")
}

impl Args {
    pub fn options(&self, mask: Option<Mask>) -> PlaceOptions {
        self.options_for(self.channel, mask)
    }

    pub fn options_for(&self, channel: Option<usize>, mask: Option<Mask>) -> PlaceOptions {
        let options = channel.into_iter().fold(PlaceOptions::new().time(self.time), PlaceOptions::channel);
        let options = mask.into_iter().fold(options, PlaceOptions::mask);
        self.max_shift.into_iter().fold(options, PlaceOptions::max_shift)
    }

    pub fn positions_format(&self) -> PositionsFormat {
        self.positions_format.or(self.positions.as_ref().map(PositionsFormat::from_name)).unwrap_or_default()
    }

    pub fn layout(&self) -> anyhow::Result<Layout> {
        let args = &self.layout;
        let layout = match (&self.inputs[..], args.grid(args.pattern.as_deref())) {
            ([folder], Some(grid)) if !folder.is_file() => Layout::from_grid(folder, &grid)?,
            (_, Some(_)) => {
                return Err(WrongUsage("--pattern goes with one folder, which holds the tiles; give each later round with --cycle".into()).into());
            }
            ([path], None) => Layout::read(path)?,
            (paths, None) => Layout::from_stage(paths)?,
        };
        Ok(args.tiles.iter().fold(self.adjusted(layout, true)?, Layout::in_folder))
    }

    /// That of a later round. Beside a grid it is a folder with the same pattern, a pattern of its own, or any other layout's file.
    pub fn later_layout(&self, path: &Path) -> anyhow::Result<Layout> {
        let folder = path.ancestors().find(|folder| folder.exists()).unwrap_or(Path::new(""));
        let own = path.strip_prefix(folder).ok().and_then(Path::to_str).filter(|rest| rest.contains('{'));
        let shared = self.layout.pattern.as_deref().filter(|_| path.is_dir() && !crate::io::is_zarr(path));
        let layout = match self.layout.grid(own.or(shared)) {
            Some(grid) => Layout::from_grid(if folder.exists() { folder } else { Path::new(".") }, &grid)?,
            None => Layout::read(path)?,
        };
        self.adjusted(layout, false)
    }

    fn adjusted(&self, mut layout: Layout, is_first: bool) -> anyhow::Result<Layout> {
        let args = &self.layout;
        // The pixel size tells which tiles lie far apart.
        layout = args.pixel_size.into_iter().fold(layout, Layout::pixel_size);
        // A later round may hold the chosen scene alone.
        if let Some(name) = args.scene.as_ref().filter(|_| is_first || !layout.scenes().is_empty()) {
            layout = layout.scene(name)?;
        }
        let changes = [
            (args.one_mosaic, Layout::one_mosaic as fn(_) -> _),
            (args.keep_axes, Layout::keep_axes),
            (args.swap_xy, Layout::swap_xy),
            (args.flip_x, Layout::flip_x),
            (args.flip_y, Layout::flip_y),
            (args.flip_z, Layout::flip_z),
        ];
        for (_, change) in changes.into_iter().filter(|&(is_asked, _)| is_asked) {
            layout = change(layout);
        }
        Ok(layout)
    }
}

impl LayoutArgs {
    fn grid(&self, pattern: Option<&str>) -> Option<Grid> {
        let grid = self.order.into_iter().fold(Grid::new(pattern?, self.overlap?), Grid::order);
        let grid = self.origin.into_iter().fold(grid, Grid::origin);
        let grid = self.grid.into_iter().fold(grid, |grid, [columns, rows]| grid.size(columns, rows));
        Some(self.first_index.into_iter().fold(grid, Grid::first_index))
    }
}
