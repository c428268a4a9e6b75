//! Building one function: its scopes, its frame and its steps.

use std::collections::HashMap;

use cuda_ptx::ast::{self, Instruction, Operand, Space, Statement};
use cuda_ptx::{Signature, Type};

use super::allocate::{Value, allocate};
use super::sources::Sources;
use super::statics::{element_size, size_of};
use super::{Problem, Result, Symbol, Unit, Uses, invalid, lacks};
use crate::exec::CompileError;
use crate::exec::code::{Access, Action, FrameRange, Function, MAX_LOCAL_SIZE, Region, Slot, Source, Step};
use crate::exec::formula::Formula;

/// The most bytes of parameters that a kernel may have, as on the card.
const MAX_ARGUMENTS: usize = 32764;

#[derive(Default)]
struct Scope<'a> {
    symbols: HashMap<&'a str, Symbol>,
    /// Declarations such as `%r<100>`, whose registers join `symbols` when they are first used.
    ranges: HashMap<&'a str, &'a ast::Variable<'a>>,
}

pub(super) struct Builder<'u, 'a> {
    pub unit: &'u mut Unit<'a>,
    pub uses: Uses,
    /// The modifiers of the current instruction that have not been understood yet.
    pub modifiers: Vec<&'a str>,
    pub operands: &'a [Operand<'a>],
    /// Each `.branchtargets` list.
    pub targets: Vec<&'a [&'a str]>,
    scopes: Vec<Scope<'a>>,
    steps: Vec<Step>,
    values: Vec<Value>,
    /// The step of each label.
    labels: Vec<usize>,
    /// Results that are declared as registers, and where they go on return.
    register_results: Vec<(Slot, FrameRange)>,
    carry: Option<Slot>,
    frame_used: usize,
    frame_size: usize,
    /// The current instruction's first step.
    first_step: usize,
    guard: Option<(Slot, bool)>,
    line: u32,
    source: Option<(u32, u32)>,
    sources: Sources,
}

