//! The instruction set, one family a file: a table of forms, then their expansions into IR.
//! Semantics follow NVIDIA's PTX ISA, under each instruction's name.

mod approx;
mod atomic;
mod barrier;
mod bits;
mod compare;
mod control;
mod convert;
mod float;
mod format;
mod integer;
mod memory;
mod moves;
pub(super) mod special;
mod stack;
mod video;
mod warp;

use super::form::Form;

pub(super) const FAMILIES: &[&[Form]] = &[
    integer::FORMS,
    bits::FORMS,
    float::FORMS,
    approx::FORMS,
    compare::FORMS,
    convert::FORMS,
    moves::FORMS,
    memory::FORMS,
    atomic::FORMS,
    barrier::FORMS,
    warp::FORMS,
    control::FORMS,
    stack::FORMS,
    video::FORMS,
];

/// The rest of PTX, by family, so that it is refused by name. An entry is an opcode, with a modifier if
/// the opcode has supported forms too. `*` is any opcode.
pub(super) const UNSUPPORTED: &[(&str, &str)] = &[
    ("atomics on 128 bits", "atom.b128"),
    ("matrix operations", "ldmatrix mma movmatrix stmatrix tcgen05 wgmma wmma"),
    (
        "asynchronous copies and their barriers",
        "cp fence.proxy mbarrier red.async st.async st.bulk tensormap",
    ),
    ("textures and surfaces", "istypep suld suq sured sust tex tld4 txq"),
    (
        "clusters and multi-GPU memory",
        "*.shared::cluster barrier.cluster clusterlaunchcontrol getctarank mapa multimem",
    ),
    ("scalar video instructions", "vabsdiff vadd vmad vmax vmin vset vshl vshr vsub"),
    ("controls of NVIDIA's hardware", "applypriority brkpt discard griddepcontrol pmevent setmaxnreg"),
];
