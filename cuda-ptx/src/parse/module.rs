//! What stands at module scope.

use super::{Detail, Parser, Result};
use crate::ast::{Alias, Directive, Function, Header, Linkage, Module, SourceFile, Variable, Version};
use crate::excerpt::Item;
use crate::lexer::Token;

fn version(token: Token<'_>) -> Option<Version> {
    let Token::Number(text) = token else { return None };
    let (major, minor) = text.split_once('.')?;
    Some(Version { major: major.parse().ok()?, minor: minor.parse().ok()? })
}

/// Whether this word opens an item, and so ends a function's declaration that has no `;`.
fn opens_item(word: &str) -> bool {
    matches!(word, "visible" | "extern" | "weak" | "entry" | "func" | "global" | "const" | "shared" | "file")
}

impl<'a> Parser<'a> {
    pub fn header(&mut self) -> Result<Header> {
        if !self.eat_dotted("version")? {
            return self.expected("`.version`, with which PTX begins");
        }
        let Some(version) = version(self.token) else { return self.expected("a version such as 8.0") };
        self.advance()?;
        if !self.eat_dotted("target")? {
            return self.expected("`.target`");
        }
        let targets = self.separated(|parser| parser.name().map(str::to_owned))?;
        let address_size = if self.eat_dotted("address_size")? { self.count()? } else { 64 };
        Ok(Header { version, targets, address_size })
    }

    pub fn module(&mut self) -> Result<Module<'a>> {
        let header = self.header()?;
        let mut module =
            Module { header, variables: vec![], functions: vec![], aliases: vec![], files: vec![] };
        while self.token != Token::End {
            self.item(&mut module)?;
        }
        Ok(module)
    }

    /// The items that follow the header, each with the bytes from its start to the next one's.
    pub fn items(&mut self, header: Header) -> Result<Vec<Item<'a>>> {
        let mut module =
            Module { header, variables: vec![], functions: vec![], aliases: vec![], files: vec![] };
        let mut items = Vec::new();
        while self.token != Token::End {
            let (start, is_debug) = (self.token_start(), self.token == Token::Dotted("section"));
            self.item(&mut module)?;
            let is_kernel = module.functions.iter().any(|function| function.is_kernel);
            let names = (module.variables.drain(..).map(|variable| variable.name))
                .chain(module.functions.drain(..).map(|function| function.name))
                .chain(module.aliases.drain(..).map(|alias| alias.name));
            items.push(Item {
                bytes: start..self.token_start(),
                names: names.collect(),
                is_kernel,
                is_debug,
            });
        }
        Ok(items)
    }

    fn item(&mut self, module: &mut Module<'a>) -> Result<()> {
        if self.eat_dotted("file")? {
            module.files.push(SourceFile { index: self.count()?, path: self.string()? });
            while self.eat(",")? {
                self.count::<u64>()?;
            }
        } else if self.eat_dotted("section")? {
            self.advance()?;
            self.skip_braces()?;
        } else if self.eat_dotted("pragma")? {
            self.list_until(";", Self::string)?;
        } else if self.eat_dotted("alias")? {
            let alias = self.name()?;
            self.expect(",")?;
            module.aliases.push(Alias { name: alias, function: self.name()? });
            self.expect(";")?;
        } else if !self.eat(";")? {
            let linkage = self.linkage()?;
            match self.token {
                Token::Dotted("entry" | "func") => module.functions.push(self.function(linkage)?),
                _ => module.variables.extend(self.variables(linkage)?),
            }
        }
        Ok(())
    }

    pub(super) fn linkage(&mut self) -> Result<Linkage> {
        let linkage = match self.token {
            Token::Dotted("visible") => Linkage::Visible,
            Token::Dotted("extern") => Linkage::Extern,
            Token::Dotted("weak") => Linkage::Weak,
            Token::Dotted("common") => Linkage::Common,
            _ => return Ok(Linkage::Internal),
        };
        self.advance()?;
        Ok(linkage)
    }

    fn function(&mut self, linkage: Linkage) -> Result<Function<'a>> {
        let mut function = self.function_head(linkage)?;
        if self.at("{") {
            function.body = Some(match self.detail {
                Detail::Full => self.scope()?,
                Detail::Declarations => self.skip_braces().map(|()| Vec::new())?,
            });
        } else if !self.eat(";")? && !matches!(self.token, Token::Dotted(_)) {
            return self.expected("`{` or `;`");
        }
        Ok(function)
    }

    /// From `.entry`, `.func` or `.callprototype` up to the body.
    pub(super) fn function_head(&mut self, linkage: Linkage) -> Result<Function<'a>> {
        let (line, is_kernel) = (self.line(), self.token == Token::Dotted("entry"));
        self.advance()?;
        if self.eat_dotted("attribute")? {
            self.attributes()?;
        }
        let returns = self.params()?;
        let name = self.name()?;
        let params = self.params()?;
        let mut directives = Vec::new();
        while let Token::Dotted(name) = self.token
            && !opens_item(name)
        {
            self.advance()?;
            match self.token {
                Token::Text(_) => drop(self.list_until(";", Self::string)?),
                Token::Number(_) => directives.push(Directive { name, values: self.separated(Self::count)? }),
                _ => directives.push(Directive { name, values: Vec::new() }),
            }
        }
        Ok(Function { line, name, linkage, is_kernel, returns, params, directives, body: None })
    }

    fn params(&mut self) -> Result<Vec<Variable<'a>>> {
        if self.eat("(")? { self.list_until(")", Self::param) } else { Ok(Vec::new()) }
    }
}
