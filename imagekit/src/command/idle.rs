//! Options that were given, but that the others leave nothing to do. They get a warning and not an error, since a script may
//! give the same ones for every output.

use std::path::PathBuf;

use crate::io::Format;
use clap::ArgMatches;
use clap::parser::ValueSource;

use crate::command::console;

/// The arguments of one command, by their fields' names. It need not have those that are asked for.
struct Given<'a>(&'a ArgMatches);

impl Given<'_> {
    fn has(&self, id: &str) -> bool {
        self.0.ids().any(|own| own == id) && self.0.value_source(id) == Some(ValueSource::CommandLine)
    }

    fn has_any(&self, ids: &[&str]) -> bool {
        ids.iter().any(|id| self.has(id))
    }

    fn warn_of(&self, ids: &[&str], reason: &str) {
        for id in ids.iter().filter(|id| self.has(id)) {
            console::warn(format_args!("--{} has no effect {reason}", id.replace('_', "-")));
        }
    }
}

pub fn warn(mut matches: &ArgMatches) {
    while let Some((_, inner)) = matches.subcommand() {
        matches = inner;
    }
    let given = Given(matches);
    if let Ok(Some(output)) = matches.try_get_one::<PathBuf>("output") {
        let (format, name) = (Format::from_name(output), output.display());
        if !matches!(format, Some(Format::ImageJTiff | Format::OmeTiff)) {
            given.warn_of(&["bigtiff", "single_ifd"], &format!("on {name}; for TIFF, end the name in .tif"));
        }
        if format != Some(Format::OmeZarr) {
            given.warn_of(&["zarr_version"], &format!("on {name}; for OME-Zarr, end the name in .ome.zarr"));
        }
    } else {
        let reason = "without -o, since no image is written";
        given.warn_of(&["compression", "bigtiff", "single_ifd", "zarr_version"], reason);
        if !given.has("report") {
            given.warn_of(
                &["interpolation", "blend", "flat", "estimate_flat", "dark", "fill", "crop_to_first"],
                reason,
            );
        }
    }
    if given.has("no_register") && !given.has("report") {
        given.warn_of(&["channel", "time"], "with --no-register; every channel and time point is fused");
        if !given.has("output") {
            given.warn_of(&["mask"], "with --no-register and without -o");
        }
    }
    if !given.has("positions") && given.has_any(&["output", "report", "json"]) {
        given.warn_of(&["positions_format"], "without --positions");
    }
}
