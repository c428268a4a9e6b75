//! What `.zarray` or `zarr.json` says of an array.

use std::path::{Path, PathBuf};

use imagekit_core::{Sample, with_sample_type};
use serde_json::Value;

use super::codec::{Codecs, configured};
use super::node::{Node, items, lengths, shown};
use super::shard::Sharding;
use crate::limits::{MAX_BLOCK_BYTES, MAX_ZARR_AXES};
use crate::raster::Stored;
use crate::{Error, Result, SampleType};

/// The keys of Zarr 3's arrays. Any other must be understood, unless it says that it need not be.
const KNOWN_KEYS: [&str; 11] = [
    "zarr_format",
    "node_type",
    "shape",
    "data_type",
    "chunk_grid",
    "chunk_key_encoding",
    "fill_value",
    "codecs",
    "attributes",
    "storage_transformers",
    "dimension_names",
];

pub struct Array {
    pub folder: PathBuf,
    pub shape: Vec<usize>,
    /// What is decoded together: in a shard, an inner chunk.
    pub chunk: Vec<usize>,
    pub stored: Stored,
    /// NumPy's name for the stored type.
    pub type_name: &'static str,
    /// The sample of a chunk that is not stored, as it is read.
    pub fill: Vec<u8>,
    pub codecs: Codecs,
    pub sharding: Option<Sharding>,
    /// Whether the name of a chunk begins with `c`.
    has_prefix: bool,
    separator: char,
}

impl Array {
    pub fn open(folder: &Path) -> Result<Self> {
        let json = Node::open(folder)?.array.ok_or_else(|| Error::damaged(folder, "it is no Zarr array"))?;
        let invalid = |key: &str| Error::damaged(folder, format!("its {key} is not valid"));
        let rank = items(&json["shape"]).len();
        if rank > MAX_ZARR_AXES {
            return Err(Error::too_large(folder, format!("an array of {rank} axes"), MAX_ZARR_AXES));
        }
        let shape = lengths(&json["shape"], rank).filter(|_| rank > 0).ok_or_else(|| invalid("shape"))?;
        let chunk_shape = |list| {
            lengths(list, rank).filter(|chunk| !chunk.contains(&0)).ok_or_else(|| invalid("chunk shape"))
        };
        let unsupported =
            |what: &str, value| Error::unsupported(folder, format!("Zarr's {what} '{}'", shown(value)));

        let (sharding, has_prefix, separator, chunk, codecs, stored, type_name);
        if json["zarr_format"] == 2 {
            let dtype = json["dtype"].as_str().unwrap_or_default();
            (stored, type_name) =
                type_of_code(dtype).ok_or_else(|| unsupported("data type", &json["dtype"]))?;
            (chunk, sharding, has_prefix) = (chunk_shape(&json["chunks"])?, None, false);
            codecs = Codecs::of_version_2(folder, &json, rank, dtype.starts_with('>'))?;
            // NGFF nested its chunks before Zarr had a key that says so.
            let assumed = || if entries(folder).any(|entry| entry.is_dir()) { "/" } else { "." };
            separator = json["dimension_separator"].as_str().unwrap_or_else(assumed);
        } else if json["zarr_format"] == 3 {
            let is_unknown = |(key, value): &(&String, &Value)| {
                !KNOWN_KEYS.contains(&key.as_str()) && value["must_understand"] != false
            };
            if let Some((key, _)) = json.as_object().into_iter().flatten().find(is_unknown) {
                return Err(Error::unsupported(folder, format!("Zarr's extension '{key:.60}'")));
            } else if let Some(transformer) = items(&json["storage_transformers"]).first() {
                return Err(unsupported("storage transformer", configured(transformer).0));
            }
            let name = configured(&json["data_type"]).0;
            (stored, type_name) =
                name.as_str().and_then(type_of_name).ok_or_else(|| unsupported("data type", name))?;
            let (grid, settings) = configured(&json["chunk_grid"]);
            if grid != "regular" {
                return Err(unsupported("chunk grid", grid));
            }
            let outer = chunk_shape(&settings["chunk_shape"])?;
            let mut list = &json["codecs"];
            (chunk, sharding) = match items(list) {
                [only] if configured(only).0 == "sharding_indexed" => {
                    let settings = configured(only).1;
                    let inner = chunk_shape(&settings["chunk_shape"])?;
                    let sharding = Sharding::parse(folder, settings, &outer, &inner)?;
                    list = &settings["codecs"];
                    (inner, Some(sharding))
                }
                _ => (outer, None),
            };
            codecs = Codecs::of_version_3(folder, list, rank)?;
            let (encoding, settings) = configured(&json["chunk_key_encoding"]);
            has_prefix = encoding == "default";
            if !has_prefix && encoding != "v2" {
                return Err(unsupported("chunk key encoding", encoding));
            }
            separator = settings["separator"].as_str().unwrap_or(if has_prefix { "/" } else { "." });
        } else {
            return Err(unsupported("version", &json["zarr_format"]));
        }

        let bytes =
            chunk.iter().fold(stored.sample_type().bytes(), |bytes, &side| bytes.saturating_mul(side));
        if bytes > MAX_BLOCK_BYTES {
            return Err(Error::too_large(
                folder,
                format!("a chunk of {chunk:?}"),
                format!("{MAX_BLOCK_BYTES} bytes"),
            ));
        }
        Ok(Self {
            folder: folder.to_owned(),
            fill: fill(&json["fill_value"], stored).ok_or_else(|| invalid("fill value"))?,
            separator: separator
                .parse()
                .ok()
                .filter(|c| ['.', '/'].contains(c))
                .ok_or_else(|| invalid("separator"))?,
            shape,
            chunk,
            stored,
            type_name,
            codecs,
            sharding,
            has_prefix,
        })
    }

