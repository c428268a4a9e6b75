//! For XML that is read as a stream of events, since little of it is wanted.

use quick_xml::XmlVersion;
use quick_xml::events::BytesStart;

/// Little-endian UTF-16, without its byte-order mark.
pub(crate) fn utf16(bytes: &[u8]) -> String {
    encoding_rs::UTF_16LE.decode_with_bom_removal(bytes).0.into_owned()
}

/// The value of an attribute, unless it is missing or malformed.
pub(crate) fn attribute(tag: &BytesStart<'_>, name: &str) -> Option<String> {
    let found = tag.attributes().with_checks(false).map_while(Result::ok).find(|each| each.key.0 == name)?;
    Some(found.normalized_value(XmlVersion::Implicit1_0).ok()?.into_owned())
}

/// Text with its entities resolved, unless one is malformed.
pub(crate) fn unescaped(text: &str) -> String {
    quick_xml::escape::unescape(text).unwrap_or(text.into()).into_owned()
}
