//! Modules: functions and the variables that they share.

use cranelift_entity::{PrimaryMap, entity_impl};

use super::{Extent, Function, Inst, Location, Op, Space};

/// Names a function of a module.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FunctionId(u32);
entity_impl!(FunctionId, "fn");

impl FunctionId {
    /// The value of a pointer to this function, where functions have no addresses. Never null.
    pub fn pointer(self) -> u64 {
        u64::from(self.0) + 1
    }

    /// The inverse of [`Self::pointer`].
    pub fn from_pointer(pointer: u64) -> Option<Self> {
        u32::try_from(pointer).ok()?.checked_sub(1).map(Self)
    }
}

/// Names a variable of a module.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct VariableId(u32);
entity_impl!(VariableId, "var");

/// Something with an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Symbol {
    /// A variable.
    Variable(VariableId),
    /// A device function.
    Function(FunctionId),
}

/// One translation unit.
#[derive(Clone, Debug, Default)]
pub struct Module {
    /// Kernels and device functions, in source order.
    pub functions: PrimaryMap<FunctionId, Function>,
    /// Global, constant and shared variables, wherever they were declared.
    pub variables: PrimaryMap<VariableId, Variable>,
}

impl Module {
    /// The shared variable in which barriers with a count, and those that count, keep their state.
    const BARRIER_STATE: &str = "ptx2gcn.barriers";

    /// Adds the variables that the module's operations need behind the scenes. Only a kernel that uses one
    /// pays for it.
    pub fn add_hidden_variables(&mut self) {
        let keeps_state = |inst: &Inst| match inst.op {
            Op::Barrier => inst.args.len() == 2,
            op => matches!(op, Op::BarrierCount | Op::Arrive),
        };
        let needed =
            self.functions.values().any(|function| function.insts().any(|inst| keeps_state(&function[inst])));
        if needed && self.barrier_state().is_none() {
            self.variables.push(Variable {
                name: Self::BARRIER_STATE.into(),
                space: Space::Shared,
                extent: Extent { size: 128, align: 16 },
                external: false,
                init: Vec::new(),
                addresses: Vec::new(),
                location: Location::default(),
            });
        }
    }

    pub(crate) fn barrier_state(&self) -> Option<VariableId> {
        self.variables.keys().rfind(|&id| self.variables[id].name == Self::BARRIER_STATE)
    }
}

/// A global, constant or shared variable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variable {
    /// Unique among the module's functions and variables.
    pub name: String,
    /// Where it lives.
    pub space: Space,
    /// Its size and alignment.
    pub extent: Extent,
    /// Defined elsewhere. An external shared variable is the launch's dynamic shared memory.
    pub external: bool,
    /// Its first bytes. The rest is zero, or unspecified in shared memory.
    pub init: Vec<u8>,
    /// Addresses that are written over `init` at load time.
    pub addresses: Vec<AddressInit>,
    /// Its declaration.
    pub location: Location,
}

/// A 64-bit address within a variable's initial contents.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AddressInit {
    /// Where in the variable it stands.
    pub offset: u32,
    /// A global or constant variable, or a function.
    pub symbol: Symbol,
    /// Added to the symbol's address.
    pub addend: i64,
}

/// One argument of a kernel, which reads it from [`Space::Param`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KernelParam {
    /// Its name in the source.
    pub name: String,
    /// Its address, as CUDA lays arguments out.
    pub offset: u32,
    /// Its size and alignment.
    pub extent: Extent,
}
