//! Wrong usage that clap cannot see or explain.

use std::ffi::OsString;

use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{ArgMatches, Parser};

/// A mistake in the arguments, which ends the command with exit status 2.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct WrongUsage(pub String);

/// Parses the command line or exits. Numbers that are left over, as in `--radius 2 2 1`, get a tip.
pub fn parse<T: Parser>(words: &[OsString]) -> (T, ArgMatches) {
    let matches = T::command().try_get_matches_from(words);
    matches.and_then(|matches| Ok((T::from_arg_matches(&matches)?, matches))).unwrap_or_else(|mut error| {
        let on_spaces = tip_on_spaces(words).filter(|_| error.kind() == ErrorKind::UnknownArgument);
        let is_filter = words.iter().any(|word| word == "filter");
        if let Some(tip) = on_spaces.or_else(|| tip_on_size(&error).filter(|_| is_filter)) {
            error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
        }
        error.exit()
    })
}

/// For a filter that was given the other kind of size.
pub fn tip_on_size(error: &clap::Error) -> Option<String> {
    let option = error.get(ContextKind::InvalidArg)?.to_string();
    (error.kind() == ErrorKind::UnknownArgument && ["--radius", "--sigma"].contains(&&*option)).then(|| {
        r#"gaussian and dog take --sigma, and the others --radius; a later filter goes in quotes with its size, as in --then "median --radius 1""#
            .into()
    })
}

fn tip_on_spaces(words: &[OsString]) -> Option<String> {
    let words: Vec<_> = words.iter().map(|word| word.to_string_lossy().into_owned()).collect();
    words.windows(3).find_map(|words| {
        let (option, next) = (words[0].as_str(), words[2].as_str());
        let is_stray = next.parse::<f64>().is_ok() || ["um", "µm", "μm"].contains(&next);
        let example = match option {
            "--radius" | "--sigma" => "2,2,1; for µm, add --unit um",
            "--voxel-size" => "0.3,0.3,1.5",
            _ => return None,
        };
        is_stray.then(|| format!("give numbers with commas and no spaces, as in {option} {example}"))
    })
}

/// For text such as `2,5`, a clause that suggests 2.5; else nothing.
pub fn tip_on_decimal_comma(text: &str) -> String {
    let pointed = text.replace(',', ".");
    if pointed.parse::<f64>().is_ok() { format!("for a fraction, write {pointed}; ") } else { String::new() }
}
