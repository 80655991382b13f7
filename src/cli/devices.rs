//! The interpreter and the simulator as devices that a launch can run on.

use ptx2gcn_launch::{Device, Geometry};
use ptx2gcn_midend::interp::{self, Interpreter};
use ptx2gcn_midend::ir::{Function, FunctionId, KernelParam, Module};
use ptx2gcn_simulator as simulator;

pub struct Interpreted<'a> {
    interpreter: Interpreter<'a>,
    kernel: &'a Function,
    instruction_limit: u64,
}

impl<'a> Interpreted<'a> {
    pub fn new(module: &'a Module, kernel: FunctionId, instruction_limit: u64) -> Self {
        Self { interpreter: Interpreter::new(module), kernel: &module.functions[kernel], instruction_limit }
    }

    fn parameters(&self) -> &[KernelParam] {
        self.kernel.kernel().map_or(&[], |info| &info.params)
    }
}

impl Device for Interpreted<'_> {
    type Error = interp::Error;

    fn parameter_sizes(&self) -> Vec<usize> {
        self.parameters().iter().map(|parameter| parameter.extent.size as usize).collect()
    }

    fn allocate(&mut self, contents: &[u8]) -> Result<u64, Self::Error> {
        Ok(self.interpreter.allocate(contents.to_vec()))
    }

    fn variable(&self, name: &str) -> Option<(u64, usize)> {
        self.interpreter.variable(name)
    }

    fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), Self::Error> {
        self.interpreter.write(address, bytes)
    }

    fn read(&self, address: u64, size: usize) -> Result<Vec<u8>, Self::Error> {
        self.interpreter.read(address, size).map(<[u8]>::to_vec)
    }

    fn launch(&mut self, geometry: Geometry, arguments: &[Vec<u8>]) -> Result<(), Self::Error> {
        let mut packed = Vec::new();
        for (parameter, bytes) in self.parameters().iter().zip(arguments) {
            let (start, end) = (parameter.offset as usize, parameter.offset as usize + bytes.len());
            packed.resize(packed.len().max(end.next_multiple_of(4)), 0);
            packed[start..end].copy_from_slice(bytes);
        }
        let launch = interp::Launch {
            kernel: &self.kernel.name,
            grid: geometry.grid,
            block: geometry.block,
            dynamic_shared: geometry.dynamic_shared,
            arguments: &packed,
            instruction_limit: self.instruction_limit,
        };
        self.interpreter.launch(&launch).map(drop)
    }
}

pub struct Simulated<'a> {
    pub device: simulator::Device,
    pub module: &'a simulator::Module,
    pub kernel: &'a simulator::Kernel,
    pub instruction_limit: u64,
    /// Those of the last launch.
    pub statistics: Option<simulator::Statistics>,
}

impl Device for Simulated<'_> {
    type Error = simulator::Error;

    fn parameter_sizes(&self) -> Vec<usize> {
        self.kernel.parameters().map(|parameter| parameter.size as usize).collect()
    }

    fn allocate(&mut self, contents: &[u8]) -> Result<u64, Self::Error> {
        let address = self.device.allocate(contents.len() as u64)?;
        self.device.write(address, contents).map(|()| address)
    }

    fn variable(&self, name: &str) -> Option<(u64, usize)> {
        self.module.variable(name).ok().map(|variable| (variable.address, variable.size as usize))
    }

    fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), Self::Error> {
        self.device.write(address, bytes)
    }

    fn read(&self, address: u64, size: usize) -> Result<Vec<u8>, Self::Error> {
        self.device.read(address, size).map(<[u8]>::to_vec)
    }

    fn launch(&mut self, geometry: Geometry, arguments: &[Vec<u8>]) -> Result<(), Self::Error> {
        let launch = simulator::Launch {
            grid: geometry.grid,
            block: geometry.block,
            dynamic_lds: geometry.dynamic_shared,
            arguments: arguments.to_vec(),
            instruction_limit: self.instruction_limit,
            ..simulator::Launch::default()
        };
        self.statistics = Some(self.device.launch(self.kernel, &launch)?);
        Ok(())
    }
}
