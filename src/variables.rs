//! Carries a module's global and constant variables over into a code object.

use ptx2gcn_isa_amdgpu::object;
use ptx2gcn_midend::ir::{self, Space, Symbol};

use crate::driver::Failure;

pub(crate) struct Variables<'a> {
    module: &'a ir::Module,
    /// By `VariableId`: its place among the code object's variables.
    indices: Vec<Option<usize>>,
}

fn is_stored(variable: &ir::Variable) -> bool {
    variable.space != Space::Shared && !variable.external
}

impl<'a> Variables<'a> {
    pub(crate) fn new(module: &'a ir::Module) -> Self {
        let mut next = 0..;
        let indices =
            module.variables.values().map(|variable| is_stored(variable).then(|| next.next()).flatten());
        Self { module, indices: indices.collect() }
    }

    fn index(&self, id: ir::VariableId) -> Result<usize, Failure> {
        let ir::Variable { name, location, .. } = &self.module.variables[id];
        self.indices[id.as_u32() as usize].ok_or_else(|| Failure::Refused {
            location: *location,
            message: format!("`{name}` is used, but this module does not define it"),
        })
    }

    /// Turns the `VariableId`s in a kernel's fixups into indices of [`Self::contents`].
    pub(crate) fn renumber(&self, kernel: &mut object::Kernel) -> Result<(), Failure> {
        for fixup in &mut kernel.fixups {
            fixup.variable = self.index(ir::VariableId::from_u32(fixup.variable as u32))?;
        }
        Ok(())
    }

    pub(crate) fn contents(&self) -> Result<Vec<object::Variable>, Failure> {
        self.module
            .variables
            .values()
            .filter(|variable| is_stored(variable))
            .map(|v| self.convert(v))
            .collect()
    }

    fn convert(&self, variable: &ir::Variable) -> Result<object::Variable, Failure> {
        let address = |init: &ir::AddressInit| match init.symbol {
            Symbol::Variable(id) => Ok(object::StoredAddress {
                offset: init.offset.into(),
                variable: self.index(id)?,
                addend: init.addend,
            }),
            Symbol::Function(_) => Err(Failure::Refused {
                location: variable.location,
                message: format!(
                    "`{}` holds the address of a function, which is not supported yet",
                    variable.name
                ),
            }),
        };
        let mut addresses = variable.addresses.iter().map(address).collect::<Result<Vec<_>, _>>()?;
        addresses.sort_by_key(|address| address.offset);
        Ok(object::Variable {
            name: variable.name.clone(),
            size: variable.extent.size.into(),
            align: variable.extent.align.into(),
            read_only: variable.space == Space::Const,
            initial: variable.init.clone(),
            addresses,
        })
    }
}
