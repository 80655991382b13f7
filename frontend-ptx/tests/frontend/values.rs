//! Runs the rows of `inputs/values.txt`.

use crate::{Snippet, items_and_body, rows};

#[test]
fn statements_give_known_values() {
    let wrong = rows(include_str!("inputs/values.txt")).filter_map(|(case, outcome)| {
        let (items, statements) = items_and_body(case);
        let (output, expected) = outcome.split_once(" = ").unwrap();
        let got = Snippet::new(items, statements, &[], output).eval(&[]);
        (got != u64::from_str_radix(expected, 16).unwrap())
            .then(|| format!("{case} gives {got:x}, not {expected}\n"))
    });
    let wrong: String = wrong.collect();
    assert!(wrong.is_empty(), "{wrong}");
}