impl<'u, 'a> Builder<'u, 'a> {
    pub fn build(
        unit: &'u mut Unit<'a>,
        function: &'a ast::Function<'a>,
        body: &'a [Statement<'a>],
    ) -> std::result::Result<(Function, Uses), CompileError> {
        let mut builder = Self {
            unit,
            uses: Uses::default(),
            modifiers: Vec::new(),
            operands: &[],
            targets: Vec::new(),
            scopes: vec![Scope::default()],
            steps: Vec::new(),
            values: Vec::new(),
            labels: Vec::new(),
            register_results: Vec::new(),
            carry: None,
            frame_used: 0,
            frame_size: 0,
            first_step: 0,
            guard: None,
            line: function.line,
            source: None,
            sources: Sources::default(),
        };
        let mut code = Function::default();
        if function.is_kernel {
            builder.arguments(function, &Signature::of(function)?)
        } else {
            builder.parameters(function, &mut code)
        }
        .map_err(|problem| problem.at(function.line, function.name))?;
        builder.scope(body)?;
        builder.guard = None;
        builder.emit_return();

        let Self { mut steps, labels, values, frame_size, uses, .. } = builder;
        resolve_labels(&mut steps, &labels);
        let rows = allocate(&mut steps, &values);
        Ok((Function { steps, rows, frame_size, ..code }, uses))
    }

    fn arguments(&mut self, function: &'a ast::Function<'a>, signature: &Signature) -> Result {
        if signature.packed_size() > MAX_ARGUMENTS {
            return invalid(format!("its parameters take more than {MAX_ARGUMENTS} bytes"));
        }
        function.params.iter().zip(&signature.params).try_for_each(|(variable, param)| {
            let (offset, size, element) = (param.offset, param.size, element_size(variable));
            self.define(variable.name, Symbol::Argument { offset, size, element })
        })
    }

    fn parameters(&mut self, function: &'a ast::Function<'a>, code: &mut Function) -> Result {
        for (variables, is_result) in [(&function.params, false), (&function.returns, true)] {
            for variable in variables {
                self.declare(variable)?;
                let range = match self.lookup(variable.name)? {
                    Symbol::Frame { offset, size, .. } => FrameRange { offset, size },
                    Symbol::Register { slot, lanes: 1, .. } => {
                        let range = self.reserve_for(slot.is_wide())?;
                        if is_result {
                            self.register_results.push((slot, range));
                        } else {
                            self.load_frame(slot, range);
                        }
                        range
                    }
                    _ => return invalid(format!("`{}` cannot be a parameter", variable.name)),
                };
                if is_result { &mut code.returns } else { &mut code.params }.push(range);
            }
        }
        Ok(())
    }

    fn scope(&mut self, statements: &'a [Statement<'a>]) -> std::result::Result<(), CompileError> {
        let outer_frame = self.frame_used;
        self.scopes.push(Scope::default());
        for statement in statements {
            let (name, symbol) = match statement {
                Statement::Label(name) => {
                    self.labels.push(0);
                    (name, Symbol::Label(self.labels.len() - 1))
                }
                Statement::Targets { name, targets: labels, .. } => {
                    self.targets.push(labels);
                    (name, Symbol::Targets(self.targets.len() - 1))
                }
                _ => continue,
            };
            self.define(name, symbol).map_err(|problem| problem.at(self.line, name))?;
        }
        for statement in statements {
            match statement {
                Statement::Instruction(instruction) => (self.statement(instruction))
                    .map_err(|problem| problem.at(instruction.line, &instruction.mnemonic()))?,
                Statement::Label(name) => {
                    if let Ok(Symbol::Label(label)) = self.lookup(name) {
                        self.labels[label] = self.steps.len();
                    }
                }
                Statement::Variable(variable) => {
                    self.declare(variable).map_err(|problem| problem.at(variable.line, variable.name))?
                }
                Statement::Scope(inner) => self.scope(inner)?,
                Statement::Location(location) => {
                    self.source = Some(self.sources.follow(location, &self.unit.files))
                }
                _ => {}
            }
        }
        self.scopes.pop();
        self.frame_used = outer_frame;
        Ok(())
    }

    fn statement(&mut self, instruction: &'a Instruction<'a>) -> Result {
        (self.line, self.guard, self.first_step) = (instruction.line, None, self.steps.len());
        (self.modifiers, self.operands) = (instruction.modifiers.clone(), &instruction.operands);
        if let Some(guard) = instruction.guard {
            let mut predicate = self.input(&Operand::Name(guard.predicate), Type::Pred)?;
            // With two results, the first might overwrite the guard of the second.
            if matches!(self.operands.first(), Some(Operand::Pair(..))) {
                predicate = self.copy(predicate);
            }
            self.guard = Some((predicate, guard.is_negated));
        }
        match self.instruction(instruction.opcode) {
            Ok(()) if !self.modifiers.is_empty() => Err(Problem::Unsupported),
            // A modifier that was passed over may change what the operands must be.
            Err(Problem::Invalid(_)) if (1..instruction.modifiers.len()).contains(&self.modifiers.len()) => {
                Err(Problem::Unsupported)
            }
            outcome => outcome,
        }?;
        let only_moves = matches!(instruction.opcode, "ld" | "ldu" | "st" | "mov" | "selp");
        if instruction.modifiers.contains(&"f64") && !only_moves {
            self.guard = None;
            self.emit(Action::CountF64, &[], &[]);
        }
        Ok(())
    }

    fn define(&mut self, name: &'a str, symbol: Symbol) -> Result {
        let scope = self.scopes.last_mut().expect("the parameters have a scope");
        scope.symbols.insert(name, symbol).map_or(Ok(()), |_| invalid("it is defined twice"))
    }

    fn declare(&mut self, variable: &'a ast::Variable<'a>) -> Result {
        let symbol = match variable.space {
            Space::Reg if variable.ty.size() > 8 || !variable.dimensions.is_empty() => {
                return lacks("128-bit registers and arrays of registers");
            }
            Space::Reg if variable.count.is_some() => {
                self.scopes
                    .last_mut()
                    .expect("the parameters have a scope")
                    .ranges
                    .insert(variable.name, variable);
                return Ok(());
            }
            Space::Reg => self.register(variable),
            Space::Param if variable.size().is_none() => return lacks("parameters without a size"),
            Space::Local | Space::Param => {
                let FrameRange { offset, size } = self.reserve(size_of(variable)?, variable.alignment())?;
                Symbol::Frame { offset, size, element: element_size(variable) }
            }
            _ => {
                let symbol = self.unit.statics.declare(variable)?;
                self.unit.statics.initialize(symbol, variable, &self.unit.symbols)?;
                symbol
            }
        };
        self.define(variable.name, symbol)
    }

    fn register(&mut self, variable: &ast::Variable<'_>) -> Symbol {
        let (is_wide, lanes) = (variable.ty.size() == 8, usize::from(variable.lanes));
        let slot = Slot::register(self.values.len(), is_wide);
        self.values.extend(std::iter::repeat_n(Value { is_wide, is_temporary: false }, lanes));
        Symbol::Register { slot, ty: variable.ty, lanes }
    }

    pub fn find(&mut self, name: &'a str) -> Option<Symbol> {
        // A count has at most ten digits.
        let first_digit =
            name.trim_end_matches(|c: char| c.is_ascii_digit()).len().max(name.len().saturating_sub(10));
        for depth in (0..self.scopes.len()).rev() {
            let scope = &self.scopes[depth];
            if let Some(&symbol) = scope.symbols.get(name) {
                return Some(symbol);
            }
            let range = (first_digit..name.len()).find_map(|split| {
                let variable = *scope.ranges.get(&name[..split])?;
                (name[split..].parse::<u32>().ok()? < variable.count?).then_some(variable)
            });
            if let Some(variable) = range {
                let symbol = self.register(variable);
                self.scopes[depth].symbols.insert(name, symbol);
                return Some(symbol);
            }
        }
        self.unit.symbols.get(name).copied()
    }

    pub fn lookup(&mut self, name: &'a str) -> Result<Symbol> {
        self.find(name).map_or_else(|| invalid(format!("`{name}` is not declared")), Ok)
    }

    fn reserve(&mut self, size: usize, align: usize) -> Result<FrameRange> {
        let offset = self.frame_used.next_multiple_of(align);
        self.frame_used = offset.saturating_add(size);
        if self.frame_used.max(align) > MAX_LOCAL_SIZE {
            return invalid(format!("a thread may have at most {MAX_LOCAL_SIZE} bytes of local memory"));
        }
        self.frame_size = self.frame_size.max(self.frame_used);
        self.unit.frame_align = self.unit.frame_align.max(align);
        Ok(FrameRange { offset, size })
    }

    /// Local memory through which a register is passed to or from a call.
    pub fn reserve_for(&mut self, is_wide: bool) -> Result<FrameRange> {
        self.reserve(if is_wide { 8 } else { 4 }, 8)
    }

    pub fn load_frame(&mut self, slot: Slot, FrameRange { offset, size }: FrameRange) {
        let address = self.read(Source::Frame(offset), false);
        self.emit(
            Action::Load(Access { region: Region::Local, offset: 0, size, count: 1 }),
            &[slot],
            &[address],
        );
    }

    pub fn store_frame(&mut self, slot: Slot, FrameRange { offset, size }: FrameRange) {
        let address = self.read(Source::Frame(offset), false);
        self.emit(
            Action::Store(Access { region: Region::Local, offset: 0, size, count: 1 }),
            &[],
            &[address, slot],
        );
    }

    pub fn emit_return(&mut self) {
        for (slot, range) in self.register_results.clone() {
            self.store_frame(slot, range);
        }
        self.emit(Action::Return, &[], &[]);
    }

    /// The register of the carry flag, which holds 0 or 1.
    pub fn carry(&mut self) -> Slot {
        *self.carry.get_or_insert_with(|| {
            self.values.push(Value { is_wide: false, is_temporary: false });
            Slot::register(self.values.len() - 1, false)
        })
    }

    pub fn temporary(&mut self, is_wide: bool) -> Slot {
        self.values.push(Value { is_wide, is_temporary: true });
        Slot::register(self.values.len() - 1, is_wide)
    }

    pub fn emit(&mut self, action: Action, outputs: &[Slot], inputs: &[Slot]) {
        let (outputs, inputs, Self { guard, line, source, .. }) = (outputs.into(), inputs.into(), &*self);
        self.steps.push(Step { action, guard: *guard, outputs, inputs, line: *line, source: *source });
    }

    /// Emits a step with one result.
    pub fn produce(&mut self, action: Action, is_wide: bool, inputs: &[Slot]) -> Slot {
        let result = self.temporary(is_wide);
        self.emit(action, &[result], inputs);
        result
    }

    pub fn read(&mut self, source: Source, is_wide: bool) -> Slot {
        self.produce(Action::Read(source), is_wide, &[])
    }

    /// Emits a formula whose result has type `ty`.
    pub fn compute(&mut self, ty: Type, formula: Formula, inputs: &[Slot]) -> Slot {
        let mut inputs = inputs.to_vec();
        if matches!(formula, Formula::Rows(_)) {
            inputs.resize(3, inputs[0]);
        }
        self.produce(Action::Compute(formula), ty.size() == 8, &inputs)
    }

    pub fn copy(&mut self, value: Slot) -> Slot {
        if value.is_wide() {
            self.compute(Type::B64, Formula::unary(|a: u64| a), &[value])
        } else {
            self.compute(Type::B32, Formula::unary(|a: u32| a), &[value])
        }
    }

    /// Puts `value`, which the instruction must not use again, into a register of the same width.
    pub fn assign(&mut self, register: Slot, mut value: Slot) {
        loop {
            // The step that made a temporary can write the register itself, unless a later one touches either.
            let is_temporary = !value.is_constant() && self.values[value.index()].is_temporary;
            let touches = |slot: &Slot| {
                !slot.is_constant() && [value, register].iter().any(|own| own.index() == slot.index())
            };
            let last = (self.steps[self.first_step..].iter_mut().rev())
                .find(|step| step.outputs.iter().chain(&step.inputs).any(touches));
            match last.and_then(|step| step.outputs.iter_mut().find(|output| **output == value)) {
                Some(output) if is_temporary => return *output = register,
                _ => value = self.copy(value),
            }
        }
    }
}

/// Turns the labels in jumps into steps, and a jump to a return into that return, so that lanes exit early.
fn resolve_labels(steps: &mut [Step], labels: &[usize]) {
    for at in 0..steps.len() {
        match &mut steps[at].action {
            &mut Action::Jump(label) => {
                let target = &steps[labels[label]];
                let returns = matches!(target, Step { action: Action::Return, guard: None, .. });
                steps[at].action = if returns { Action::Return } else { Action::Jump(labels[label]) };
            }
            Action::Switch(targets) => targets.iter_mut().for_each(|target| *target = labels[*target]),
            _ => {}
        }
    }
}
