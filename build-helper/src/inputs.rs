//! Turns files and patterns into PTX modules, each with a name of its own.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use ptx2gcn_frontend_ptx::container::{self, Arch};
use ptx2gcn_frontend_ptx::limits::SOURCE_BYTES;
use rayon::prelude::*;

use crate::nvcc::Nvcc;
use crate::{Build, Cargo, Error, ErrorKind};

/// Leaves room for a target and extensions in a file name.
const LONGEST_CONSTANT: usize = 160;

#[derive(Clone, Debug)]
pub enum Input {
    File(PathBuf),
    Glob(String),
    OutDir,
}

/// A PTX module.
pub struct Source {
    /// Its file's stem, and its number if that file holds several.
    pub name: String,
    /// The name of its static, which also names its files.
    pub constant: String,
    /// What diagnostics call it.
    pub origin: String,
    pub ptx: Vec<u8>,
}

pub fn sources(build: &Build, cargo: &Cargo, folder: &Path) -> Result<Vec<Source>, Error> {
    let arch = build.ptx_arch.as_deref().map(str::parse::<Arch>).transpose().map_err(Error::settings)?;
    let files = files(build, cargo)?;
    let is_cuda = |path: &Path| path.extension().is_some_and(|extension| extension == "cu");
    let nvcc = files.iter().any(|file| is_cuda(file)).then(|| Nvcc::new(build, cargo, arch)).transpose()?;
    let read = |(file, constant): (&PathBuf, &String)| match &nvcc {
        Some(nvcc) if is_cuda(file) => {
            let ptx = folder.join(format!("{constant}.ptx"));
            nvcc.compile(file, &ptx)?;
            modules(stem(file), &ptx, arch, cargo)
        }
        _ => modules(stem(file), file, arch, cargo),
    };
    let names = constants(&Vec::from_iter(files.iter().map(|file| stem(file))));
    let pool = rayon::ThreadPoolBuilder::new().num_threads(cargo.jobs.min(files.len())).build();
    let pool = pool.map_err(|error| Error::new(ErrorKind::Io, format!("cannot start threads: {error}")))?;
    let results: Vec<_> = pool.install(|| files.par_iter().zip(&names).with_max_len(1).map(read).collect());

    let mut sources = Vec::from_iter(Error::gather(results)?.into_iter().flatten());
    let names = constants(&Vec::from_iter(sources.iter().map(|source| source.name.clone())));
    sources.iter_mut().zip(names).for_each(|(source, constant)| source.constant = constant);
    Ok(sources)
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into()
}

/// Every input file once, in the order given.
fn files(build: &Build, cargo: &Cargo) -> Result<Vec<PathBuf>, Error> {
    let (mut files, mut seen) = (Vec::new(), HashSet::new());
    for input in &build.inputs {
        let found = match input {
            Input::File(path) => vec![path.clone()],
            Input::Glob(pattern) => matches(pattern, cargo)?,
            Input::OutDir => {
                matches(&format!("{}/*.ptx", glob::Pattern::escape(&cargo.out_dir.to_string_lossy())), cargo)?
            }
        };
        for file in found {
            cargo.watch(&file);
            if seen.insert(file.canonicalize().map_err(Error::io("read", &file))?) {
                files.push(file);
            }
        }
    }
    if files.is_empty() {
        return Err(Error::settings("no file given: add one, as in `.file(\"kernels/a.ptx\")`"));
    }
    Ok(files)
}

fn matches(pattern: &str, cargo: &Cargo) -> Result<Vec<PathBuf>, Error> {
    let is_literal = |part: &&std::ffi::OsStr| !part.to_string_lossy().contains(['*', '?', '[']);
    // Watching the folder is how a new file is noticed.
    let base = PathBuf::from_iter(Path::new(pattern).iter().take_while(is_literal));
    if base.exists() {
        cargo.watch(&base);
    }
    let options = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    let wrong = |error| Error::settings(format!("the pattern `{pattern}` is wrong: {error}"));
    let found: Result<Vec<_>, _> = glob::glob_with(pattern, options).map_err(wrong)?.collect();
    let mut found = found.map_err(|error| Error::new(ErrorKind::Io, error.to_string()))?;
    let ours = cargo.work_folder().canonicalize().map_err(Error::io("read", &cargo.work_folder()))?;
    found.retain(|path| path.is_file() && !path.canonicalize().is_ok_and(|path| path.starts_with(&ours)));
    if found.is_empty() {
        return Err(Error::settings(format!("no file matches `{pattern}`")));
    }
    Ok(found)
}

/// The modules of one file, still without their constants.
fn modules(name: String, path: &Path, arch: Option<Arch>, cargo: &Cargo) -> Result<Vec<Source>, Error> {
    let origin = path.display().to_string();
    if fs::metadata(path).is_ok_and(|metadata| metadata.len() > SOURCE_BYTES as u64) {
        let message = format!("{origin} is over the limit of {} GiB", SOURCE_BYTES >> 30);
        return Err(Error::new(ErrorKind::Compile, message));
    }
    let bytes = fs::read(path).map_err(Error::io("read", path))?;
    if !container::is_container(&bytes) {
        return Ok(vec![Source { name, constant: String::new(), origin, ptx: bytes }]);
    }
    let refusal = |error| Error::new(ErrorKind::Compile, format!("{origin}: {error}"));
    let contents = container::read(&bytes, arch).map_err(refusal)?;
    contents.skipped.iter().for_each(|line| cargo.warn(&format!("{origin}: skipped: {line}")));
    let source = |module: &container::Module| {
        Ok(Source {
            name: if contents.modules.len() == 1 {
                name.clone()
            } else {
                format!("{name}.{}", module.number)
            },
            constant: String::new(),
            origin: format!("{origin}[{}]", module.number),
            ptx: module.ptx().map_err(refusal)?.into(),
        })
    };
    contents.modules.iter().map(source).collect()
}

/// Distinct names for statics. The first to want a name has it; the others get `_2`, `_3` and so on.
fn constants(names: &[String]) -> Vec<String> {
    let spell = |name: &String| {
        let prefix = if name.starts_with(|c: char| c.is_ascii_alphabetic()) { "" } else { "MODULE_" };
        let letters =
            name.chars().map(|c| if c.is_ascii_alphanumeric() { c.to_ascii_uppercase() } else { '_' });
        String::from_iter(prefix.chars().chain(letters).take(LONGEST_CONSTANT))
    };
    let wanted = Vec::from_iter(names.iter().map(spell));
    let reserved: HashSet<_> = wanted.iter().collect();
    let mut last_numbers = HashMap::new();
    let unique = |name: &String| {
        let number = last_numbers.entry(name.clone()).or_insert(0);
        loop {
            *number += 1;
            let numbered = format!("{name}_{number}");
            match *number {
                1 => break name.clone(),
                _ if !reserved.contains(&numbered) => break numbered,
                _ => {}
            }
        }
    };
    wanted.iter().map(unique).collect()
}
