//! Carries a launch out on a device, and judges what comes back.

use crate::{Array, Element, Geometry, Launch, Memory};

/// Something that has loaded a module and chosen the launch's kernel.
pub trait Device {
    /// Why it refuses or faults.
    type Error;

    /// The size in bytes of each of the kernel's parameters.
    fn parameter_sizes(&self) -> Vec<usize>;
    /// Makes a 256-aligned buffer that holds `contents`, and returns its address.
    fn allocate(&mut self, contents: &[u8]) -> Result<u64, Self::Error>;
    /// The address and size of a module variable.
    fn variable(&self, name: &str) -> Option<(u64, usize)>;
    /// Copies from the host.
    fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), Self::Error>;
    /// Copies to the host.
    fn read(&self, address: u64, size: usize) -> Result<Vec<u8>, Self::Error>;
    /// Runs the kernel to its end, given the bytes of each argument.
    fn launch(&mut self, geometry: Geometry, arguments: &[Vec<u8>]) -> Result<(), Self::Error>;
}

/// Why a launch did not run to its end.
#[derive(Debug, thiserror::Error)]
pub enum ExecuteError<E> {
    /// `args` is too long or too short.
    #[error("`args` has {given} entries, but the kernel has {wanted} parameters")]
    ArgumentCount {
        /// Entries in the file.
        given: usize,
        /// Parameters of the kernel.
        wanted: usize,
    },
    /// An argument does not fit its parameter.
    #[error("`args[{index}]` has {given} bytes, but that parameter has {wanted}")]
    ArgumentSize {
        /// Which argument.
        index: usize,
        /// Its size.
        given: usize,
        /// The parameter's size.
        wanted: usize,
    },
    /// The module lacks a variable.
    #[error("the module has no variable `{0}`")]
    NoVariable(String),
    /// An array is larger than its variable.
    #[error("an array for `{0}` is larger than that variable's {1} bytes")]
    VariableSize(String, usize),
    /// The device refused or faulted.
    #[error("{0}")]
    Device(E),
}

/// A buffer or variable after the launch.
#[derive(Debug)]
pub struct Outcome<'a> {
    /// Its name in the launch file.
    pub name: &'a str,
    /// Its contents, in the type and shape of what was wanted, else as bytes.
    pub contents: Array,
    /// How they differ from what was wanted.
    pub mismatch: Option<String>,
}

impl Launch {
    /// Sets memory up, launches, and reads every buffer and listed variable back.
    pub fn execute<D: Device>(&self, device: &mut D) -> Result<Vec<Outcome<'_>>, ExecuteError<D::Error>> {
        let sizes = device.parameter_sizes();
        if sizes.len() != self.args.len() {
            return Err(ExecuteError::ArgumentCount { given: self.args.len(), wanted: sizes.len() });
        }
        let mut regions = Vec::new();
        for buffer in self.buffers.values() {
            let contents = buffer.data.as_ref().map_or(&[][..], |data| &data.bytes);
            regions.push((device.allocate(contents).map_err(ExecuteError::Device)?, contents.len()));
        }
        for (name, global) in &self.globals {
            regions.push(prepare_variable(device, name, global)?);
        }
        let address_of = |name: &str| regions[self.buffers.get_index_of(name).expect("checked on loading")].0;
        let arguments = self.args.iter().zip(sizes).enumerate().map(|(index, (argument, wanted))| {
            argument.pack(wanted, address_of).map_err(|given| ExecuteError::ArgumentSize {
                index,
                given,
                wanted,
            })
        });
        let arguments: Vec<_> = arguments.collect::<Result<_, _>>()?;
        device.launch(self.geometry, &arguments).map_err(ExecuteError::Device)?;

        let memories = self.buffers.iter().chain(&self.globals);
        let outcomes = memories.zip(regions).map(|((name, memory), (address, size))| {
            let bytes = device.read(address, size).map_err(ExecuteError::Device)?;
            let Some(want) = memory.wanted() else {
                return Ok(Outcome {
                    name,
                    contents: Array::flat(Element::Unsigned(1), bytes),
                    mismatch: None,
                });
            };
            let contents = Array { element: want.element, shape: want.shape.clone(), bytes };
            Ok(Outcome { name, mismatch: contents.mismatch(want, memory.tolerance), contents })
        });
        outcomes.collect()
    }
}

/// Writes a variable's `data`, and returns the address and size to read afterwards.
fn prepare_variable<D: Device>(
    device: &mut D,
    name: &str,
    global: &Memory,
) -> Result<(u64, usize), ExecuteError<D::Error>> {
    let (address, size) = device.variable(name).ok_or_else(|| ExecuteError::NoVariable(name.to_owned()))?;
    if global.data.iter().chain(&global.expect).any(|array| array.bytes.len() > size) {
        return Err(ExecuteError::VariableSize(name.to_owned(), size));
    }
    if let Some(data) = &global.data {
        device.write(address, &data.bytes).map_err(ExecuteError::Device)?;
    }
    Ok((address, global.wanted().map_or(size, |want| want.bytes.len())))
}