    /// The file of the chunk, or else the shard, at this place in their grid.
    pub fn file(&self, at: &[usize]) -> PathBuf {
        let names =
            self.has_prefix.then(|| "c".to_owned()).into_iter().chain(at.iter().map(usize::to_string));
        match self.separator {
            '/' => names.fold(self.folder.clone(), |path, name| path.join(name)),
            _ => self.folder.join(Vec::from_iter(names).join(".")),
        }
    }

    /// Whether any chunk may be stored.
    pub fn has_chunks(&self) -> bool {
        entries(&self.folder).next().is_some()
    }
}

/// Whether a file or folder in an array is named as a chunk, or as a part of a chunk's path.
pub fn is_chunk_name(name: &str) -> bool {
    let is_number = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    name == "c" || name.strip_prefix("c.").unwrap_or(name).split('.').all(is_number)
}

/// The first few chunks of an array, or folders of chunks.
fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let all = folder.read_dir().into_iter().flatten().flatten();
    let chunks = all.filter(|entry| entry.file_name().to_str().is_some_and(is_chunk_name));
    chunks.take(8).map(|entry| entry.path())
}

fn type_of_name(name: &str) -> Option<(Stored, &'static str)> {
    let mut all = SampleType::ALL.map(Stored::As).into_iter().chain([Stored::I8, Stored::F16]);
    match name {
        "bool" => Some((Stored::As(SampleType::U8), "bool")),
        _ => all.find(|stored| stored.name() == name).map(|stored| (stored, stored.name())),
    }
}

/// Of NumPy's code, such as `<u2`.
fn type_of_code(code: &str) -> Option<(Stored, &'static str)> {
    let (kind, bytes) = code.strip_prefix(['<', '>', '|']).unwrap_or(code).split_at_checked(1)?;
    let bits = u32::from(bytes.parse::<u8>().ok()?) * 8;
    match kind {
        "b" if bits == 8 => type_of_name("bool"),
        "u" => type_of_name(&format!("uint{bits}")),
        "i" => type_of_name(&format!("int{bits}")),
        "f" => type_of_name(&format!("float{bits}")),
        _ => None,
    }
}

fn fill(value: &Value, stored: Stored) -> Option<Vec<u8>> {
    fn as_type(value: impl Sample, sample_type: SampleType) -> Vec<u8> {
        with_sample_type!(sample_type, T => bytemuck::bytes_of(&value.convert::<T>().0).to_vec())
    }
    let sample_type = stored.sample_type();
    let real = match value {
        Value::Null => 0.0,
        Value::Bool(value) => u8::from(*value).into(),
        Value::Number(number) => match (number.as_u64(), number.as_i64()) {
            (Some(whole), _) => return Some(as_type(whole, sample_type)),
            (_, Some(whole)) => return Some(as_type(whole, sample_type)),
            _ => number.as_f64()?,
        },
        Value::String(text) => match text.strip_prefix("0x").map(|digits| u64::from_str_radix(digits, 16)) {
            None => text.parse().ok()?,
            Some(bits) => match stored {
                Stored::F16 => half::f16::from_bits(bits.ok()?.try_into().ok()?).into(),
                Stored::As(SampleType::F32) => f32::from_bits(bits.ok()?.try_into().ok()?).into(),
                Stored::As(SampleType::F64) => f64::from_bits(bits.ok()?),
                _ => return None,
            },
        },
        _ => return None,
    };
    Some(as_type(if stored == Stored::F16 { half::f16::from_f64(real).into() } else { real }, sample_type))
}
