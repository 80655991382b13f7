//! Plain definitions of instruction forms, after the PTX ISA, in wide arithmetic. They share nothing with
//! the compiler, and are themselves held to the recording wherever it has the form.

mod convert;
mod video;

use std::cmp::Ordering;

use ptx2gcn_launch::Array;

use super::form::Form;
use super::inputs;
use super::types::{Format, Type, ones};

/// Gives the bits of the result for the bits of the sources.
pub(super) type Definition = Box<dyn Fn(&[u64]) -> u64>;

/// How the bits of one element of an operand are read.
#[derive(Clone, Copy)]
enum Element {
    Integer(Integer),
    Float(Format),
}

#[derive(Clone, Copy)]
struct Integer {
    bits: u32,
    signed: bool,
}

impl Integer {
    /// The number in the low bits.
    fn read(self, bits: u64) -> i128 {
        let value = i128::from(bits & ones(self.bits));
        if self.signed && value >> (self.bits - 1) == 1 { value - (1 << self.bits) } else { value }
    }

    fn clamp(self, value: i128) -> i128 {
        let least = if self.signed { -(1 << (self.bits - 1)) } else { 0 };
        value.clamp(least, least + (1 << self.bits) - 1)
    }
}

impl Element {
    fn bits(self) -> u32 {
        match self {
            Self::Integer(integer) => integer.bits,
            Self::Float(format) => format.bits(),
        }
    }
}

/// A float, or with `flush` a zero in place of a subnormal.
fn read_float(format: Format, bits: u64, flush: bool) -> f64 {
    format.decode(if flush && bits & format.infinity() == 0 { bits & format.sign() } else { bits })
}

/// Applies `scalar` to each of the elements that the sources hold.
fn per_lane(lanes: u32, bits: u32, scalar: impl Fn(u64, u64) -> u64 + 'static) -> Definition {
    Box::new(move |sources| {
        let lane =
            |source: Option<&u64>, lane: u32| source.map_or(0, |source| source >> (lane * bits) & ones(bits));
        let result = |n| scalar(lane(sources.first(), n), lane(sources.get(1), n));
        (0..lanes).map(|n| (result(n) & ones(bits)) << (n * bits)).sum()
    })
}

impl Form {
    /// What the definition gives for the inputs of the sweep.
    pub fn defined_results(&self) -> Option<Array> {
        let (definition, columns) = (self.definition()?, inputs::columns(&self.input_types()));
        let results = (0..columns[0].len()).flat_map(|row| {
            let sources: Vec<_> = columns.iter().map(|column| column[row]).collect();
            definition(&sources).to_le_bytes().into_iter().take(self.output_element().size())
        });
        Some(Array::flat(self.output_element(), results.collect()))
    }

    pub(super) fn definition(&self) -> Option<Definition> {
        let (element, lanes) = *self.named_types().last()?;
        match (self.mnemonic(), element) {
            ("cvt", _) => convert::definition(self),
            ("set", _) if lanes == 1 && self.sources.len() == 2 => self.set(),
            (mnemonic, _) if mnemonic.starts_with('v') => video::definition(self),
            (_, Element::Integer(integer)) => self.integer_operation(integer, lanes),
            (_, Element::Float(format)) => self.float_operation(format, lanes),
        }
    }

    /// The types of the opcode, each with the number of its elements.
    fn named_types(&self) -> Vec<(Element, u32)> {
        let named = |word: &str| match Type::by_name(word)? {
            Type::Float { format, lanes } => Some((Element::Float(format), lanes)),
            Type::Integer { bits } => Some((
                Element::Integer(Integer { bits, signed: word.starts_with('s') }),
                1 + u32::from(word.ends_with("x2")),
            )),
            _ => None,
        };
        self.opcode.split('.').filter_map(named).collect()
    }

    fn integer_operation(&self, ty: Integer, lanes: u32) -> Option<Definition> {
        let operation: fn(i128, i128) -> i128 = match self.mnemonic() {
            "add" if !self.has("sat") && !self.has("cc") => |a, b| a + b,
            "min" => i128::min,
            "max" => i128::max,
            "abs" => |a, _| a.abs(),
            "neg" => |a, _| -a,
            "not" => |a, _| !a,
            "cnot" => |a, _| (a == 0).into(),
            _ => return None,
        };
        let least = if self.has("relu") { 0 } else { i128::MIN };
        Some(per_lane(lanes, ty.bits, move |a, b| operation(ty.read(a), ty.read(b)).max(least) as u64))
    }

    fn float_operation(&self, format: Format, lanes: u32) -> Option<Definition> {
        let operation: fn(f64, f64) -> f64 = match self.mnemonic() {
            "abs" => |a, _| a.abs(),
            "neg" => |a, _| -a,
            "ex2" => |a, _| a.exp2(),
            "tanh" => |a, _| a.tanh(),
            "rsqrt" => |a, _| 1.0 / a.sqrt(),
            "min" => |a, b| if a.is_nan() || !b.is_nan() && b.total_cmp(&a).is_lt() { b } else { a },
            "max" => |a, b| if a.is_nan() || !b.is_nan() && b.total_cmp(&a).is_gt() { b } else { a },
            _ => return None,
        };
        let [flush, keeps_nan, xor_sign] = ["ftz", "NaN", "xorsign"].map(|modifier| self.has(modifier));
        Some(per_lane(lanes, format.bits(), move |a, b| {
            let [x, y] = [a, b].map(|bits| read_float(format, bits, flush));
            let result = match () {
                _ if keeps_nan && (x.is_nan() || y.is_nan()) => f64::NAN,
                _ if xor_sign && (a ^ b) & format.sign() != 0 => -operation(x.abs(), y.abs()),
                _ if xor_sign => operation(x.abs(), y.abs()),
                _ => operation(x, y),
            };
            let bits = format.encode(result, f64::round_ties_even);
            if flush && bits & format.infinity() == 0 { bits & format.sign() } else { bits }
        }))
    }

    /// Whether the opcode's comparison holds for an order, where `None` is unordered.
    fn relation(&self) -> Option<impl Fn(Option<Ordering>) -> bool + use<>> {
        let relations = [
            ("eq", "="),
            ("ne", "<>"),
            ("lt", "<"),
            ("le", "<="),
            ("gt", ">"),
            ("ge", ">="),
            ("num", "<=>"),
            ("nan", ""),
        ];
        let (name, holds) =
            relations.into_iter().find(|(name, _)| self.has(name) || self.has(&format!("{name}u")))?;
        let if_unordered = name == "nan" || !self.has(name);
        Some(move |order: Option<Ordering>| {
            order.map_or(if_unordered, |order| holds.contains(['<', '=', '>'][(order as i8 + 1) as usize]))
        })
    }

    fn set(&self) -> Option<Definition> {
        let [(target, _), (source, _)] = self.named_types()[..] else { return None };
        let (holds, flush) = (self.relation()?, self.has("ftz"));
        let truth = if let Element::Float(format) = target {
            format.encode(1.0, f64::trunc)
        } else {
            ones(target.bits())
        };
        Some(Box::new(move |sources| {
            let order = match source {
                Element::Integer(ty) => ty.read(sources[0]).partial_cmp(&ty.read(sources[1])),
                Element::Float(format) => {
                    read_float(format, sources[0], flush).partial_cmp(&read_float(format, sources[1], flush))
                }
            };
            if holds(order) { truth } else { 0 }
        }))
    }
}
