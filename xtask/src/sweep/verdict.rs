//! Whether results agree with a recording or a reference.

use ptx2gcn_launch::Array;

use super::form::{Form, StatedError};
use super::inputs;
use super::types::{Format, Type, ones};

impl Form {
    /// Describes each case in which `got` differs from `recorded` by more than PTX allows.
    pub fn differences(&self, got: &Array, recorded: &Array) -> Vec<String> {
        let columns = inputs::columns(&self.input_types());
        let cases = got.bits().zip(recorded.bits()).enumerate().filter_map(|(row, (got, recorded))| {
            let inputs: Vec<u64> = columns.iter().map(|column| column[row]).collect();
            (self.is_defined(&inputs) && !self.agree(got, recorded)).then(|| {
                let inputs: Vec<_> = inputs.iter().map(|input| format!("{input:#x}")).collect();
                format!("({}) gives {got:#x}, not {recorded:#x}", inputs.join(", "))
            })
        });
        cases.collect()
    }

    /// Whether PTX says what the result is.
    fn is_defined(&self, inputs: &[u64]) -> bool {
        match (self.mnemonic(), self.destination, inputs) {
            ("div" | "rem", Type::Integer { .. }, [_, 0]) => false,
            // The position and the length are "restricted" to 255. The 64-bit forms do not wrap them.
            ("bfe", Type::Integer { bits: 64 }, [_, field @ ..])
            | ("bfi", Type::Integer { bits: 64 }, [_, _, field @ ..]) => {
                field.iter().all(|&amount| amount <= 255)
            }
            _ => true,
        }
    }

    pub(super) fn agree(&self, got: u64, recorded: u64) -> bool {
        let Type::Float { format, lanes } = self.output_type() else { return got == recorded };
        let lane = |bits: u64, lane: u32| bits >> (lane * format.bits()) & ones(format.bits());
        (0..lanes).all(|n| floats_agree(format, self.error, lane(got, n), lane(recorded, n)))
    }
}

fn floats_agree(format: Format, error: StatedError, got: u64, recorded: u64) -> bool {
    if format.is_nan(got) || format.is_nan(recorded) {
        return format.is_nan(got) && format.is_nan(recorded);
    }
    if got == recorded || error == StatedError::default() {
        return got == recorded;
    }
    let (a, b) = (format.value(got), format.value(recorded));
    let stated = (error.ulps * format.ulp(recorded)).max(error.relative * b.abs()).max(error.absolute);
    // Each of the two may be that far from the true value, on opposite sides.
    b.is_finite() && (a - b).abs() <= 2.0 * stated
}
