//! The library's warnings and errors, with the command's options in place of its settings.

use std::fmt::Display;

use crate::{Remedy, Warning, io};

fn remedy(remedy: &Remedy) -> String {
    match remedy {
        Remedy::Overwrite => "choose another name, or replace it with --overwrite".into(),
        Remedy::Series => "choose with --series".into(),
        Remedy::IgnorePalette => "for the numbers, as of a label image, give --ignore-palette".into(),
        Remedy::IgnoreDescription => "or read its bare pages with --ignore-description".into(),
        Remedy::Axes(examples) => format!("state the axes, as in --axes {}", examples.join(" or --axes ")),
        Remedy::SingleIfd => "--single-ifd opens without".into(),
        Remedy::PixelSize => "state it with --pixel-size".into(),
        Remedy::GridSize([columns, rows]) => {
            format!("state its columns and rows, as in --grid {columns}x{rows}")
        }
        Remedy::GridNumbers => "check --grid and --first-index".into(),
        Remedy::Parts => remedy.to_string(),
        Remedy::Rounds => {
            "if they are rounds of imaging, give the first alone, and each later one with --cycle".into()
        }
        Remedy::PartsOrRounds => {
            format!("{}; {}", Remedy::Parts, self::remedy(&Remedy::Rounds))
        }
        Remedy::KeepAxes => "--keep-axes takes them as they are".into(),
        Remedy::OneMosaic => "for one mosaic of them all, give --one-mosaic".into(),
        Remedy::Flat => "give a measured image with --flat".into(),
        Remedy::Pattern => "give a layout file, or a folder with --pattern and --overlap".into(),
    }
}

pub fn warning(warning: &Warning) -> String {
    warning.worded(remedy)
}

/// Names the inputs that an error is about, unless it is an external one, such as a file's, which names its own.
pub fn about(inputs: impl Display, error: crate::Error) -> anyhow::Error {
    match error {
        crate::Error::External(_) => error.into(),
        other => anyhow::Error::from(other).context(inputs.to_string()),
    }
}

/// An error after its contexts.
pub fn error(error: &anyhow::Error) -> String {
    let word = |cause: &(dyn std::error::Error + 'static)| {
        let own = cause.downcast_ref::<crate::Error>();
        match cause.downcast_ref::<io::Error>().or_else(|| own?.downcast_ref()) {
            Some(of_file) => warning(&of_file.line()),
            None => own.map_or_else(|| cause.to_string(), |own| own.worded(remedy)),
        }
    };
    error.chain().map(word).collect::<Vec<_>>().join(": ")
}
