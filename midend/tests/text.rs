//! The text form, and the verifier behind it.

use ptx2gcn_midend::text::parse;

const EVERY_FORM: &str = include_str!("every_form.ir");

#[test]
fn printing_gives_back_what_was_parsed() {
    assert_eq!(parse(EVERY_FORM).unwrap().to_string(), EVERY_FORM);
    assert_eq!(parse(&EVERY_FORM.replace('\n', " ; note\r\n")).unwrap().to_string(), EVERY_FORM);
}

#[test]
fn an_error_points_at_its_cause() {
    for (good, bad, at, message) in [
        ("shl v0, 1", "shl v99, 1", "v99", "`v99` is never defined"),
        ("shl v0, 1", "shift v0, 1", "shift", "expected an operation, found `shift`"),
        ("shl v0, 1", "shl v0, 0x100000000", "0x100000000", "does not fit"),
        ("shl v0, 1", "shl v0, 1:b64", "v1:b32 = shl", "cannot take (b32, b64)"),
        ("shl v0, 1", "shl v1, 1", "v1:b32 = shl", "not defined on every path"),
        ("v15:b64", "v14:b64", "v14:b64", "defined twice"),
        ("call @twice", "call @thrice", "@thrice", "a declared name"),
        ("v4:b1 = result.1 v2", "barrier\nv4:b1 = result.1 v2", "v4:b1", "directly after"),
        ("store.global", "store.const", "store", "cannot take"),
        ("block1(v15)", "block1(v14)", "barrier", "do not match"),
        ("    exit", "v21:b32 = add v6, 1\nexit", "v21", "not defined on every path"),
        ("size 24", "size 20", "const", "smaller than its initial contents"),
    ] {
        let text = EVERY_FORM.replace(good, bad);
        let error = parse(&text).unwrap_err();
        assert!(error.message.contains(message), "{bad}: {error}");
        assert!(text[error.location.0 as usize..].starts_with(at), "{bad}: {error:?}");
    }
}

#[test]
fn damaged_text_is_refused_or_survives_a_round_trip() {
    let words: Vec<_> = EVERY_FORM.split_inclusive([' ', '\n', ':', '(', '.']).collect();
    for seed in 0..2000 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut damaged = words.clone();
        damaged[rng.usize(..words.len())] = rng.choice(&words).unwrap();
        if let Ok(module) = parse(&damaged.concat()) {
            let text = module.to_string();
            assert_eq!(parse(&text).unwrap().to_string(), text, "seed {seed}");
        }
    }
}

#[test]
fn the_manual_shows_real_text_and_every_pass() {
    let manual = include_str!("../../docs/ir.md");
    let example = manual.split("```").find_map(|part| part.strip_prefix("ir\n")).unwrap();
    assert_eq!(parse(example).unwrap().to_string(), example);
    for pass in ptx2gcn_midend::pipeline::Pass::ALL {
        assert!(manual.contains(&format!("| `{}` |", pass.name)), "{}", pass.name);
    }
}
