//! The names at module scope, which every function body may use.

use std::ops::RangeFrom;

use ptx2gcn_midend::ir;
use rustc_hash::FxHashMap;

use super::Result;
use super::link::Definition;
use super::scope::{Callee, Symbol};
use super::variable;
use crate::ast::{self, Item, Linkage};
use crate::diagnostic::{Quoted, Span};
use crate::report::{Problem, Report};

pub(super) struct Globals<'a> {
    pub source: &'a str,
    /// How many variables all modules declare outside functions.
    pub variable_count: u32,
    /// Whether a syntax error may have swallowed a declaration.
    pub incomplete: bool,
    pub definitions: Vec<Definition<'a>>,
    /// The variables whose initialisers wait for every name to be known.
    declarations: Vec<(ir::VariableId, &'a ast::Variable<'a>)>,
    names: FxHashMap<&'a str, Symbol<'a>>,
}

impl<'a> Globals<'a> {
    /// Adds the variables to `module`. Functions are numbered in the order of their bodies, from `bodies`.
    pub fn gather(
        source: &'a str,
        tree: &'a ast::Module<'a>,
        module: &mut ir::Module,
        bodies: &mut RangeFrom<u32>,
        report: &mut Report,
    ) -> Self {
        let mut globals = Self {
            source,
            variable_count: 0,
            incomplete: tree.incomplete,
            definitions: Vec::new(),
            declarations: Vec::new(),
            names: FxHashMap::default(),
        };
        for item in &tree.items {
            let (name, linkage, symbol) = match item {
                Item::Variable(declaration) => {
                    let id = module.variables.next_key();
                    let symbol = match report.check(variable::declare(
                        declaration,
                        id,
                        globals.location(declaration.name),
                    )) {
                        Some(Some((variable, symbol))) => {
                            globals.declarations.push((module.variables.push(variable), declaration));
                            symbol
                        }
                        Some(None) => Symbol::External,
                        None => Symbol::Refused,
                    };
                    (declaration.name, declaration.qualifiers.linkage, symbol)
                }
                Item::Function(function) => {
                    let id = function.body.and_then(|_| bodies.next()).map(ir::FunctionId::from_u32);
                    (function.prototype.name, function.linkage, Symbol::Function(Callee { id, function }))
                }
                Item::Alias(..) | Item::File(..) | Item::Section(_) | Item::Pragma(_) => continue,
            };
            report.check(globals.declare(name, symbol));
            if matches!(symbol, Symbol::Memory(_) | Symbol::Function(Callee { id: Some(_), .. })) {
                globals.definitions.push(Definition { name, linkage, symbol });
            }
        }
        for item in &tree.items {
            if let Item::Alias(alias, aliasee) = *item {
                report.check(globals.alias(alias, aliasee));
            }
        }
        globals
    }

    /// Gives some names the meaning that another module has for them.
    pub fn redirect(&mut self, elsewhere: impl Fn(&str) -> Option<Symbol<'a>>) {
        self.names.iter_mut().for_each(|(name, symbol)| *symbol = elsewhere(name).unwrap_or(*symbol));
    }

    pub fn initialize_variables(&mut self, module: &mut ir::Module, report: &mut Report) {
        for &(id, declaration) in &self.declarations {
            report.check(variable::initialize(declaration, &mut module.variables[id], &|name| {
                self.resolve(name)
            }));
        }
        self.variable_count = module.variables.len() as u32;
    }

    /// A name may be declared many times, and defined once.
    fn declare(&mut self, name: &'a str, symbol: Symbol<'a>) -> Result {
        let keeps_old = match (self.get(name), symbol) {
            (None, _) | (Some(Symbol::External), Symbol::External | Symbol::Memory(_)) => false,
            (Some(Symbol::Refused), _)
            | (_, Symbol::Refused)
            | (Some(Symbol::Memory(_)), Symbol::External) => true,
            (Some(Symbol::Memory(old)), Symbol::Memory(new)) if old.is_dynamic && new.is_dynamic => false,
            (Some(Symbol::Function(old)), Symbol::Function(new)) if old.id.is_none() || new.id.is_none() => {
                if new.function.linkage == Some(Linkage::Extern) && new.id.is_some() {
                    return Err(Problem::new(name, format!("{} is `.extern`, but has a body", Quoted(name))));
                }
                old.id.is_some()
            }
            _ => return Err(duplicate(name)),
        };
        if !keeps_old {
            self.names.insert(name, symbol);
        }
        Ok(())
    }

    fn alias(&mut self, alias: &'a str, aliasee: &str) -> Result {
        match self.resolve(aliasee)? {
            Symbol::Function(callee) if callee.id.is_some() => self.declare(alias, Symbol::Function(callee)),
            _ => Err(Problem::new(aliasee, format!("{} is not a function of this module", Quoted(aliasee)))),
        }
    }

    pub fn get(&self, name: &str) -> Option<Symbol<'a>> {
        self.names.get(name).copied()
    }

    /// The meaning of a name that is used, and so must be defined.
    pub fn resolve(&self, name: &str) -> Result<Symbol<'a>> {
        match self.get(name) {
            Some(Symbol::Refused) => Err(Problem::CONSEQUENCE),
            None | Some(Symbol::External | Symbol::Function(Callee { id: None, .. })) if self.incomplete => {
                Err(Problem::CONSEQUENCE)
            }
            None => Err(Problem::new(name, format!("{} is not declared", Quoted(name)))),
            Some(Symbol::External | Symbol::Function(Callee { id: None, .. })) => Err(undefined(name)),
            Some(symbol) => Ok(symbol),
        }
    }

    pub fn location(&self, text: &str) -> ir::Location {
        ir::Location(Span::of(self.source, text).start)
    }
}

pub(super) fn duplicate(name: &str) -> Problem {
    Problem::new(name, format!("{} is defined twice", Quoted(name)))
}

fn undefined(name: &str) -> Problem {
    if ["vprintf", "__assertfail", "malloc", "free"].contains(&name) {
        Problem::new(name, format!("the system call `{name}` is not supported"))
    } else {
        Problem::new(name, format!("{} is declared, but not defined", Quoted(name)))
            .note("if another module defines it, give that too: `ptx2gcn a.ptx b.ptx`")
    }
}
