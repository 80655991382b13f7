//! The order of the passes.

use ptx2gcn_isa_amdgpu::object::{Argument, ArgumentKind, Kernel};
use ptx2gcn_isa_amdgpu::{Feature, OffsetRange, Target};
use ptx2gcn_midend::analysis::Uniformity;
use ptx2gcn_midend::flow::keep_per_thread;
use ptx2gcn_midend::ir::{self, KernelInfo, Location};
use ptx2gcn_midend::pipeline::{Capabilities, Observer};

use crate::abi::Interface;
use crate::emit::{Code, Emitter};
use crate::mir::{File, Function, Op, Reg};
use crate::regalloc::{self, Budget, Usage};
use crate::{Error, dead_code, late, linearize, select};

/// The names under which the passes report, in order.
pub const PASSES: &[&str] = &[
    "select",
    "allocate-vgprs",
    "linearize",
    "allocate-sgprs",
    "lower-copies",
    "branches",
    "float-mode",
    "waits",
    "hazards",
    "emit",
];

/// With fewer registers than these, the widest instructions might not fit.
const FEWEST_VGPRS: usize = 16;
const FEWEST_SGPRS: usize = 24;
/// Kept free for swaps and long jumps.
const SPARE_SGPRS: usize = 2;

/// What the midend's late passes may assume of a target.
pub fn capabilities(target: &Target) -> Capabilities {
    let range = |range: OffsetRange| range.min..=range.max;
    Capabilities {
        dot4: false,
        global_index: target.has(Feature::GlobalInsts),
        global_offsets: range(target.offsets.global),
        // The space is picked before the offset is added, so the base alone might pick the wrong one.
        generic_offsets: 0..=0,
        shared_offsets: range(target.offsets.ds),
        local_offsets: 0..=target.offsets.scratch.max,
    }
}

/// How to compile.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// The largest block of a kernel that states none.
    pub max_threads: u32,
    /// The most registers of each file to use, as far as it is possible. It forces spills, for tests.
    pub register_limit: Option<u32>,
    /// Whether to print assembly too.
    pub listing: bool,
}

/// The back end's result.
#[derive(Clone, Debug)]
pub struct CompiledKernel {
    /// What the code object holds.
    pub kernel: Kernel,
    /// Its instructions as assembly, if asked for.
    pub listing: String,
    /// The byte offset from which the code belongs to each source instruction, ascending.
    pub locations: Vec<(u32, Location)>,
}

/// Compiles the kernels of one module, on any number of threads.
pub struct Backend<'a> {
    /// The chip.
    pub target: &'a Target,
    /// The kernels' module. A fixup names a variable by its index there.
    pub module: &'a ir::Module,
    /// How to compile.
    pub options: Options,
}

/// Machine code whose variables all have registers.
struct Allocated {
    function: Function,
    interface: Interface,
    vector: Usage,
    scalar: Usage,
}

