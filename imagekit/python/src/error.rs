//! The library's errors as Python's exceptions, and its remedies in Python's words.

use std::io;

use imagekit::io::ErrorKind;
use imagekit::{Error, Remedy, Warning};
use pyo3::exceptions::{PyFileExistsError, PyMemoryError, PyOSError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;

fn remedy(remedy: &Remedy) -> String {
    match remedy {
        Remedy::Overwrite => "choose another name, or replace it with overwrite=True".into(),
        Remedy::Series => "choose with series=".into(),
        Remedy::IgnorePalette => "for the numbers, as of a label image, give ignore_palette=True".into(),
        Remedy::IgnoreDescription => "or read its bare pages with ignore_description=True".into(),
        Remedy::Axes(examples) => {
            format!("state the planes' axes, as in planes='{}'", examples.join("' or planes='"))
        }
        Remedy::SingleIfd => "single_ifd=True opens without".into(),
        Remedy::PixelSize => "state it with pixel_size=".into(),
        Remedy::GridSize([columns, rows]) => {
            format!("state its rows and columns, as in grid=({rows}, {columns})")
        }
        Remedy::GridNumbers => "check grid= and first_index=".into(),
        Remedy::Parts => remedy.to_string(),
        Remedy::Rounds => {
            "if they are rounds of imaging, give the first alone, and the later ones as cycles=".into()
        }
        Remedy::PartsOrRounds => format!("{}; {}", Remedy::Parts, self::remedy(&Remedy::Rounds)),
        Remedy::KeepAxes => "keep_axes=True takes them as they are".into(),
        Remedy::OneMosaic => "for one mosaic of them all, give one_mosaic=True".into(),
        Remedy::Flat => "give a measured image with flat=".into(),
        Remedy::Pattern => "give a layout file, or a folder with pattern= and overlap=".into(),
    }
}

pub fn worded<'a>(warnings: impl IntoIterator<Item = &'a Warning>) -> Vec<String> {
    warnings.into_iter().map(|warning| warning.worded(remedy)).collect()
}

/// An exception on its way through the library, which [`exception`] gives back as it is.
pub fn carried(exception: PyErr) -> Error {
    io::Error::other(exception).into()
}

/// A `ValueError`, likewise.
pub fn invalid(message: impl Into<String>) -> Error {
    carried(PyValueError::new_err(message.into()))
}

pub fn exception(error: impl Into<Error>) -> PyErr {
    let error = error.into();
    if let Some(of_file) = error.downcast_ref::<imagekit::io::Error>() {
        let message = of_file.line().worded(remedy);
        return match of_file.kind() {
            ErrorKind::System(kind) => io::Error::new(kind, message).into(),
            ErrorKind::Exists => PyFileExistsError::new_err(message),
            ErrorKind::NotAnImage | ErrorKind::Truncated | ErrorKind::Damaged => PyOSError::new_err(message),
            _ => PyValueError::new_err(message),
        };
    }
    let (message, lacks_memory) = (error.worded(remedy), error.is_out_of_device_memory());
    match error {
        Error::External(error) if !lacks_memory => {
            error.downcast().unwrap_or_else(|_| PyRuntimeError::new_err(message))
        }
        Error::External(_)
        | Error::OutOfHostMemory { .. }
        | Error::PairBeyondMemory { .. }
        | Error::MemoryLimit { .. } => PyMemoryError::new_err(message),
        Error::Cancelled | Error::NoThreads { .. } | Error::OldDevice { .. } | Error::OldDriver { .. } => {
            PyRuntimeError::new_err(message)
        }
        Error::WrongSize { what, found, needed } => {
            let shape = |[x, y, z]: [usize; 3]| {
                if z == 1 { format!("({y}, {x})") } else { format!("({z}, {y}, {x})") }
            };
            PyValueError::new_err(format!(
                "{what} has the shape {}, but {} is needed",
                shape(found),
                shape(needed)
            ))
        }
        _ => PyValueError::new_err(message),
    }
}
