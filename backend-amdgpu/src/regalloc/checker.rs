//! Proves an allocation right, sharing no code with the allocator.
//!
//! It runs the function on names instead of numbers: each register and slot holds a variable, or
//! nothing known. Where paths meet, only what they agree on survives. In the end, every source must
//! find its own variable in the place that it reads.

use std::collections::{BTreeMap, BTreeSet};

use cranelift_entity::SecondaryMap;

use crate::mir::{Block, File, Function, Op, Terminator, Var, Word};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    Register(u16),
    Slot(u16),
}

type Contents = BTreeMap<Place, Var>;

/// Describes the first source of `file` that reads anything but its variable.
pub fn check(function: &Function, file: File) -> Result<(), String> {
    let mut entries: SecondaryMap<Block, Option<Contents>> = SecondaryMap::new();
    entries[Block::ENTRY] = Some(Contents::new());
    let mut pending = BTreeSet::from([Block::ENTRY]);
    while let Some(block) = pending.pop_first() {
        let mut machine = Machine { file, contents: entries[block].clone().unwrap_or_default() };
        // Knowledge only shrinks from one visit to the next, so a failure now is final.
        machine.run(function, block).map_err(|problem| format!("in {block}, {problem}"))?;
        for &next in function.blocks[block].terminator.successors() {
            let mut agreed = entries[next].clone().unwrap_or_else(|| machine.contents.clone());
            agreed.retain(|place, var| machine.contents.get(place) == Some(var));
            if entries[next].as_ref() != Some(&agreed) {
                entries[next] = Some(agreed);
                pending.insert(next);
            }
        }
    }
    Ok(())
}

struct Machine {
    file: File,
    contents: Contents,
}

impl Machine {
    fn run(&mut self, function: &Function, block: Block) -> Result<(), String> {
        let data = &function.blocks[block];
        for inst in &data.insts {
            let outcome = self.read(inst.uses()).and_then(|()| match inst.op {
                Op::Copy => self.copy(inst.defs(), inst.uses()),
                Op::Call(_) => {
                    self.contents.retain(|place, _| matches!(place, Place::Slot(_)));
                    self.define(inst.defs())
                }
                _ => self.define(inst.defs()),
            });
            outcome.map_err(|problem| format!("`{inst}`: {problem}"))?;
        }
        if let Terminator::Jump(target, args) = &data.terminator {
            self.read(args)?;
            let params = &function.blocks[*target].params;
            let places = |words| self.locate(words).map(|(place, _)| place).collect::<Vec<_>>();
            if places(args) != places(params) {
                return Err(format!("the arguments are not where {target} has its parameters"));
            }
            self.define(params)?;
        }
        Ok(())
    }

    fn locate<'a>(&self, words: &'a [Word]) -> impl Iterator<Item = (Place, Var)> + use<'a> {
        let file = self.file;
        words.iter().filter(move |word| word.file() == Some(file)).filter_map(|word| match *word {
            Word::Var { var, reg, .. } => Some((Place::Register(reg.0), var)),
            Word::Slot(var, slot) => Some((Place::Slot(slot), var)),
            Word::Fixed(_) | Word::Const(_) => None,
        })
    }

    fn read(&self, words: &[Word]) -> Result<(), String> {
        match self.locate(words).find(|(place, var)| self.contents.get(place) != Some(var)) {
            Some((place, var)) => Err(format!("{place:?} holds {:?}, not {var}", self.contents.get(&place))),
            None => Ok(()),
        }
    }

    fn copy(&mut self, to: &[Word], from: &[Word]) -> Result<(), String> {
        if !self.locate(to).map(|(_, var)| var).eq(self.locate(from).map(|(_, var)| var)) {
            return Err("a copy changes a name".into());
        }
        self.write(to)
    }

    /// A definition in a loop outdates the copies of its earlier value.
    fn define(&mut self, words: &[Word]) -> Result<(), String> {
        let defined: BTreeSet<_> = self.locate(words).map(|(_, var)| var).collect();
        if !defined.is_empty() {
            self.contents.retain(|_, var| !defined.contains(var));
        }
        self.write(words)
    }

    fn write(&mut self, words: &[Word]) -> Result<(), String> {
        let mut written = BTreeSet::new();
        for (place, var) in self.locate(words) {
            if !written.insert(place) {
                return Err(format!("{place:?} is written twice"));
            }
            self.contents.insert(place, var);
        }
        Ok(())
    }
}
