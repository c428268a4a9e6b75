//! A recursive-descent parser. This file holds the token cursor; the others hold the grammar.

mod body;
mod constant;
mod module;
mod operand;
mod variable;

use crate::lexer::{Lexer, Token};
use crate::{Error, MAX_DEPTH, MAX_TEXT_LEN};

type Result<T> = std::result::Result<T, Error>;

/// How much of a module to read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Detail {
    Full,
    /// Bodies and braced initialisers are skipped, and come out empty.
    Declarations,
}

pub(crate) struct Parser<'a> {
    lexer: Lexer<'a>,
    token: Token<'a>,
    detail: Detail,
    depth: usize,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str, detail: Detail) -> Result<Self> {
        if text.len() > MAX_TEXT_LEN {
            let message = format!("the text has {} bytes, and the limit is {MAX_TEXT_LEN}", text.len());
            return Err(Error::new(1, message));
        }
        let mut lexer = Lexer::new(text);
        Ok(Self { token: lexer.next()?, lexer, detail, depth: 0 })
    }

    fn line(&self) -> u32 {
        self.lexer.line
    }

    /// Where the current token begins.
    pub fn token_start(&self) -> usize {
        self.lexer.start
    }

    fn advance(&mut self) -> Result<()> {
        self.token = self.lexer.next()?;
        Ok(())
    }

    /// The token after the current one.
    fn peek(&self) -> Result<Token<'a>> {
        self.lexer.clone().next()
    }

    fn error<T>(&self, message: impl Into<String>) -> Result<T> {
        Err(Error::new(self.line(), message))
    }

    fn expected<T>(&self, what: &str) -> Result<T> {
        self.error(format!("expected {what}, found {}", self.token))
    }

    fn at(&self, symbol: &str) -> bool {
        self.token == Token::Symbol(symbol)
    }

    fn eat_token(&mut self, token: Token<'_>) -> Result<bool> {
        let found = self.token == token;
        if found {
            self.advance()?;
        }
        Ok(found)
    }

    fn eat(&mut self, symbol: &str) -> Result<bool> {
        self.eat_token(Token::Symbol(symbol))
    }

    fn eat_dotted(&mut self, word: &str) -> Result<bool> {
        self.eat_token(Token::Dotted(word))
    }

    fn expect(&mut self, symbol: &str) -> Result<()> {
        if self.eat(symbol)? { Ok(()) } else { self.expected(&format!("`{symbol}`")) }
    }

    fn name(&mut self) -> Result<&'a str> {
        let Token::Name(name) = self.token else { return self.expected("a name") };
        self.advance()?;
        Ok(name)
    }

    fn string(&mut self) -> Result<&'a str> {
        let Token::Text(text) = self.token else { return self.expected("a string") };
        self.advance()?;
        Ok(text)
    }

    /// One or more items with commas between.
    fn separated<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",")? {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Zero or more items with commas between, then `close`.
    fn list_until<T>(&mut self, close: &str, item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let items = if self.at(close) { Vec::new() } else { self.separated(item)? };
        self.expect(close)?;
        Ok(items)
    }

    /// Runs a rule that may recurse, within the depth limit.
    fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_DEPTH {
            return self.error(format!("nesting is deeper than the limit of {MAX_DEPTH}"));
        }
        self.depth += 1;
        let result = rule(self);
        self.depth -= 1;
        result
    }

    fn skip_braces(&mut self) -> Result<()> {
        if !self.at("{") {
            return self.expected("`{`");
        }
        self.lexer.skip_braces()?;
        self.advance()
    }
}
