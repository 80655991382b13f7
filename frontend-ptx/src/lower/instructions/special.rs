//! Special registers.

use ptx2gcn_midend::ir::{self, Axis, Builder, IntOp, Op, Special, Value};

use crate::diagnostic::Quoted;
use crate::lower::Result;
use crate::lower::emit::Emitter;
use crate::lower::operand::lane_index;
use crate::report::Problem;

enum Register {
    /// Has `.x`, `.y` and `.z`.
    Dimensions(fn(Axis) -> Special),
    Scalar(fn(&mut Emitter) -> Value),
    Unsupported,
}

/// The other special registers, without their trailing numbers.
const UNSUPPORTED: &str = "%clock %clock_hi %globaltimer %globaltimer_lo %globaltimer_hi %envreg %pm %gridid %smid \
    %nsmid %nwarpid %total_smem_size %aggr_smem_size %current_graph_exec %is_explicit_cluster %clusterid \
    %nclusterid %cluster_ctaid %cluster_nctaid %cluster_ctarank %cluster_nctarank %reserved_smem_offset_ \
    %reserved_smem_offset_begin %reserved_smem_offset_end %reserved_smem_offset_cap";

fn lookup(name: &str) -> Option<Register> {
    use Register::*;
    Some(match name {
        "%tid" => Dimensions(Special::ThreadId),
        "%ntid" => Dimensions(Special::BlockDim),
        "%ctaid" => Dimensions(Special::BlockId),
        "%nctaid" => Dimensions(Special::GridDim),
        "%laneid" => Scalar(|e| fact(e, Special::LaneId)),
        "%warpid" => Scalar(warp_index),
        "%dynamic_smem_size" => Scalar(|e| fact(e, Special::DynamicSharedSize)),
        "%lanemask_eq" => Scalar(|e| lane_mask(e, 1, false)),
        "%lanemask_ge" => Scalar(|e| lane_mask(e, !0, false)),
        "%lanemask_gt" => Scalar(|e| lane_mask(e, !1, false)),
        "%lanemask_lt" => Scalar(|e| lane_mask(e, !0, true)),
        "%lanemask_le" => Scalar(|e| lane_mask(e, !1, true)),
        _ => {
            let stem = name.trim_end_matches("_64").trim_end_matches(|c: char| c.is_ascii_digit());
            return UNSUPPORTED.split(' ').any(|known| known == stem).then_some(Unsupported);
        }
    })
}

pub(in crate::lower) fn is_special(name: &str) -> bool {
    lookup(name).is_some()
}

/// The `B32` value of the operand `text`; `None` if `name` is no special register.
pub(in crate::lower) fn read(
    e: &mut Emitter,
    text: &str,
    name: &str,
    selector: Option<&str>,
) -> Option<Result<Value>> {
    let refuse = |reason| Err(Problem::new(text, format!("the special register {} {reason}", Quoted(name))));
    Some(match (lookup(name)?, selector.map(lane_index)) {
        (Register::Dimensions(along), Some(Some(lane))) => {
            match [Axis::X, Axis::Y, Axis::Z].get(lane as usize) {
                Some(&axis) => Ok(fact(e, along(axis))),
                None => Ok(e.word(0)),
            }
        }
        (Register::Dimensions(_), _) => refuse("needs `.x`, `.y` or `.z`"),
        (Register::Scalar(value), None) => Ok(value(e)),
        (Register::Scalar(_), Some(_)) => refuse("has no parts"),
        (Register::Unsupported, _) => refuse("is not supported"),
    })
}

fn fact(e: &mut Emitter, special: Special) -> Value {
    e.emit(Op::Special(special), ir::Type::B32, &[])
}

/// `pattern << lane`, or its complement.
fn lane_mask(e: &mut Emitter, pattern: u32, inverted: bool) -> Value {
    let (pattern, lane) = (e.word(pattern), fact(e, Special::LaneId));
    let shifted = e.int(IntOp::Shl, pattern, lane);
    if inverted { e.not(shifted) } else { shifted }
}

/// The warp's position in its block.
fn warp_index(e: &mut Emitter) -> Value {
    let outermost = fact(e, Special::ThreadId(Axis::Z));
    let thread = [Axis::Y, Axis::X].into_iter().fold(outermost, |outer, axis| {
        let (size, position) = (fact(e, Special::BlockDim(axis)), fact(e, Special::ThreadId(axis)));
        let start = e.int(IntOp::Mul, outer, size);
        e.int(IntOp::Add, start, position)
    });
    e.int_imm(IntOp::ShrU, thread, 5)
}
