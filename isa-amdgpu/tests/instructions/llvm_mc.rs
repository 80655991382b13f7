//! Our encodings and syntax against LLVM's assembler and disassembler.

use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use ptx2gcn_isa_amdgpu::{Inst, Target};

use crate::{bytes_of, samples};

fn find_llvm_mc() -> Option<PathBuf> {
    let configured = || {
        let output = Command::new("llvm-config-22").arg("--bindir").output().ok()?;
        Some(PathBuf::from(String::from_utf8(output.stdout).ok()?.trim()))
    };
    let folder = std::env::var_os("LLVM_BIN").map(PathBuf::from).or_else(configured);
    let tool = folder.map(|folder| folder.join("llvm-mc")).filter(|tool| tool.exists());
    if tool.is_none() {
        assert!(
            std::env::var("PTX2GCN_REQUIRE_TOOLS").as_deref() != Ok("1"),
            "llvm-mc of LLVM 22 is missing"
        );
        // Written directly, because the test harness hides what `eprintln!` prints.
        writeln!(std::io::stderr(), "skipped: the comparison with llvm-mc needs LLVM 22")
            .expect("stderr is open");
    }
    tool
}

/// The text and the bytes of each instruction, as `llvm-mc` prints them.
fn run(tool: &PathBuf, target: &Target, action: &str, lines: &[String]) -> Vec<(String, Vec<u8>)> {
    let mut command = Command::new(tool);
    command.args(["-triple=amdgcn-amd-amdhsa", &format!("-mcpu={target}"), "-show-encoding", action]);
    let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = piped.spawn().expect("llvm-mc starts");
    let (mut stdin, input) = (child.stdin.take().expect("stdin is piped"), lines.join("\n"));
    std::thread::spawn(move || stdin.write_all(input.as_bytes()));
    let output = child.wait_with_output().expect("llvm-mc ends");
    assert!(output.stderr.is_empty(), "{}", String::from_utf8_lossy(&output.stderr));

    let parse = |line: &str| {
        let (text, bytes) = line.split_once("; encoding: [")?;
        let bytes =
            bytes.trim_end_matches(']').split(',').map(|byte| u8::from_str_radix(&byte[2..], 16).ok());
        Some((text.trim().to_owned(), bytes.collect::<Option<_>>()?))
    };
    let listing: Vec<_> = String::from_utf8_lossy(&output.stdout).lines().filter_map(parse).collect();
    assert_eq!(listing.len(), lines.len());
    listing
}

/// LLVM's disassembler does not print `lit(..)` round a 64-bit operand.
fn loses_literal_marker(inst: &Inst, text: &str) -> bool {
    text.contains("lit(") && inst.opcode.info().sources().iter().any(|source| source.ty.bits() == 64)
}

#[test]
fn every_opcode_agrees_with_llvm_mc_in_both_directions() {
    let Some(tool) = find_llvm_mc() else { return };
    for target in [&ptx2gcn_isa_amdgpu::GFX900] {
        let insts = samples::legal_instructions(target);
        let text: Vec<String> = insts.iter().map(|inst| inst.display(target).to_string()).collect();
        let hex = |inst: &Inst| format!("{:#04x?}", bytes_of(inst, target)).replace('\n', "");
        let assembled = run(&tool, target, "-assemble", &text);
        let disassembled = run(&tool, target, "-disassemble", &insts.iter().map(hex).collect::<Vec<_>>());

        let mut differences = Vec::new();
        for (index, inst) in insts.iter().enumerate() {
            let (ours, (canonical, bytes), (read_back, _)) =
                (&text[index], &assembled[index], &disassembled[index]);
            if *bytes != bytes_of(inst, target) || Inst::decode(target, bytes) != Ok(*inst) {
                differences
                    .push(format!("{ours}: ours {:02x?}, LLVM's {bytes:02x?}", bytes_of(inst, target)));
            } else if read_back != canonical && !loses_literal_marker(inst, ours) {
                differences.push(format!("{ours}: LLVM reads {read_back}, not {canonical}"));
            }
        }
        assert!(differences.is_empty(), "{target}:\n{}", differences.join("\n"));
    }
}
