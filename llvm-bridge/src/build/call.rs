//! Calls and returns, in LLVM's own calling convention.
//!
//! A device function returns its results as a structure.

use cranelift_entity::SecondaryMap;
use inkwell::attributes::AttributeLoc;
use inkwell::types::{FunctionType, StructType};
use inkwell::values::{BasicMetadataValueEnum, BasicValueEnum, CallSiteValue, InstructionValue};
use ptx2gcn_midend::ir::Type::{B1, B32, B64};
use ptx2gcn_midend::ir::{
    FunctionId, FunctionKind, Module, Op, Sign, Space, Symbol, Terminator, Type, Value,
};

use super::emitter::{Emitter, returned};
use super::{Unit, stored_functions};
use crate::error::Result;

/// What the device functions of a module agree on.
pub(super) struct Convention {
    address_taken: SecondaryMap<FunctionId, bool>,
    /// What every function whose address is taken returns: the widest result at each index. An indirect
    /// call does not say what it expects, since unused results are dropped.
    indirect_results: Vec<Type>,
    /// Some device function ends its thread. `s_endpgm` would end the whole wave, so each returns one more
    /// result, last, that tells its caller to leave too.
    reports_exit: bool,
}

fn declared_results(module: &Module, id: FunctionId) -> &[Type] {
    match &module.functions[id].kind {
        FunctionKind::Device { results, .. } => results,
        FunctionKind::Kernel(_) => &[],
    }
}

impl Convention {
    pub(super) fn new(module: &Module, reached: &[FunctionId]) -> Self {
        let functions = || reached.iter().map(|&id| &module.functions[id]);
        let named = functions().flat_map(|function| {
            function.insts().filter_map(|inst| match function[inst].op {
                Op::Address(Symbol::Function(id)) => Some(id),
                _ => None,
            })
        });
        let (mut address_taken, mut indirect_results) = (SecondaryMap::new(), Vec::new());
        for id in named.chain(stored_functions(module)) {
            address_taken[id] = true;
            let results = declared_results(module, id);
            indirect_results.resize(indirect_results.len().max(results.len()), B1);
            indirect_results.iter_mut().zip(results).for_each(|(widest, &ty)| *widest = ty.max(*widest));
        }
        let reports_exit = functions().filter(|function| function.kernel().is_none()).any(|function| {
            let traps = |insts: &[Value]| insts.iter().any(|&inst| function[inst].op == Op::Trap);
            function.blocks.values().any(|block| block.terminator == Terminator::Exit && !traps(&block.insts))
        });
        Self { address_taken, indirect_results, reports_exit }
    }

    /// The types in which a function's results travel.
    pub(super) fn results<'a>(&'a self, module: &'a Module, id: FunctionId) -> &'a [Type] {
        if self.address_taken[id] { &self.indirect_results } else { declared_results(module, id) }
    }
}

impl<'ctx> Unit<'_, 'ctx> {
    fn result_type(&self, results: &[Type]) -> Option<StructType<'ctx>> {
        let fields = results.iter().copied().chain(self.convention.reports_exit.then_some(B1));
        let fields: Vec<_> = fields.map(|ty| self.bits_type(ty)).collect();
        (!fields.is_empty()).then(|| self.context.struct_type(&fields, false))
    }

    pub(super) fn signature(
        &self,
        params: impl Iterator<Item = Type>,
        results: &[Type],
    ) -> FunctionType<'ctx> {
        let params: Vec<_> = params.map(|ty| self.bits_type(ty).into()).collect();
        match self.result_type(results) {
            Some(results) => results.fn_type(&params, false),
            None => self.context.void_type().fn_type(&params, false),
        }
    }
}

