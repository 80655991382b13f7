//! Reads a launch file and the arrays that it names.

use std::path::{Path, PathBuf};
use std::{fs, io};

use indexmap::IndexMap;
use serde::Deserialize;

use crate::argument::Argument;
use crate::{Array, NpyError, Tolerance};

/// The longest line of a message, in bytes.
const MAX_QUOTE: usize = 400;

/// Why a launch file cannot be used. The message leaves out the launch file's own name.
#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    /// It, or an array, cannot be read.
    #[error("cannot read {}: {}", .0.display(), .1)]
    Io(PathBuf, io::Error),
    /// It is not TOML of the right shape.
    #[error("{}", shortened(.0))]
    Toml(toml::de::Error),
    /// An array is unusable.
    #[error("{}: {}", .0.display(), .1)]
    Npy(PathBuf, NpyError),
    /// A key's value breaks a rule of the format.
    #[error("`{key}` {problem}")]
    Invalid {
        /// The key, or the name of a buffer or variable.
        key: String,
        /// What is wrong with it.
        problem: &'static str,
    },
}

/// The parser quotes a line whole, however long or binary it is.
fn shortened(error: &toml::de::Error) -> String {
    let text = error.to_string();
    let is_legible =
        |line: &&str| line.len() <= MAX_QUOTE && !line.contains(|c: char| c.is_control() && c != '\t');
    if text.lines().all(|line| is_legible(&line)) {
        return text.trim_end().to_owned();
    }
    let (place, message) = (text.lines().next().filter(is_legible).unwrap_or_default(), error.message());
    format!("{place}: {}", &message[..message.floor_char_boundary(MAX_QUOTE)])
}

fn invalid<T>(key: &str, problem: &'static str) -> Result<T, LoadError> {
    Err(LoadError::Invalid { key: key.to_owned(), problem })
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct LaunchTable {
    ptx: PathBuf,
    kernel: String,
    grid: Vec<u32>,
    block: Vec<u32>,
    #[serde(default)]
    dynamic_shared: u32,
    #[serde(default)]
    args: Vec<Argument>,
    #[serde(default)]
    buffers: IndexMap<String, MemoryTable>,
    #[serde(default)]
    globals: IndexMap<String, MemoryTable>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct MemoryTable {
    data: Option<PathBuf>,
    expect: Option<PathBuf>,
    #[serde(default)]
    rtol: f64,
    #[serde(default)]
    atol: f64,
}

/// The shape of a launch.
#[derive(Clone, Copy, Debug)]
pub struct Geometry {
    /// Blocks on each axis.
    pub grid: [u32; 3],
    /// A block's threads on each axis.
    pub block: [u32; 3],
    /// Bytes of shared memory beyond the kernel's own.
    pub dynamic_shared: u32,
}

/// A buffer or a module variable.
#[derive(Clone, Debug)]
pub struct Memory {
    /// Its contents before the launch. A buffer always has them.
    pub data: Option<Array>,
    /// Its contents afterwards, if they differ.
    pub expect: Option<Array>,
    /// How closely they must match.
    pub tolerance: Tolerance,
}

impl Memory {
    /// What it must hold afterwards.
    pub fn wanted(&self) -> Option<&Array> {
        self.expect.as_ref().or(self.data.as_ref())
    }
}

/// A checked launch file, with its arrays.
#[derive(Clone, Debug)]
pub struct Launch {
    /// The module's path.
    pub ptx: PathBuf,
    /// The kernel's name.
    pub kernel: String,
    /// Its grid and block.
    pub geometry: Geometry,
    pub(crate) args: Vec<Argument>,
    /// The buffers, by name.
    pub buffers: IndexMap<String, Memory>,
    /// The module variables that the file mentions, by symbol.
    pub globals: IndexMap<String, Memory>,
    /// Every file that the launch reads: itself, the module and the arrays.
    pub inputs: Vec<PathBuf>,
}

impl Launch {
    /// Reads the file at `path`.
    pub fn load(path: &Path) -> Result<Self, LoadError> {
        let bytes = read(path)?;
        let text = encoding_rs::UTF_8.decode(&bytes).0.replace("\r\n", "\n").replace('\r', "\n");
        let table: LaunchTable = toml::from_str(&text).map_err(LoadError::Toml)?;
        let folder = path.parent().unwrap_or(path);
        let arrays = table.buffers.values().chain(table.globals.values());
        let named = arrays.flat_map(|table| table.data.iter().chain(&table.expect)).chain([&table.ptx]);
        let inputs = named.map(|file| folder.join(file)).chain([path.to_owned()]).collect();
        let memories = |tables: IndexMap<String, MemoryTable>| -> Result<IndexMap<_, _>, LoadError> {
            tables
                .into_iter()
                .map(|(name, table)| table.load(&name, folder).map(|memory| (name, memory)))
                .collect()
        };
        let launch = Self {
            ptx: folder.join(table.ptx),
            kernel: table.kernel,
            geometry: Geometry {
                grid: extents("grid", &table.grid)?,
                block: extents("block", &table.block)?,
                dynamic_shared: table.dynamic_shared,
            },
            args: table.args,
            buffers: memories(table.buffers)?,
            globals: memories(table.globals)?,
            inputs,
        };
        launch.check()?;
        Ok(launch)
    }

    fn check(&self) -> Result<(), LoadError> {
        for (name, buffer) in &self.buffers {
            let Some(data) = &buffer.data else { return invalid(name, "has no `data`") };
            if buffer.expect.as_ref().is_some_and(|expect| expect.bytes.len() != data.bytes.len()) {
                return invalid(name, "has `data` and `expect` of different sizes");
            }
            if self.globals.contains_key(name) {
                return invalid(name, "names both a buffer and a global");
            }
        }
        match self.args.iter().flat_map(Argument::buffers).find(|&name| !self.buffers.contains_key(name)) {
            Some(name) => invalid(name, "is used by a `ptr` but is not among the `buffers`"),
            None => Ok(()),
        }
    }
}

impl MemoryTable {
    fn load(self, name: &str, folder: &Path) -> Result<Memory, LoadError> {
        // Results are saved as NAME.npy, which must stay inside their folder.
        if name.contains(['/', '\\', ':', '\0']) {
            return invalid(name, "cannot be a name: it would not do as a file name");
        }
        if !(self.rtol >= 0.0 && self.atol >= 0.0) {
            return invalid(name, "has a tolerance that is negative or not a number");
        }
        let array = |file: PathBuf| {
            let path = folder.join(file);
            Array::from_npy(&read(&path)?).map_err(|error| LoadError::Npy(path, error))
        };
        Ok(Memory {
            data: self.data.map(array).transpose()?,
            expect: self.expect.map(array).transpose()?,
            tolerance: Tolerance { relative: self.rtol, absolute: self.atol },
        })
    }
}

fn read(path: &Path) -> Result<Vec<u8>, LoadError> {
    fs::read(path).map_err(|error| LoadError::Io(path.to_owned(), error))
}

fn extents(key: &str, given: &[u32]) -> Result<[u32; 3], LoadError> {
    if !(1..=3).contains(&given.len()) || given.contains(&0) {
        return invalid(key, "must be one to three positive numbers");
    }
    Ok(std::array::from_fn(|axis| given.get(axis).copied().unwrap_or(1)))
}
