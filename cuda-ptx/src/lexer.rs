//! Splits text into tokens, one at a time.

use std::fmt;

use crate::Error;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Token<'a> {
    Name(&'a str),
    /// A word after a dot, without the dot.
    Dotted(&'a str),
    Number(&'a str),
    /// What is between double quotes, escapes untouched.
    Text(&'a str),
    Symbol(&'a str),
    End,
}

impl fmt::Display for Token<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(text) | Self::Number(text) | Self::Symbol(text) => write!(f, "`{text:.80}`"),
            Self::Dotted(text) => write!(f, "`.{text:.80}`"),
            Self::Text(_) => f.write_str("a string"),
            Self::End => f.write_str("the end of the text"),
        }
    }
}

#[derive(Clone)]
pub(crate) struct Lexer<'a> {
    text: &'a str,
    position: usize,
    /// Where the token read last begins.
    pub start: usize,
    /// The line of the token read last.
    pub line: u32,
}

fn continues_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$'
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, position: 0, start: 0, line: 1 }
    }

    /// The byte `ahead` of the position; NUL past the end.
    fn byte(&self, ahead: usize) -> u8 {
        self.text.as_bytes().get(self.position + ahead).copied().unwrap_or(0)
    }

    fn skip_while(&mut self, accept: impl Fn(u8) -> bool) {
        while self.byte(0) != 0 && accept(self.byte(0)) {
            self.position += 1;
        }
    }

    pub fn next(&mut self) -> Result<Token<'a>, Error> {
        self.skip_blanks()?;
        let start = self.position;
        self.start = start;
        Ok(match (self.byte(0), self.byte(1)) {
            (0, _) => Token::End,
            (b'"', _) => Token::Text(self.string()?),
            (b'0'..=b'9', _) => {
                self.skip_number();
                Token::Number(&self.text[start..self.position])
            }
            (b'.', second) if continues_word(second) => {
                self.position += 1;
                self.skip_while(continues_word);
                while (self.byte(0), self.byte(1)) == (b':', b':') {
                    self.position += 2;
                    self.skip_while(continues_word);
                }
                Token::Dotted(&self.text[start + 1..self.position])
            }
            (first, second) if continues_word(first) || (first == b'%' && continues_word(second)) => {
                self.position += 1;
                self.skip_while(continues_word);
                Token::Name(&self.text[start..self.position])
            }
            (first, second) if first.is_ascii_punctuation() => {
                let is_pair =
                    matches!(&[first, second], b"<<" | b">>" | b"<=" | b">=" | b"==" | b"!=" | b"&&" | b"||");
                self.position += 1 + usize::from(is_pair);
                Token::Symbol(&self.text[start..self.position])
            }
            (byte, _) => return Err(Error::new(self.line, format!("unexpected byte {byte:#04x}"))),
        })
    }

    /// Moves past the `}` that closes the `{` just read, heeding only comments and strings.
    pub fn skip_braces(&mut self) -> Result<(), Error> {
        let (opened, mut depth) = (self.line, 1usize);
        while depth > 0 {
            self.skip_while(|byte| !matches!(byte, b'{' | b'}' | b'"' | b'/' | b'\n'));
            self.skip_blanks()?;
            match self.byte(0) {
                0 => return Err(Error::new(opened, "this `{` is never closed; is the text cut short?")),
                b'"' => {
                    self.string()?;
                    continue;
                }
                b'{' => depth += 1,
                b'}' => depth -= 1,
                _ => {}
            }
            self.position += 1;
        }
        Ok(())
    }

    fn skip_blanks(&mut self) -> Result<(), Error> {
        loop {
            match (self.byte(0), self.byte(1)) {
                (b'\n', _) => {
                    self.line += 1;
                    self.position += 1;
                }
                (b' ' | b'\t' | b'\r' | 0x0b | 0x0c, _) => self.position += 1,
                (b'/', b'/') => self.skip_while(|byte| byte != b'\n'),
                (b'/', b'*') => {
                    let closed = self.text[self.position + 2..].split_once("*/");
                    let Some((comment, _)) = closed.filter(|(comment, _)| !comment.contains('\0')) else {
                        return Err(Error::new(self.line, "this comment is never closed"));
                    };
                    self.line += comment.matches('\n').count() as u32;
                    self.position += comment.len() + 4;
                }
                _ => return Ok(()),
            }
        }
    }

    fn skip_number(&mut self) {
        let is_decimal = !matches!(self.byte(1).to_ascii_lowercase(), b'x' | b'f' | b'd' | b'b');
        self.skip_while(|byte| byte.is_ascii_alphanumeric() || byte == b'.');
        let in_exponent = self.text[..self.position].ends_with(['e', 'E']);
        if is_decimal && in_exponent && matches!(self.byte(0), b'+' | b'-') {
            self.position += 1;
            self.skip_while(|byte| byte.is_ascii_digit());
        }
    }

    fn string(&mut self) -> Result<&'a str, Error> {
        self.position += 1;
        let start = self.position;
        loop {
            match (self.byte(0), self.byte(1)) {
                (0 | b'\n', _) => return Err(Error::new(self.line, "this string is never closed")),
                (b'\\', b'"' | b'\\') => self.position += 2,
                (b'"', _) => break,
                _ => self.position += 1,
            }
        }
        self.position += 1;
        Ok(&self.text[start..self.position - 1])
    }
}
