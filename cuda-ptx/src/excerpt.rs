//! Cutting one kernel out of a module.

use std::collections::HashMap;
use std::ops::Range;

use crate::Result;
use crate::lexer::{Lexer, Token};
use crate::parse::{Detail, Parser};

/// A declaration, a definition or a directive at module scope.
pub(crate) struct Item<'a> {
    pub bytes: Range<usize>,
    /// What it declares.
    pub names: Vec<&'a str>,
    pub is_kernel: bool,
    pub is_debug: bool,
}

/// The text of a module that has the kernel of this mangled name, and only the functions and variables that it refers to,
/// directly or not. It is `None` if there is no such kernel.
///
/// Excerpts that are loaded apart each have their own copy of a variable. A module with debug sections comes back whole,
/// since those refer to all its functions.
///
/// # Errors
/// If the text outside function bodies is not PTX, or a body is never closed.
pub fn excerpt(text: &str, kernel: &str) -> Result<Option<String>> {
    let mut parser = Parser::new(text, Detail::Declarations)?;
    let header = parser.header()?;
    let (opening, items) = (&text[..parser.token_start()], parser.items(header)?);
    if !items.iter().any(|item| item.is_kernel && item.names == [kernel]) {
        return Ok(None);
    }
    // A function may be declared before it is defined, so a name can have several items.
    let mut unused = HashMap::<_, Vec<_>>::new();
    for (number, item) in items.iter().enumerate() {
        item.names.iter().for_each(|&name| unused.entry(name).or_default().push(number));
    }
    let has_debug = items.iter().any(|item| item.is_debug);
    let mut is_kept = Vec::from_iter(items.iter().map(|item| has_debug || item.names.is_empty()));
    let mut wanted = unused.remove(kernel).unwrap_or_default();
    while let Some(number) = wanted.pop() {
        if std::mem::replace(&mut is_kept[number], true) {
            continue;
        }
        let mut lexer = Lexer::new(&text[items[number].bytes.clone()]);
        loop {
            match lexer.next()? {
                Token::Name(name) => wanted.extend(unused.remove(name).into_iter().flatten()),
                Token::End => break,
                _ => {}
            }
        }
    }
    let kept = items.iter().zip(is_kept).filter(|(_, is_kept)| *is_kept);
    Ok(Some(kept.fold(opening.to_owned(), |all, (item, _)| all + &text[item.bytes.clone()])))
}
