//! Runs generated programs, and those that once failed.

use std::fs;
use std::path::Path;

use ptx2gcn::Target;
use ptx2gcn_fuzz::{Features, Judge, Symptom, generate, shrink, try_seed};
use rayon::prelude::*;

#[test]
fn generated_programs_agree() {
    let targets = Vec::from_iter(Target::all());
    let failure = (0..300).into_par_iter().find_map_any(|seed| {
        let judge = Judge::native(targets[seed as usize % targets.len()]);
        try_seed(seed, Features::all(), &judge).err()
    });
    assert!(failure.is_none(), "\n{}", failure.unwrap());
}

#[test]
fn programs_that_once_failed_agree() {
    let files = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("regressions")).unwrap();
    let paths = Vec::from_iter(files.map(|file| file.unwrap().path()));
    assert!(!paths.is_empty());
    paths.par_iter().for_each(|path| {
        let ptx = fs::read_to_string(path).unwrap();
        for judge in Target::all().map(Judge::native) {
            if let Err(failure) = judge.check(&ptx) {
                panic!("{}: {}", path.display(), judge.explain(&ptx, &failure));
            }
        }
    });
}

#[test]
fn shrinking_keeps_the_failure_and_the_meaning() {
    let interpreter = Judge { builds: Vec::new(), ..Judge::native("gfx900".parse().unwrap()) };
    let fails = |ptx: &str| {
        let symptom = interpreter.check(ptx).err().map(|failure| failure.symptom);
        assert_ne!(symptom, Some(Symptom::NoReference), "{ptx}");
        symptom.is_none() && ptx.contains("brx.idx")
    };
    let programs = (0..).map(|seed| generate(seed, Features::all()));
    for program in programs.filter(|program| fails(&program.to_string())).take(3) {
        let small = shrink(program, |candidate| fails(&candidate.to_string())).to_string();
        assert!(fails(&small) && small.lines().count() < 80, "{small}");
    }
}
