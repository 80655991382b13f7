//! The calls into LLVM's C API that inkwell lacks, or marks unsafe.

#![allow(unsafe_code)]

use std::cell::RefCell;
use std::ffi::{CStr, c_char, c_void};

use inkwell::basic_block::BasicBlock;
use inkwell::builder::{Builder, BuilderError};
use inkwell::context::Context;
use inkwell::llvm_sys::prelude::LLVMDiagnosticInfoRef;
use inkwell::llvm_sys::{LLVMDiagnosticSeverity, core, debuginfo};
use inkwell::values::{AsValueRef, InstructionOpcode, InstructionValue, IntValue, PointerValue};

/// `base + bytes`, with no promise that it stays inside an object.
pub(crate) fn offset_pointer<'ctx>(
    context: &'ctx Context,
    builder: &Builder<'ctx>,
    base: PointerValue<'ctx>,
    bytes: IntValue<'ctx>,
) -> Result<PointerValue<'ctx>, BuilderError> {
    // SAFETY: one index is valid for any element type.
    unsafe { builder.build_gep(context.i8_type(), base, &[bytes], "") }
}

/// The same for constants.
pub(crate) fn offset_constant<'ctx>(
    context: &'ctx Context,
    base: PointerValue<'ctx>,
    bytes: i64,
) -> PointerValue<'ctx> {
    // SAFETY: one index is valid for any element type.
    unsafe { base.const_gep(context.i8_type(), &[context.i64_type().const_int(bytes as u64, true)]) }
}

/// The address of any block but a function's first.
pub(crate) fn block_address(block: BasicBlock<'_>) -> Option<PointerValue<'_>> {
    // SAFETY: no code that we generate reads or jumps through it.
    unsafe { block.get_address() }
}

/// Sets one of LLVM's options, for the whole process. That may be done once, before LLVM is used.
pub(crate) fn set_option(option: &'static CStr) {
    let arguments = [c"ptx2gcn".as_ptr(), option.as_ptr()];
    // SAFETY: the count is the array's, and the strings live for ever.
    unsafe { inkwell::llvm_sys::support::LLVMParseCommandLineOptions(2, arguments.as_ptr(), c"".as_ptr()) }
}

/// Names the threads with which a fence or an atomic access synchronises.
pub(crate) fn set_sync_scope(context: &Context, instruction: InstructionValue<'_>, scope: &str) {
    use InstructionOpcode::{AtomicCmpXchg, AtomicRMW, Fence, Load, Store};
    assert!(matches!(instruction.get_opcode(), AtomicCmpXchg | AtomicRMW | Fence | Load | Store));
    // SAFETY: the name comes with its length, and the instruction is of a kind that has a scope.
    unsafe {
        let id = core::LLVMGetSyncScopeID(context.raw(), scope.as_ptr().cast(), scope.len());
        core::LLVMSetAtomicSyncScopeID(instruction.as_value_ref(), id);
    }
}

/// Tells LLVM not to unroll the loop that this branch closes.
pub(crate) fn keep_rolled(context: &Context, branch: InstructionValue<'_>) {
    let hint = context.metadata_node(&[context.metadata_string("llvm.loop.unroll.disable").into()]);
    // SAFETY: the counts are the arrays', and replacing the temporary node frees it.
    unsafe {
        // A loop's node names itself first.
        let itself = debuginfo::LLVMTemporaryMDNode(context.raw(), std::ptr::null_mut(), 0);
        let mut operands = [itself, core::LLVMValueAsMetadata(hint.as_value_ref())];
        let node = core::LLVMMDNodeInContext2(context.raw(), operands.as_mut_ptr(), operands.len());
        debuginfo::LLVMMetadataReplaceAllUsesWith(itself, node);
        let node = core::LLVMMetadataAsValue(context.raw(), node);
        core::LLVMSetMetadata(branch.as_value_ref(), context.get_kind_id("llvm.loop"), node);
    }
}

/// What a thread does, in place of returning, once LLVM has given up.
pub(crate) type FatalHandler = Box<dyn FnOnce(String)>;

thread_local! {
    static ERRORS: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
    static ON_FATAL: RefCell<Option<FatalHandler>> = const { RefCell::new(None) };
}

/// Keeps the errors of a context of this thread for [`take_errors`]. By default LLVM exits on the first.
pub(crate) fn collect_errors(context: &Context) {
    extern "C" fn handle(info: LLVMDiagnosticInfoRef, _: *mut c_void) {
        // SAFETY: `info` lives as long as this call, and the description is ours to free.
        unsafe {
            if core::LLVMGetDiagInfoSeverity(info) == LLVMDiagnosticSeverity::LLVMDSError {
                let text = core::LLVMGetDiagInfoDescription(info);
                ERRORS.with_borrow_mut(|errors| errors.push(CStr::from_ptr(text).to_string_lossy().into()));
                core::LLVMDisposeMessage(text);
            }
        }
    }
    // SAFETY: the handler reads no user data.
    unsafe { core::LLVMContextSetDiagnosticHandler(context.raw(), Some(handle), std::ptr::null_mut()) }
}

/// The errors that LLVM has reported on this thread.
pub(crate) fn take_errors() -> Vec<String> {
    ERRORS.take()
}

/// Has a fatal error on this thread call `handler`, and then park the thread for good: LLVM ends the
/// process if its handler returns, and its frames cannot be unwound.
pub(crate) fn on_fatal_error(handler: FatalHandler) {
    extern "C" fn handle(reason: *const c_char) {
        let Some(handler) = ON_FATAL.take() else { return };
        // SAFETY: LLVM passes a C string.
        let reason = unsafe { CStr::from_ptr(reason) }.to_string_lossy().into_owned();
        // An earlier error is the cause.
        handler(take_errors().into_iter().next().unwrap_or(reason));
        loop {
            std::thread::park();
        }
    }
    static INSTALLED: std::sync::Once = std::sync::Once::new();
    // SAFETY: the handler is a plain function that never unwinds into LLVM.
    INSTALLED.call_once(|| unsafe { inkwell::support::error_handling::install_fatal_error_handler(handle) });
    ON_FATAL.set(Some(handler));
}
