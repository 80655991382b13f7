//! Tests of the front end through its public functions. Lowered code is verified, then interpreted.
#![allow(clippy::unwrap_used, clippy::panic)]

mod diagnostics;
mod files;
mod linking;
mod mutation;
mod printing;
mod programs;
mod ptxas;
mod references;
mod syntax;
mod values;

use ptx2gcn_frontend_ptx::{Diagnostic, translate};
use ptx2gcn_midend::interp::{Interpreter, Launch};
use ptx2gcn_midend::{ir, verify};

const HEADER: &str = ".version 8.8\n.target sm_90\n.address_size 64\n";

/// A module with the kernel `k`, in which `io` points to its one buffer. The registers' prefixes give
/// their widths: `p` 1, `c` 8, `h` 16, `r` 32 and `d` 64 bits.
fn module(items: &str, body: &str) -> String {
    format!(
        "{HEADER}{items}\n.entry k(.param .u64 buffer) {{\n\
         .reg .pred p<9>; .reg .b8 c<9>; .reg .b16 h<9>; .reg .b32 r<9>; .reg .b64 d<9>, io; \
         ld.param.u64 io, [buffer];\n{body}\n}}\n"
    )
}

fn render(source: &str, diagnostics: &[Diagnostic]) -> String {
    diagnostics.iter().map(|diagnostic| diagnostic.render("test.ptx", source, false) + "\n").collect()
}

fn lower(source: &str) -> ir::Module {
    let module = translate(source).unwrap_or_else(|errors| panic!("{}", render(source, &errors))).module;
    verify::verify_module(&module).unwrap_or_else(|error| panic!("{error}\n{source}\n{module}"));
    module
}

/// Runs one block of `k`, and gives what the buffer holds afterwards.
fn run(module: &ir::Module, block: [u32; 3], buffer: &[u64]) -> Vec<u64> {
    let mut interpreter = Interpreter::new(module);
    let address = interpreter.allocate(buffer.iter().flat_map(|word| word.to_le_bytes()).collect());
    let arguments = &address.to_le_bytes();
    let launch = Launch {
        kernel: "k",
        grid: [1; 3],
        block,
        dynamic_shared: 48,
        arguments,
        instruction_limit: 1 << 24,
    };
    interpreter.launch(&launch).unwrap_or_else(|error| panic!("{error}\n{module}"));
    let bytes = interpreter.read(address, 8 * buffer.len()).unwrap();
    bytes.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)).collect()
}

/// Statements that read some registers and leave a result in another, ready to run on many inputs.
struct Snippet(ir::Module);

impl Snippet {
    fn new(items: &str, statements: &str, inputs: &[&str], output: &str) -> Self {
        let bits = |register: &str| [8, 16, 32, 64]["chrd".find(&register[..1]).unwrap()];
        let load = |(index, name): (usize, &&str)| match name.starts_with('p') {
            true => format!("ld.b64 d8, [io+{}]; setp.ne.b64 {name}, d8, 0;\n", 8 + 8 * index),
            false => format!("ld.b{} {name}, [io+{}];\n", bits(name), 8 + 8 * index),
        };
        let store = match output.starts_with('p') {
            true => format!("selp.b64 d8, 1, 0, {output}; st.b64 [io], d8;"),
            false => format!("st.b{} [io], {output};", bits(output)),
        };
        let loads: String = inputs.iter().enumerate().map(load).collect();
        Self(lower(&module(items, &format!("{loads}{statements}\n{store}"))))
    }

    fn eval(&self, inputs: &[u64]) -> u64 {
        run(&self.0, [1; 3], &[&[0], inputs].concat())[0]
    }
}

/// The lines of a table that are neither blank nor comments, each split at `=>`.
fn rows(table: &str) -> impl Iterator<Item = (&str, &str)> {
    let lines = table.lines().filter(|line| !line.is_empty() && !line.starts_with("//"));
    lines.map(|line| line.split_once("=>").map(|(case, outcome)| (case.trim(), outcome.trim())).unwrap())
}

/// Splits `module items @@ statements`, where the first part is optional.
fn items_and_body(case: &str) -> (&str, &str) {
    case.split_once("@@").unwrap_or(("", case))
}