impl<'ctx> Emitter<'_, 'ctx> {
    fn call_arguments(&self, args: &[Value]) -> Result<Vec<BasicMetadataValueEnum<'ctx>>> {
        args.iter().map(|&arg| Ok(self.bits(arg)?.into())).collect()
    }

    pub fn call(&self, callee: FunctionId, args: &[Value]) -> Result<Option<BasicValueEnum<'ctx>>> {
        let callee = self.unit.function(callee, self.location)?;
        self.after_call(self.builder.build_call(callee, &self.call_arguments(args)?, "")?)
    }

    pub fn call_indirect(&self, address: Value, args: &[Value]) -> Result<Option<BasicValueEnum<'ctx>>> {
        let params = args.iter().map(|&arg| self.source[arg].ty);
        let ty = self.unit.signature(params, &self.unit.convention.indirect_results);
        let callee = self.pointer(address, Space::Generic)?;
        self.after_call(self.builder.build_indirect_call(ty, callee, &self.call_arguments(args)?, "")?)
    }

    fn after_call(&self, call: CallSiteValue<'ctx>) -> Result<Option<BasicValueEnum<'ctx>>> {
        // A call through a pointer has no declaration to say so.
        call.add_attribute(AttributeLoc::Function, self.unit.attribute("convergent", 0));
        if self.unit.convention.reports_exit {
            let results = returned(call)?.into_struct_value();
            let exited =
                self.builder.build_extract_value(results, results.get_type().count_fields() - 1, "")?;
            let [leave, go_on] = [(); 2].map(|()| self.unit.context.append_basic_block(self.function, ""));
            self.builder.build_conditional_branch(exited.into_int_value(), leave, go_on)?;
            self.builder.position_at_end(leave);
            self.leave(None)?;
            self.builder.position_at_end(go_on);
        }
        Ok(call.try_as_basic_value().basic())
    }

    pub fn result(&self, call: Value, index: u32, ty: Type) -> Result<BasicValueEnum<'ctx>> {
        let carried = match self.source[call].op {
            Op::Call(callee) => self.unit.convention.results(self.unit.source, callee),
            _ => &self.unit.convention.indirect_results,
        };
        // No function that this call can reach has such a result.
        let Some(&from) = carried.get(index as usize) else {
            return Ok(self.unit.bits_type(ty).const_zero());
        };
        self.refit(
            self.builder.build_extract_value(self.value(call)?.into_struct_value(), index, "")?,
            from,
            ty,
        )
    }

    /// Returns these results, or with none ends the thread.
    pub fn leave(&self, results: Option<&[Value]>) -> Result<InstructionValue<'ctx>> {
        let carried = self.unit.convention.results(self.unit.source, self.id);
        let Some(ty) = self.unit.result_type(carried).filter(|_| self.source.kernel().is_none()) else {
            return Ok(self.builder.build_return(None)?);
        };
        let mut all = ty.get_poison();
        let mut put = |value, index| -> Result<()> {
            all = self.builder.build_insert_value(all, value, index, "")?.into_struct_value();
            Ok(())
        };
        for (index, (&result, &to)) in (0..).zip(results.unwrap_or_default().iter().zip(carried)) {
            put(self.refit(self.bits(result)?, self.source[result].ty, to)?, index)?;
        }
        if self.unit.convention.reports_exit {
            put(self.constant(B1, results.is_none().into()).into(), ty.count_fields() - 1)?;
        }
        Ok(self.builder.build_return(Some(&all))?)
    }

    /// Extends with zeros, or truncates.
    fn refit(&self, bits: BasicValueEnum<'ctx>, from: Type, to: Type) -> Result<BasicValueEnum<'ctx>> {
        if from == to {
            return Ok(bits);
        }
        if from.max(to) <= B64 {
            return Ok(self.resize(bits.into_int_value(), self.unit.int_type(to), Sign::Unsigned)?.into());
        }
        let mut words = self.words(self.refit(bits, from, from.max(B32))?, from.max(B32))?;
        words.resize(to.max(B32).bits() as usize / 32, self.constant(B32, 0));
        self.refit(self.join(&words, to.max(B32))?, to.max(B32), to)
    }
}
