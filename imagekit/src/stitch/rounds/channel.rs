//! Which channel of a later round shows what the first round was registered on.

use crate::Metadata;

/// The most channels that are tried.
const MOST: usize = 8;

/// The later round's channels, the likeliest first: by their names, as `DAPI` or `DNA2` for `DNA1`, and then by their number.
pub(super) fn candidates(first: &Metadata, channel: usize, later: &Metadata) -> Vec<usize> {
    let name = |image: &Metadata, c: usize| {
        image.channel_names.get(c).map(|name| name.to_lowercase()).filter(|name| !name.is_empty())
    };
    let letters = |image: &Metadata, c: usize| {
        name(image, c).map(|name| name.replace(|c: char| !c.is_alphabetic(), ""))
    };
    // Letters that several channels share, as those of `Cy3` and `Cy5`, tell nothing.
    let shared = letters(first, channel).filter(|own| {
        [first, later]
            .iter()
            .all(|image| (0..image.shape.c).filter(|&c| letters(image, c).as_ref() == Some(own)).count() == 1)
    });
    let rank = |&c: &usize| {
        let has_name = name(later, c).is_some_and(|own| Some(own) == name(first, channel));
        (!has_name, shared.is_none() || letters(later, c) != shared, c != channel)
    };
    let mut channels = Vec::from_iter(0..later.shape.c);
    channels.sort_by_cached_key(rank);
    channels.truncate(MOST);
    channels
}