impl Backend<'_> {
    /// Compiles a kernel that has been through the midend.
    pub fn compile(
        &self,
        id: ir::FunctionId,
        mut source: ir::Function,
        observer: &mut Observer<'_>,
    ) -> Result<CompiledKernel, Error> {
        let (target, location) = (self.target, source.location);
        let info = source
            .kernel()
            .cloned()
            .ok_or_else(|| Error::unsupported("a device function on its own", location))?;
        let max_group_size = self.max_group_size(&info);
        self.require("threads in a block", max_group_size.into(), target.max_group_size, location)?;
        self.require("bytes of shared memory", info.shared_bytes.into(), target.lds_size, location)?;

        let uniformity = keep_per_thread(&mut source);
        let budget = self.limit(target.vgpr_budget(max_group_size), FEWEST_VGPRS);
        // Spilled SGPRs take VGPRs, but how many is known only after VGPRs are allocated. In the rare
        // case that none is left, start again with some set aside.
        let mut set_aside = 0;
        let Allocated { mut function, interface, vector, scalar } = loop {
            let allocated =
                self.allocate(&source, &info, &uniformity, (budget - set_aside).max(FEWEST_VGPRS), observer)?;
            let needed = allocated.scalar.slots.div_ceil(target.wave_size as usize);
            if allocated.vector.registers + needed <= target.vgpr_budget(max_group_size) as usize {
                break allocated;
            } else if needed + FEWEST_VGPRS > budget {
                return Err(Error::unsupported(
                    "a kernel with this many uniform values alive at once",
                    location,
                ));
            }
            set_aside = needed;
        };

        let spare = Reg::new(File::Scalar, scalar.registers.next_multiple_of(SPARE_SGPRS));
        late::lower_scalar_spills(&mut function, target, vector.registers);
        late::lower_copies(&mut function, spare);
        observer.after("lower-copies", &function)?;
        late::simplify_branches(&mut function);
        observer.after("branches", &function)?;
        let float_mode = late::switch_modes(&mut function);
        observer.after("float-mode", &function)?;
        late::insert_waits(&mut function, target);
        observer.after("waits", &function)?;
        late::cure_hazards(&mut function, target);
        observer.after("hazards", &function)?;
        let label_prefix = self.options.listing.then(|| format!(".LBB{}", id.as_u32()));
        let code = Emitter { target, module: self.module, spare, label_prefix, code: Code::default() }
            .emit(&function)?;
        observer.after("emit", &function)?;

        let argument = |param: &ir::KernelParam| Argument {
            offset: param.offset,
            size: param.extent.size,
            kind: ArgumentKind::ByValue,
        };
        let kernel = Kernel {
            name: source.name,
            code: code.bytes,
            fixups: code.fixups,
            arguments: info.params.iter().map(argument).collect(),
            argument_align: info.params.iter().map(|param| param.extent.align).max().unwrap_or(1),
            hidden: interface.hidden,
            inputs: interface.inputs,
            float_mode,
            vgprs: (vector.registers + scalar.slots.div_ceil(target.wave_size as usize)) as u32,
            sgprs: code.sgprs.max(scalar.registers as u32),
            uses_vcc: code.uses_vcc,
            uses_flat_scratch: interface.inputs.flat_scratch_init,
            sgpr_spills: scalar.spills as u32,
            vgpr_spills: vector.spills as u32,
            lds_size: info.shared_bytes,
            scratch_size: interface.frame_bytes as u32,
            uses_dynamic_stack: false,
            max_group_size,
            required_group_size: info.required_block,
        };
        Ok(CompiledKernel { kernel, listing: code.text, locations: code.locations })
    }

    /// Selects instructions, then allocates VGPRs on the lane graph and SGPRs on the wave graph.
    fn allocate(
        &self,
        source: &ir::Function,
        info: &KernelInfo,
        uniformity: &Uniformity,
        vgprs: usize,
        observer: &mut Observer<'_>,
    ) -> Result<Allocated, Error> {
        let target = self.target;
        let (mut function, mut interface) = select::select(source, info, uniformity, target)?;
        dead_code::remove_dead_code(&mut function);
        interface.declare_vector_inputs(&mut function);
        observer.after("select", &function)?;

        let vector = self.allocate_file(&mut function, File::Vector, vgprs, "allocate-vgprs", observer)?;
        let spill_area = interface.frame_bytes.next_multiple_of(4);
        interface.frame_bytes = spill_area + 4 * vector.slots as u64;
        self.require(
            "bytes of local memory per thread",
            interface.frame_bytes,
            target.max_scratch_per_lane,
            source.location,
        )?;
        late::lower_vector_spills(&mut function, target, spill_area as u32);

        for data in function.blocks.values_mut() {
            data.insts.retain(|inst| inst.op != Op::Undef || !inst.defs()[0].is_vector());
        }
        linearize::linearize(&mut function, uniformity);
        interface.declare_scalar_inputs(&mut function);
        observer.after("linearize", &function)?;

        let sgprs = self.limit(target.sgprs.usable - SPARE_SGPRS as u32, FEWEST_SGPRS);
        let scalar = self.allocate_file(&mut function, File::Scalar, sgprs, "allocate-sgprs", observer)?;
        Ok(Allocated { function, interface, vector, scalar })
    }

    fn allocate_file(
        &self,
        function: &mut Function,
        file: File,
        limit: usize,
        pass: &'static str,
        observer: &mut Observer<'_>,
    ) -> Result<Usage, Error> {
        let usage = regalloc::allocate(function, Budget { target: self.target, file, limit })
            .ok_or_else(|| Error::Internal { pass, problem: "ran out of registers or spill slots".into() })?;
        observer.after(pass, function)?;
        if observer.verifies() {
            regalloc::check(function, file).map_err(|problem| Error::Internal { pass, problem })?;
        }
        Ok(usage)
    }

    fn max_group_size(&self, info: &KernelInfo) -> u32 {
        let required = info.required_block.map(|block| block.into_iter().fold(1, u32::saturating_mul));
        required
            .unwrap_or(info.max_threads.unwrap_or(self.options.max_threads).min(self.target.max_group_size))
    }

    fn limit(&self, available: u32, fewest: usize) -> usize {
        self.options.register_limit.map_or(available, |limit| limit.clamp(fewest as u32, available)) as usize
    }

    fn require(&self, what: &str, needed: u64, available: u32, location: Location) -> Result<(), Error> {
        let message =
            || format!("this kernel needs {needed} {what}, and {} has at most {available}", self.target);
        if needed <= available.into() { Ok(()) } else { Err(Error::Refused { message: message(), location }) }
    }
}
