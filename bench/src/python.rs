//! The same calls from Rust and from the Python package.

use imagekit::filter::{Filter, Filterer, Kind};
use imagekit::ndarray::ArrayView3;
use imagekit::register::{Method, Options, Registrar};
use imagekit::{Batch, Engine, Xyz};

use crate::pairs::Pairs;
use crate::table::Table;
use crate::{filters, peers, timing};

/// Width, height and depth.
const STACK: [usize; 3] = [512, 512, 256];
const PAIRS: usize = 512;
/// In the order of `peers/package.py`.
const KINDS: [Kind; 2] = [Kind::Median, Kind::Gaussian];
const METHODS: [Method; 2] = [Method::Fast, Method::Robust];
const COLUMNS: [&str; 4] = ["median, r = 2", "Gaussian, σ = 2", "pairs, `fast`", "pairs, `robust`"];
const PLACES: [&str; 2] = ["on the host", "on the device"];

pub fn run(engine: &Engine, python: &str) -> anyhow::Result<()> {
    let ([width, height, depth], noise) = (STACK, filters::noise(STACK));
    let stack = ArrayView3::from_shape((depth, height, width), &noise)?;
    let pairs = Pairs::new([width, height], PAIRS, 0);
    let [references, moving] =
        [&pairs.references, &pairs.moving].map(|stack| stack.as_slice().expect("in standard layout"));
    let mut table = Table::new("ms", COLUMNS);
    let mut record =
        |place: &str, column, seconds: f64| table.set(&format!("Rust, {place}"), column, 1e3 * seconds);
    for (column, kind) in KINDS.into_iter().enumerate() {
        let filter = Filter::new(kind, Xyz::all(2.0));
        let (mut filterer, mut out) = (Filterer::new(engine, filter, Default::default())?, stack.to_owned());
        record(PLACES[0], column, timing::median(|| filterer.apply_into(stack, &mut out))?);
        if engine.stream().is_some() {
            record(PLACES[1], column, filters::Stack::new(engine, &noise, STACK)?.time(filter, false)?);
        }
    }
    for (column, method) in (KINDS.len()..).zip(METHODS) {
        let mut registrar = Registrar::new(engine, Options::new().method(method))?;
        record(
            PLACES[0],
            column,
            timing::median(|| registrar.pairs(pairs.references.view(), pairs.moving.view()))?,
        );
        if let Some(stream) = engine.stream() {
            let ([a, b], size) =
                ([stream.to_device(references)?, stream.to_device(moving)?], [width, height].into());
            let on_device = || registrar.pairs(Batch::on_device(&a, size)?, Batch::on_device(&b, size)?);
            record(PLACES[1], column, timing::median(on_device)?);
        }
    }
    let arguments = [width, height, depth, PAIRS, engine.stream().is_some().into()];
    let inputs = [&noise, references, moving].map(bytemuck::cast_slice);
    for (at, (place, seconds)) in
        peers::run(python, include_str!("../peers/package.py"), &arguments, &inputs)?.into_iter().enumerate()
    {
        let column = at % COLUMNS.len();
        let of_rust = table.get(&format!("Rust, {place}"), column).expect("timed above");
        table.set(&format!("Python, {place}"), column, 1e3 * seconds);
        table.set(&format!("Python over Rust, {place}"), column, 1e3 * seconds / of_rust);
    }
    println!("{table}");
    Ok(())
}
