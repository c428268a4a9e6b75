use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use super::{Draft, Entry, Layout, Unit, some_of};
use crate::io::ErrorKind;
use crate::io::parts::{Labels, Numbers, Part, Pattern};
use crate::stitch::Position;
use crate::{Error, Remedy, Result, Warning, Xy};

/// The corner where a [`Grid`]'s numbers start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Corner {
    /// Columns count rightward, and rows downward.
    #[default]
    TopLeft,
    /// Columns count leftward, and rows downward.
    TopRight,
    /// Columns count rightward, and rows upward.
    BottomLeft,
    /// Columns count leftward, and rows upward.
    BottomRight,
}

/// How a running number goes through a [`Grid`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Order {
    /// Row by row, each in the same direction, like a comb.
    #[default]
    Rows,
    /// Column by column, each in the same direction.
    Columns,
    /// Row by row, there and back.
    SnakeRows,
    /// Column by column, there and back.
    SnakeColumns,
}

/// Tiles in rows and columns, known by the numbers in their names.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Grid {
    pattern: String,
    overlap: Xy<f64>,
    size: Option<[usize; 2]>,
    origin: Option<Corner>,
    order: Option<Order>,
    first_index: Option<usize>,
}

impl Grid {
    /// Tiles that overlap by these percentages of their width (x) and height (y).
    ///
    /// In the pattern, `{r}` or `{y}` stands for the row and `{c}` or `{x}` for the column; or `{p}` or `{i}`
    /// for a running number. Repeated letters pad with zeros, as in `img_r{rr}_c{cc}.tif`. Where a tile is several files,
    /// `{ch}` stands for a channel's number or name, `{z}` for the slice and `{t}` for the time point. `*` stands for anything.
    pub fn new(pattern: impl Into<String>, overlap: Xy<f64>) -> Self {
        Self { pattern: pattern.into(), overlap, size: None, origin: None, order: None, first_index: None }
    }

    /// How many columns and rows there are. The default is what the names show, and for a running number a
    /// square.
    pub fn size(self, columns: usize, rows: usize) -> Self {
        Self { size: Some([columns, rows]), ..self }
    }

    /// Where the numbers start. With this or the [`order`](Self::order), the layout [keeps its axes](Layout::keep_axes).
    pub fn origin(self, origin: Corner) -> Self {
        Self { origin: Some(origin), ..self }
    }

    /// How a running number goes on.
    pub fn order(self, order: Order) -> Self {
        Self { order: Some(order), ..self }
    }

    /// The number of the first tile, row and column. The default is what the names show. With this, the grid may be a
    /// part of the scan.
    pub fn first_index(self, first_index: usize) -> Self {
        Self { first_index: Some(first_index), ..self }
    }

    /// The first of the numbers and how many there are, as stated or else as those `found` show.
    fn span(&self, found: impl Iterator<Item = usize>, count: Option<usize>) -> (usize, usize) {
        let (least, most) = found.fold((usize::MAX, 0), |(least, most), n| (least.min(n), most.max(n)));
        let lacks_start = count.is_some_and(|count| most <= count);
        let first = self.first_index.unwrap_or(if lacks_start { least.min(1) } else { least });
        (first, count.unwrap_or(most.saturating_sub(first) + 1))
    }

    /// The column and row, counted from the origin, of the tile that was taken `n`th.
    fn cell(&self, n: usize, [columns, rows]: [usize; 2]) -> [usize; 2] {
        let order = self.order.unwrap_or_default();
        let snakes = matches!(order, Order::SnakeRows | Order::SnakeColumns);
        let along =
            |length: usize| if snakes && n / length % 2 == 1 { length - 1 - n % length } else { n % length };
        match order {
            Order::Rows | Order::SnakeRows => [along(columns), n / columns],
            Order::Columns | Order::SnakeColumns => [n / rows, along(rows)],
        }
    }
}

