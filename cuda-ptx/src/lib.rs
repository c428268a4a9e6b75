#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

pub mod ast;
mod error;
mod excerpt;
mod flow;
mod lexer;
mod param;
mod parse;
mod signature;
mod uses;

pub use ast::{Header, Module, Type, Version};
pub use error::{Error, Result};
pub use excerpt::excerpt;
pub use param::Param;
pub use signature::Signature;
pub use uses::{ImageAccess, KernelUse, ParamUse, uses};

use parse::{Detail, Parser};

/// The longest text accepted, in bytes.
pub const MAX_TEXT_LEN: usize = 1 << 30;

/// How deep scopes, initialisers and expressions may nest.
pub const MAX_DEPTH: usize = 100;

/// Parses a whole module. As for the driver, a NUL ends the text.
///
/// # Errors
/// If the text is not PTX, or passes [`MAX_TEXT_LEN`] or [`MAX_DEPTH`].
pub fn parse(text: &str) -> Result<Module<'_>> {
    Parser::new(text, Detail::Full)?.module()
}

/// Reads the `.version`, `.target` and `.address_size` that open a module, and no further.
///
/// # Errors
/// If the text does not open with `.version` and `.target`.
pub fn header(text: &str) -> Result<Header> {
    Parser::new(text, Detail::Declarations)?.header()
}

/// Lists the kernels that a module defines, in order, without reading their bodies.
///
/// # Errors
/// If the text outside function bodies is not PTX, or a body is never closed.
pub fn signatures(text: &str) -> Result<Vec<Signature>> {
    let module = Parser::new(text, Detail::Declarations)?.module()?;
    module.kernels().map(Signature::of).collect()
}
