//! The 3D filters of a stack of noise, on the device and from host to host.

use std::any::type_name;
use std::time::Duration;

use anyhow::ensure;
use imagekit::cuda_driver::{Context, DeviceBuffer};
use imagekit::filter::{Filter, Filterer, Kind, Options};
use imagekit::ndarray::{Array3, ArrayView3};
use imagekit::{Engine, Image, Sample, Xyz};
use serde_json::{Value, json};

use crate::table::Table;
use crate::{peers, timing};

/// How long each case is repeated for, as in `peers/filters.py`.
const BUDGET: Duration = Duration::from_millis(20);
const BUDGET_ON_HOST: Duration = Duration::from_millis(300);

const SIZE: [usize; 3] = [512, 512, 256];
const TYPES: [&str; 3] = ["u16", "u8", "f32"];
const FLAT: [f32; 3] = [2.5, 2.5, 1.0];
const STATISTICS: [Kind; 5] = [Kind::Minimum, Kind::Maximum, Kind::Mean, Kind::Median, Kind::Variance];
const GAUSSIAN: [Kind; 1] = [Kind::Gaussian];

/// A table of filters and types by radii.
struct Section {
    title: &'static str,
    filters: &'static [Kind],
    radii: &'static [[f32; 3]],
    is_on_host: bool,
}

const SECTIONS: [Section; 5] = [
    Section {
        title: "on the device, by radius",
        filters: &STATISTICS,
        radii: &[[1.0; 3], [2.0; 3], [3.0; 3], [5.0; 3], FLAT],
        is_on_host: false,
    },
    Section {
        title: "on the device, by sigma",
        filters: &GAUSSIAN,
        radii: &[[1.0; 3], [2.0; 3], [4.0; 3], FLAT],
        is_on_host: false,
    },
    Section {
        title: "on the device, by the top-hat's radius",
        filters: &[Kind::TopHat],
        radii: &[[2.0; 3], [5.0; 3]],
        is_on_host: false,
    },
    Section { title: "host to host, by radius", filters: &STATISTICS, radii: &[[2.0; 3]], is_on_host: true },
    Section { title: "host to host, by sigma", filters: &GAUSSIAN, radii: &[[2.0; 3]], is_on_host: true },
];

/// One cell of a section.
struct Case {
    section: usize,
    column: usize,
    filter: Filter,
    pixel_type: &'static str,
}

impl Case {
    fn all() -> Vec<Self> {
        let mut cases = Vec::new();
        for (section, Section { filters, radii, is_on_host, .. }) in SECTIONS.iter().enumerate() {
            for &pixel_type in if *is_on_host { &TYPES[..1] } else { &TYPES } {
                for &kind in *filters {
                    let filters =
                        radii.iter().map(|&[x, y, z]| Filter::new(kind, Xyz { x, y, z })).enumerate();
                    cases.extend(filters.map(|(column, filter)| Self {
                        section,
                        column,
                        filter,
                        pixel_type,
                    }));
                }
            }
        }
        cases
    }

    fn is_on_host(&self) -> bool {
        SECTIONS[self.section].is_on_host
    }

    /// What `--rows` chooses it by, such as `median, u16, 2, host`.
    fn name(&self) -> String {
        let (kind, place) = (self.filter.kind(), if self.is_on_host() { "host" } else { "device" });
        format!("{kind}, {}, {}, {place}", self.pixel_type, heading(self.filter.radii().to_array()))
    }
}

fn heading([x, y, z]: [f32; 3]) -> String {
    if x == z { format!("{x}") } else { format!("{x}, {y}, {z}") }
}

/// Times the cases whose names contain one of `rows`, or all if there is none.
pub fn run(gpu: &Context, python: Option<&str>, rows: &[String]) -> anyhow::Result<()> {
    let is_chosen = |name: &str| rows.is_empty() || rows.iter().any(|words| name.contains(words));
    let (engine, mut cases) = (Engine::in_context(gpu)?, Case::all());
    cases.retain(|case| is_chosen(&case.name()));
    let has_large = is_chosen("large radii");
    ensure!(
        has_large || !cases.is_empty(),
        "no row has these words; rows are named as `median, u16, 2, host`"
    );
    let noise = noise(SIZE);

    let mut ours = vec![0.0; cases.len()];
    time_ours(&engine, &cases, &noise, &mut ours)?;
    time_ours(&engine, &cases, &noise.iter().map(|voxel| (voxel >> 8) as u8).collect::<Vec<_>>(), &mut ours)?;
    time_ours(&engine, &cases, &noise.iter().map(|&voxel| f32::from(voxel)).collect::<Vec<_>>(), &mut ours)?;
    let theirs = python
        .filter(|_| !cases.is_empty())
        .map_or(Ok(vec![Vec::new(); cases.len()]), |python| time_peers(python, &cases, &noise))?;

    println!("\n3D filters of {}×{}×{} voxels", SIZE[0], SIZE[1], SIZE[2]);
    for (index, section) in SECTIONS.iter().enumerate() {
        if cases.iter().all(|case| case.section != index) {
            continue;
        }
        let columns = section.radii.iter().copied().map(heading);
        let mut times = Table::new(&format!("ms {}", section.title), columns.clone());
        let mut ratios = Table::new("times as fast as the fastest peer", columns);
        for ((case, ours), theirs) in
            cases.iter().zip(&ours).zip(&theirs).filter(|((case, _), _)| case.section == index)
        {
            let row = format!("{}, {}", case.filter.kind(), case.pixel_type);
            times.set(&row, case.column, 1e3 * ours);
            for (peer, seconds) in theirs {
                times.set(&format!("{row}: {peer}"), case.column, 1e3 * seconds);
            }
            if let Some(fastest) = theirs.iter().map(|(_, seconds)| *seconds).reduce(f64::min) {
                ratios.set(&row, case.column, fastest / ours);
            }
        }
        println!("{times}");
        if python.is_some() {
            println!("{ratios}");
        }
    }
    if has_large {
        println!("{}\n{}", large_radii(&engine, &noise)?, planar_radii(&engine, &noise)?);
    }
    Ok(())
}

