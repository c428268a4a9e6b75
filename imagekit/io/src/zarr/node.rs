//! The groups and arrays of a store, and their JSON.

use std::io;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::input_file::InputFile;
use crate::limits::MAX_ZARR_JSON_BYTES;
use crate::{Error, Result};

/// The files that describe a group or an array: Zarr 3's, and then Zarr 2's.
pub const DOCUMENTS: [&str; 4] = ["zarr.json", ".zgroup", ".zarray", ".zattrs"];

/// Whether `path` is the folder of a Zarr group or array.
pub fn is_zarr(path: &Path) -> bool {
    path.is_dir() && DOCUMENTS.iter().any(|name| path.join(name).symlink_metadata().is_ok())
}

/// A group or an array.
pub struct Node {
    pub folder: PathBuf,
    pub attributes: Value,
    /// What describes it as an array, if it is one.
    pub array: Option<Value>,
}

impl Node {
    pub fn open(folder: &Path) -> Result<Self> {
        if !is_zarr(folder) {
            return Err(Error::truncated(folder, "this part of the Zarr store is missing"));
        }
        let (attributes, array) = match document(&folder.join("zarr.json"))? {
            Some(mut json) => (
                json.get_mut("attributes").map(Value::take),
                Some(json).filter(|json| json["node_type"] == "array"),
            ),
            None => (document(&folder.join(".zattrs"))?, document(&folder.join(".zarray"))?),
        };
        Ok(Self { folder: folder.to_owned(), attributes: attributes.unwrap_or_default(), array })
    }

    /// NGFF's attributes, which have a key of their own since 0.5.
    pub fn ome(&self) -> &Value {
        self.attributes.get("ome").filter(|ome| ome.is_object()).unwrap_or(&self.attributes)
    }
}

/// The folder that a group in `folder` names by `path`. Neither the path nor a link may lead out of the group.
pub fn below(folder: &Path, path: &str) -> Result<PathBuf> {
    let outside = || Error::damaged(folder, format!("the path '{path:.100}' does not lead into the store"));
    // Windows has a second separator and drives, and drops the dots and spaces that end a name.
    let is_name =
        |name: &str| !name.trim_end_matches(['.', ' ']).is_empty() && !name.contains(['\\', ':', '\0']);
    let names = path.trim_end_matches('/').split('/').filter(|&name| name != ".");
    let inner: PathBuf =
        names.map(|name| is_name(name).then_some(name)).collect::<Option<_>>().ok_or_else(outside)?;
    let inner = folder.join(inner);
    match (inner.canonicalize(), folder.canonicalize()) {
        (Ok(inner), Ok(outer)) if !inner.starts_with(&outer) || inner == outer => Err(outside()),
        _ => Ok(inner),
    }
}

/// `None` if there is no such file. A link that leads nowhere is an error, since its content was never fetched.
pub fn open_if_present(path: &Path) -> Result<Option<InputFile>> {
    match path.symlink_metadata() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        _ => InputFile::open(path).map(Some),
    }
}

/// All of a file, unless it is missing or longer than `limit`.
pub fn contents(path: &Path, limit: usize) -> Result<Option<Vec<u8>>> {
    let Some(file) = open_if_present(path)? else { return Ok(None) };
    if file.length > limit as u64 {
        return Err(Error::too_large(path, format!("metadata of {} bytes", file.length), limit));
    }
    let mut bytes = vec![0; file.length as usize];
    file.read_at(0, &mut bytes).map_err(|error| Error::reading(path, error))?;
    Ok(Some(bytes))
}

fn document(path: &Path) -> Result<Option<Value>> {
    let Some(bytes) = contents(path, MAX_ZARR_JSON_BYTES)? else { return Ok(None) };
    let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    match serde_json::from_slice(text).or_else(|_| serde_json::from_slice(&with_words_quoted(text))) {
        Ok(json @ Value::Object(_)) => Ok(Some(json)),
        Ok(_) => Err(Error::damaged(path, "its JSON is no object")),
        Err(error) if error.is_eof() => Err(Error::truncated(path, "it ends inside its JSON")),
        Err(error) => Err(Error::damaged(path, format!("its JSON is not valid: {error}"))),
    }
}

/// Python writes floats that are not finite as bare words, which JSON does not allow.
fn with_words_quoted(mut text: &[u8]) -> Vec<u8> {
    let (mut quoted, mut is_in_string) = (Vec::with_capacity(text.len()), false);
    while let Some(&byte) = text.first() {
        let words = [&b"NaN"[..], b"Infinity", b"-Infinity"];
        let word = words.into_iter().find(|word| !is_in_string && text.starts_with(word));
        let length = word.map_or(if byte == b'\\' { text.len().min(2) } else { 1 }, <[u8]>::len);
        let quote = word.map(|_| b'"');
        quoted.extend(quote.iter().chain(&text[..length]).chain(&quote));
        is_in_string ^= byte == b'"';
        text = &text[length..];
    }
    quoted
}

/// The items of a JSON array; none of anything else.
pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// A list of `count` whole numbers.
pub fn lengths(list: &Value, count: usize) -> Option<Vec<usize>> {
    let list = list.as_array().filter(|list| list.len() == count)?;
    list.iter().map(|length| length.as_u64()?.try_into().ok()).collect()
}

/// A value as a message shows it.
pub fn shown(value: &Value) -> String {
    format!("{:.60}", value.as_str().map_or_else(|| value.to_string(), Into::into))
}
