//! The kernel and the launch file of a form.

use std::fs;
use std::path::{Path, PathBuf};

use ptx2gcn_launch::{Array, Element};

use super::form::{Form, Source};
use super::inputs::{self, BLOCK};
use super::types::Type;

/// The buffer that holds the results.
pub const OUTPUT: &str = "out";

impl Form {
    /// Each thread's inputs, eight bytes apiece, one operand after the other.
    pub(super) fn input_bytes(&self) -> Vec<u8> {
        inputs::columns(&self.input_types()).concat().into_iter().flat_map(u64::to_le_bytes).collect()
    }

    /// The element type of the results.
    pub(super) fn output_element(&self) -> Element {
        Element::Unsigned(self.output_type().register_bits() as usize / 8)
    }

    /// Writes the kernel, its data and a launch file into `folder`, and returns the launch file's path.
    /// The launch wants no result in particular: its tolerance is infinite.
    pub fn write_launch(&self, folder: &Path) -> std::io::Result<PathBuf> {
        let (input, cases) = (self.input_bytes(), self.cases());
        write_launch(folder, &self.ptx(cases), input, cases, self.output_element(), cases)
    }

    fn cases(&self) -> usize {
        inputs::columns(&self.input_types())[0].len()
    }

    /// The module, whose one kernel computes one case per thread.
    fn ptx(&self, cases: usize) -> String {
        module(&self.body(cases), self.output_element().size())
    }

    /// Loads input N into `%aN`, and into `%pN` too if it is a predicate; computes; stores `%d`.
    fn body(&self, cases: usize) -> Vec<String> {
        let (types, mut lines) = (self.input_types(), Vec::new());
        for (n, ty) in types.iter().enumerate() {
            let bits = ty.register_bits();
            lines.push(format!(".reg .b{bits} %a{n}"));
            lines.push(format!("ld.global.b{bits} %a{n}, [%in+{}]", n * cases * 8));
            if *ty == Type::Predicate {
                lines.extend([format!(".reg .pred %p{n}"), format!("setp.ne.u16 %p{n}, %a{n}, 0")]);
            }
        }
        let mut registers = (types.iter().enumerate())
            .map(|(n, ty)| if *ty == Type::Predicate { format!("%p{n}") } else { format!("%a{n}") });
        let operands =
            self.sources.iter().zip(&self.affixes[1..]).map(|(source, (minus, selector))| match source {
                Source::Register(_) => format!(
                    "{}{}{selector}",
                    if *minus { "-" } else { "" },
                    registers.next().unwrap_or_default()
                ),
                Source::Literal(text) => text.clone(),
            });
        let operands = operands.collect::<Vec<_>>().join(", ");

        // The flag goes in and out through the form's own family: mixing `add.cc` and `subc` is no chain.
        let borrows = self.mnemonic().starts_with("sub");
        let bits = self.output_type().register_bits();
        lines.extend([format!(".reg .b{bits} %d"), ".reg .b32 %flag".into(), ".reg .pred %q".into()]);
        if let Some(carry) = registers.next() {
            lines.push(format!("selp.b32 %flag, 1, 0, {carry}"));
            lines.push(
                if borrows { "sub.cc.u32 %flag, 0, %flag" } else { "add.cc.u32 %flag, %flag, -1" }.into(),
            );
        }
        let instruction =
            |destination| format!("{} {destination}{}, {operands}", self.opcode, self.affixes[0].1);
        if self.records_carry {
            lines.extend([format!(".reg .b{} %sum", self.destination.register_bits()), instruction("%sum")]);
            lines.push(format!("{}.u32 %flag, 0, 0", if borrows { "subc" } else { "addc" }));
            lines.push("cvt.u16.u32 %d, %flag".into());
        } else if self.destination == Type::Predicate {
            lines.extend([instruction("%q"), "selp.b16 %d, 1, 0, %q".into()]);
        } else {
            lines.push(instruction("%d"));
        }
        lines.push(format!("st.global.b{bits} [%out], %d"));
        lines
    }
}

/// A launch of the kernel `sweep(in, out)`.
pub(super) fn write_launch(
    folder: &Path,
    ptx: &str,
    input: Vec<u8>,
    cases: usize,
    element: Element,
    results: usize,
) -> std::io::Result<PathBuf> {
    let output = Array::flat(element, vec![0xcd; results * element.size()]);
    let launch = format!(
        "ptx = 'kernel.ptx'\nkernel = 'sweep'\ngrid = [{}]\nblock = [{BLOCK}]\n\
             args = [{{ ptr = 'in' }}, {{ ptr = '{OUTPUT}' }}]\n\
             buffers.in = {{ data = 'in.npy' }}\nbuffers.{OUTPUT} = {{ data = 'blank.npy', atol = inf }}\n",
        cases / BLOCK
    );
    fs::create_dir_all(folder)?;
    fs::write(folder.join("kernel.ptx"), ptx)?;
    fs::write(folder.join("in.npy"), Array::flat(Element::Unsigned(8), input).to_npy())?;
    fs::write(folder.join("blank.npy"), output.to_npy())?;
    let path = folder.join("launch.toml");
    fs::write(&path, launch).map(|()| path)
}

/// Runs statements with `%index` the number of the thread, and `%in` and `%out` its first input and result.
pub(super) fn module(statements: &[String], size: usize) -> String {
    let body = statements.join(";\n\t");
    format!(
        ".version 8.1\n.target sm_90\n.address_size 64\n\n\
             .visible .entry sweep(.param .u64 in, .param .u64 out)\n{{\n\
             \t.reg .b32 %block, %thread, %index;\n\t.reg .b64 %in, %out, %offset;\n\
             \tmov.u32 %block, %ctaid.x;\n\tmov.u32 %thread, %tid.x;\n\
             \tmad.lo.s32 %index, %block, {BLOCK}, %thread;\n\
             \tld.param.u64 %in, [in];\n\tcvta.to.global.u64 %in, %in;\n\
             \tmul.wide.u32 %offset, %index, 8;\n\tadd.s64 %in, %in, %offset;\n\
             \tld.param.u64 %out, [out];\n\tcvta.to.global.u64 %out, %out;\n\
             \tmul.wide.u32 %offset, %index, {size};\n\tadd.s64 %out, %out, %offset;\n\
             \t{body};\n\tret;\n}}\n"
    )
}