pub fn noise(size: [usize; 3]) -> Vec<u16> {
    let mut noise = vec![0; size.iter().product()];
    fastrand::Rng::with_seed(0).fill(bytemuck::cast_slice_mut(&mut noise));
    noise
}

/// Sets the seconds of each case whose type is `P`.
fn time_ours<P: Sample>(
    engine: &Engine,
    cases: &[Case],
    voxels: &[P],
    seconds: &mut [f64],
) -> anyhow::Result<()> {
    let stack = Stack::new(engine, voxels, SIZE)?;
    for (case, seconds) in cases.iter().zip(seconds).filter(|(case, _)| case.pixel_type == type_name::<P>()) {
        *seconds = stack.time(case.filter, case.is_on_host())?;
    }
    Ok(())
}

/// The peers' names and seconds, for each case.
fn time_peers(python: &str, cases: &[Case], noise: &[u16]) -> anyhow::Result<Vec<Vec<(String, f64)>>> {
    let describe = |case: &Case| {
        let Xyz { x, y, z } = case.filter.radii();
        json!([case.filter.kind().to_string(), case.pixel_type, [x, y, z], case.is_on_host()])
    };
    let list = format!("{}\n", Value::from_iter(cases.iter().map(describe)));
    let (script, inputs) =
        (include_str!("../peers/filters.py"), [list.as_bytes(), bytemuck::cast_slice(noise)]);
    let mut times = vec![Vec::new(); cases.len()];
    for (name, seconds) in peers::run(python, script, &SIZE, &inputs)? {
        let (index, peer) = name.split_once(' ').expect("a case's index and a peer's name");
        times[index.parse::<usize>()?].push((peer.to_owned(), seconds));
    }
    Ok(times)
}

/// Radii that the peers take minutes for, or refuse. The median has a suite of its own.
fn large_radii(engine: &Engine, noise: &[u16]) -> anyhow::Result<Table> {
    const SMALL: [usize; 3] = [128; 3];
    const RADII: [f32; 5] = [4.0, 8.0, 12.0, 16.0, 32.0];
    let mut table = Table::new("ms for 128×128×128 u16 on the device, by radius or sigma", RADII);
    let noise = &noise[..SMALL.iter().product()];
    let stack = Stack::new(engine, noise, SMALL)?;
    for (column, radius) in RADII.into_iter().enumerate() {
        for kind in STATISTICS.into_iter().chain(GAUSSIAN).filter(|&kind| kind != Kind::Median) {
            table.set(
                &kind.to_string(),
                column,
                1e3 * stack.time(Filter::new(kind, Xyz::all(radius)), false)?,
            );
        }
    }
    Ok(table)
}

/// The radii that are allowed only in a plane.
fn planar_radii(engine: &Engine, noise: &[u16]) -> anyhow::Result<Table> {
    const PLANES: [usize; 3] = [2048, 2048, 4];
    const RADII: [f32; 4] = [16.0, 32.0, 64.0, 128.0];
    let mut table = Table::new("ms for 4 planes of 2048×2048 u16 on the device, by radius in a plane", RADII);
    let stack = Stack::new(engine, &noise[..PLANES.iter().product()], PLANES)?;
    for (column, radius) in RADII.into_iter().enumerate() {
        for kind in [Kind::Minimum, Kind::TopHat] {
            let filter = Filter::new(kind, Xyz::xy(radius, radius));
            table.set(&kind.to_string(), column, 1e3 * stack.time(filter, false)?);
        }
    }
    Ok(table)
}

/// Voxels on the host, and their copy on the device.
pub struct Stack<'a, P> {
    engine: &'a Engine,
    size: [usize; 3],
    on_host: ArrayView3<'a, P>,
    on_device: DeviceBuffer<P>,
}

impl<'a, P: Sample> Stack<'a, P> {
    pub fn new(engine: &'a Engine, voxels: &'a [P], size @ [x, y, z]: [usize; 3]) -> anyhow::Result<Self> {
        let on_device = engine.context().expect("a GPU").stream()?.to_device(voxels)?;
        Ok(Self { engine, size, on_host: ArrayView3::from_shape([z, y, x], voxels)?, on_device })
    }

    pub fn time(&self, filter: Filter, is_on_host: bool) -> anyhow::Result<f64> {
        match filter.kind() {
            Kind::Variance => self.time_into::<f32>(filter, is_on_host),
            _ => self.time_into::<P>(filter, is_on_host),
        }
    }

    fn time_into<Out: Sample>(&self, filter: Filter, is_on_host: bool) -> anyhow::Result<f64> {
        let mut filterer = Filterer::new(self.engine, filter, Options::new())?;
        if is_on_host {
            let mut out = Array3::from_elem(self.on_host.raw_dim(), Out::zeroed());
            return Ok(timing::median_within(BUDGET_ON_HOST, || {
                filterer.apply_into(self.on_host, &mut out)
            })?);
        }
        let stream = self.engine.stream().expect("a GPU").clone();
        let mut out = stream.zeros::<Out>(self.on_device.len())?;
        timing::median_within(BUDGET, || {
            filterer.apply_into(Image::on_device(&self.on_device, self.size.into())?, &mut out)?;
            Ok(stream.synchronize()?)
        })
    }
}