impl Layout {
    /// The files in `folder` that match the grid's pattern. Cells with no file are named
    /// in the scan's [warnings](crate::stitch::Scan::warnings).
    ///
    /// # Errors
    /// If the pattern is malformed or matches nothing, the overlap is not from 0 to below 100, or the grid's size is
    /// needed or beyond [`MAX_TILES`](Self::MAX_TILES). Also if two files match in one place, or one has no cell, unless
    /// the [first index](Grid::first_index) is stated.
    pub fn from_grid(folder: impl AsRef<Path>, grid: &Grid) -> Result<Self> {
        let (folder, overlap) = (folder.as_ref(), grid.overlap.to_array());
        if let Some(&value) = overlap.iter().find(|percent| !(0.0..100.0).contains(*percent)) {
            return Err(Error::InvalidValue {
                what: "the overlap",
                value,
                needed: "from 0 to below 100 percent",
            });
        }
        let mut draft = Draft::new(folder, folder, Unit::Cell(overlap.map(|percent| 1.0 - percent / 100.0)));
        draft.layout.keeps_axes = grid.origin.is_some() || grid.order.is_some();
        let pattern = parse(&grid.pattern).map_err(|cause| {
            draft.layout.refusal(format!(
                "the pattern '{:.200}' cannot be used, as {cause}; write it like img_r{{rr}}_c{{cc}}.tif or \
                 tile_{{ppp}}.tif",
                grid.pattern
            ))
        })?;
        if grid.order.is_some() && !pattern.numbers()[2] {
            draft.warn("the order is that of a running number, and the pattern has none; its rows and columns place the tiles");
        }
        let mut files = find(&pattern, grid, &mut draft)?;
        let numbering = Numbering::new(grid, &files, &mut draft)?;

        let [columns, rows] = numbering.size;
        let from_far_side = [
            matches!(grid.origin, Some(Corner::TopRight | Corner::BottomRight)),
            matches!(grid.origin, Some(Corner::BottomLeft | Corner::BottomRight)),
        ];
        let mut missing = Vec::new();
        for n in 0..columns * rows {
            let (numbers, cell) = numbering.tile(grid, n);
            let Some(parts) = files.remove(&numbers) else {
                missing.push(numbers);
                continue;
            };
            let cell = [0, 1].map(|axis| {
                if from_far_side[axis] { numbering.size[axis] - 1 - cell[axis] } else { cell[axis] }
            });
            let position = Position::xy(cell[0] as f64, cell[1] as f64);
            for image in parts {
                draft.add(Entry { image, position, cell: Some(cell), ..Entry::default() });
            }
        }
        let the_grid = format!("the grid of {columns} columns and {rows} rows");
        if !missing.is_empty() {
            let names = some_of(missing.iter().map(|&numbers| pattern.name(numbers)), missing.len());
            draft.warn(format!("{the_grid} lacks {names}"));
        }
        if !files.is_empty() {
            let names = some_of(files.values().flatten().map(Part::name), files.values().map(Vec::len).sum());
            let message =
                Warning::new(format_args!("{the_grid} has no place for {names}"), Remedy::GridNumbers);
            let is_chosen_part = grid.first_index.is_some() && !draft.layout.entries.is_empty();
            if is_chosen_part { draft.warn(message) } else { draft.refuse(None, message) }
        }
        draft.finish()
    }
}

fn parse(text: &str) -> Result<Pattern, String> {
    let pattern = Pattern::parse(text)?;
    match pattern.numbers() {
        [false, false, false] => Err("it has no field for a row, a column or a running number".into()),
        [true, _, true] | [_, true, true] => Err("it has both a running number and a row or column".into()),
        _ => Ok(pattern),
    }
}

/// The files of each tile, by its numbers.
type Files = BTreeMap<Numbers, Vec<Part>>;

fn find(pattern: &Pattern, grid: &Grid, draft: &mut Draft) -> Result<Files> {
    let found = pattern.find(&draft.layout.folder).map_err(|error| match error.kind() {
        ErrorKind::InvalidRequest => Error::Layout { problems: vec![error.line()] },
        _ => error.into(),
    })?;
    let (mut files, mut names) = (Files::new(), HashMap::new());
    for (fields, name) in &found {
        if let Some(other) = names.insert(fields, name) {
            let what = if fields.labels == Labels::default() { "numbers" } else { "fields" };
            let remedy = "tell them apart with {ch}, {z} or {t}, or move one of them away";
            draft.refuse(
                None,
                Warning::new(format!("{other} and {name} have the same {what}; {remedy}"), Remedy::Rounds),
            );
        }
        let part = Part { file: name.into(), series: None, labels: fields.labels.clone() };
        files.entry(fields.numbers).or_default().push(part);
    }
    if files.is_empty() {
        let advice = Pattern::advice(&draft.layout.folder)?;
        return Err(draft.layout.refusal(format!("no file matches '{:.200}'; {advice}", grid.pattern)));
    }
    Ok(files)
}

/// The numbers that a grid's names have.
struct Numbering {
    first: Numbers,
    size: [usize; 2],
}

impl Numbering {
    fn new(grid: &Grid, files: &Files, draft: &mut Draft) -> Result<Self> {
        let stated = grid.size.map(|[columns, rows]| [columns, rows, columns.saturating_mul(rows)]);
        let spans = [0, 1, 2].map(|kind| {
            let mut found = files.keys().map_while(|numbers| numbers[kind]).peekable();
            found.peek().is_some().then(|| grid.span(found, stated.map(|counts| counts[kind])))
        });
        let size = match (grid.size, spans[2]) {
            (_, None) => [0, 1].map(|axis| spans[axis].map_or(1, |(_, count)| count)),
            (Some(size), _) => size,
            (None, Some((_, count))) if count.isqrt().pow(2) == count => {
                let side = count.isqrt();
                let cause = format!("its {count} tiles are taken as a square");
                draft.warn(Warning::new(cause, Remedy::GridSize([side; 2])));
                [side; 2]
            }
            (None, Some((_, count))) => {
                let rows = (1..=count.isqrt()).rfind(|rows| count % rows == 0).unwrap_or(1);
                let remedy = Remedy::GridSize([count / rows, rows]);
                let message = Warning::new("a running number does not show the grid's size", remedy);
                return Err(draft.layout.refusal(message));
            }
        };
        if !(1..=Layout::MAX_TILES).contains(&size[0].saturating_mul(size[1])) {
            let ([columns, rows], limit) = (size, Layout::MAX_TILES);
            return Err(draft.layout.refusal(format!(
                "a grid has 1 to {limit} cells, not {columns}x{rows}; check the pattern and the grid's size"
            )));
        }
        Ok(Self { first: spans.map(|span| span.map(|(first, _)| first)), size })
    }

    /// The numbers in the `n`th tile's name, and its column and row from the origin.
    fn tile(&self, grid: &Grid, n: usize) -> (Numbers, [usize; 2]) {
        let [column, row] = grid.cell(n, self.size);
        let steps = [column, row, n];
        ([0, 1, 2].map(|kind| self.first[kind].map(|first| first.saturating_add(steps[kind]))), [column, row])
    }
}
