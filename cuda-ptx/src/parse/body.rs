//! The statements of a function.

use super::{Parser, Result};
use crate::ast::{Function, Guard, Instruction, Linkage, Location, Statement};
use crate::lexer::Token;

impl<'a> Parser<'a> {
    /// `{ … }`.
    pub(super) fn scope(&mut self) -> Result<Vec<Statement<'a>>> {
        self.expect("{")?;
        let mut statements = Vec::new();
        while !self.eat("}")? {
            if self.at("{") {
                statements.push(Statement::Scope(self.nested(Self::scope)?));
            } else {
                self.statement(&mut statements)?;
            }
        }
        Ok(statements)
    }

    fn statement(&mut self, statements: &mut Vec<Statement<'a>>) -> Result<()> {
        match self.token {
            Token::Symbol(";") => self.advance()?,
            Token::Dotted("loc") => statements.push(Statement::Location(self.location()?)),
            Token::Dotted("pragma") => {
                self.advance()?;
                statements.extend(self.list_until(";", Self::string)?.into_iter().map(Statement::Pragma));
            }
            Token::Dotted(_) => {
                let linkage = self.linkage()?;
                statements.extend(self.variables(linkage)?.into_iter().map(Statement::Variable));
            }
            Token::Name(_) if self.peek()? == Token::Symbol(":") => statements.push(self.labelled()?),
            Token::Name(_) | Token::Symbol("@") => {
                statements.push(Statement::Instruction(self.instruction()?))
            }
            _ => return self.expected("a statement or `}`"),
        }
        Ok(())
    }

    /// `.loc 1 2 3`, perhaps with `, function_name label+4, inlined_at 1 2 3`.
    fn location(&mut self) -> Result<Location> {
        let place = |parser: &mut Self| Ok([parser.count()?, parser.count()?, parser.count()?]);
        self.advance()?;
        let ([file, line, column], mut inlined_at) = (place(self)?, None);
        while self.eat(",")? {
            if self.eat_token(Token::Name("inlined_at"))? {
                inlined_at = Some(place(self)?);
            } else if self.eat_token(Token::Name("function_name"))? {
                self.advance()?;
                self.offset()?;
            } else {
                return self.expected("`function_name` or `inlined_at`");
            }
        }
        Ok(Location { file, line, column, inlined_at })
    }

    fn labelled(&mut self) -> Result<Statement<'a>> {
        let name = self.name()?;
        self.expect(":")?;
        Ok(match self.token {
            Token::Dotted("callprototype") => {
                let prototype = Function { name, ..self.function_head(Linkage::Internal)? };
                self.expect(";")?;
                Statement::Prototype(Box::new(prototype))
            }
            Token::Dotted("branchtargets" | "calltargets") => {
                self.advance()?;
                Statement::Targets { name, targets: self.list_until(";", Self::name)? }
            }
            _ => Statement::Label(name),
        })
    }

    fn instruction(&mut self) -> Result<Instruction<'a>> {
        let guard = if self.eat("@")? {
            Some(Guard { is_negated: self.eat("!")?, predicate: self.name()? })
        } else {
            None
        };
        let (line, opcode) = (self.line(), self.name()?);
        let mut modifiers = Vec::new();
        while let Token::Dotted(modifier) = self.token {
            modifiers.push(modifier);
            self.advance()?;
        }
        let operands = self.list_until(";", |parser| {
            if opcode == "call" && parser.eat("(")? {
                parser.list_until(")", Self::operand).map(crate::ast::Operand::List)
            } else {
                parser.operand()
            }
        })?;
        Ok(Instruction { line, guard, opcode, modifiers, operands })
    }
}
