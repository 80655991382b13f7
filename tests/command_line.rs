//! The `ptx2gcn` command, as a user calls it.
#![allow(clippy::unwrap_used)]

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use ptx2gcn_launch::Array;
use tempfile::TempDir;

const SAXPY: &str = include_str!("../examples/saxpy/kernel.ptx");
const HEADER: &str = ".version 8.0\n.target sm_80\n.address_size 64\n";

/// A working folder that holds a copy of the saxpy example.
struct Folder(TempDir);

struct Finished {
    code: Option<i32>,
    stdout: Vec<u8>,
    stderr: String,
}

impl Folder {
    fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        for entry in fs::read_dir(xtask::workspace().join("examples/saxpy")).unwrap() {
            let entry = entry.unwrap();
            fs::copy(entry.path(), folder.path(entry.file_name())).unwrap();
        }
        folder
    }

    fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    fn edit(&self, name: &str, old: &str, new: &str) {
        let text = String::from_utf8(self.read(name)).unwrap();
        assert!(text.contains(old), "{name} has no `{old}`");
        self.write(name, text.replace(old, new));
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_ptx2gcn"));
        command.args(arguments.split(' ')).current_dir(self.0.path());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    fn run(&self, arguments: &str) -> Finished {
        let output = self.command(arguments).output().unwrap();
        Finished {
            code: output.status.code(),
            stdout: output.stdout,
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    /// What a call that succeeds in silence writes to standard output.
    #[track_caller]
    fn output(&self, arguments: &str) -> Vec<u8> {
        let finished = self.run(arguments);
        assert_eq!((finished.code, finished.stderr.as_str()), (Some(0), ""), "ptx2gcn {arguments}");
        finished.stdout
    }

    #[track_caller]
    fn text(&self, arguments: &str) -> String {
        String::from_utf8(self.output(arguments)).unwrap()
    }

    #[track_caller]
    fn says(&self, arguments: &str, code: i32, message: &str) {
        let Finished { code: actual, stderr, .. } = self.run(arguments);
        assert!(
            actual == Some(code) && stderr.contains(message),
            "ptx2gcn {arguments}: {actual:?}: {stderr}"
        );
    }
}

/// A module of 25 kernels.
fn many_kernels() -> String {
    let entry = &SAXPY[SAXPY.find(".visible .entry").unwrap()..];
    let transpose = include_str!("../examples/nchw_to_nhwc/kernel.ptx");
    let copies: String = (0..24).map(|n| entry.replace("saxpy", &format!("saxpy{n}"))).collect();
    format!("{transpose}{copies}")
}

#[test]
fn outputs_are_named_after_the_input_and_written_here() {
    let folder = Folder::new();
    fs::create_dir(folder.path("a b")).unwrap();
    folder.write("a b/ядро.v2.ptx", SAXPY);
    for (flag, name, start) in [
        ("-O3", "ядро.v2.hsaco", "\x7fELF"),
        ("-S", "ядро.v2.s", "\t.amdgcn_target"),
        ("--emit=ir", "ядро.v2.ir", "kernel"),
    ] {
        let output = folder.command("-mcpu=gfx900").args([flag, "a b/ядро.v2.ptx"]).output().unwrap();
        assert!(
            output.status.success() && output.stdout.is_empty() && output.stderr.is_empty(),
            "{output:?}"
        );
        assert!(folder.read(name).trim_ascii_start().starts_with(start.trim().as_bytes()), "{name}");
    }
}

#[test]
fn every_spelling_and_the_library_give_the_same_object() {
    let folder = Folder::new();
    let options = ptx2gcn::Options::new("gfx900".parse().unwrap());
    let object = ptx2gcn::compile(SAXPY.as_bytes(), &options).unwrap().code_object;
    for flags in [
        "-mcpu=gfx900",
        "-mcpu gfx900",
        "--mcpu gfx900 -O3 -j 2",
        "--mcpu=gfx900 --backend native --emit=hsaco",
    ] {
        assert_eq!(folder.output(&format!("kernel.ptx {flags} -o -")), object, "{flags}");
    }
    let mut child = folder.command("- -mcpu=gfx900").spawn().unwrap();
    child.stdin.take().unwrap().write_all(SAXPY.as_bytes()).unwrap();
    assert_eq!(child.wait_with_output().unwrap().stdout, object);
}

#[test]
fn files_as_people_save_them_give_the_same_object() {
    let folder = Folder::new();
    let clean = folder.output("kernel.ptx -mcpu=gfx900 -o -");
    let utf16: Vec<u8> = format!("\u{feff}{SAXPY}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin1 = [b"// caf\xe9\n", SAXPY.as_bytes()].concat();
    let texts =
        [SAXPY.replace('\n', "\r\n"), format!("\u{feff}{SAXPY}"), format!("{SAXPY}\0"), SAXPY.trim().into()];
    for (index, variant) in texts.map(String::into_bytes).into_iter().chain([utf16, latin1]).enumerate() {
        folder.write("variant.ptx", variant);
        assert_eq!(folder.output("variant.ptx -mcpu=gfx900 -o -"), clean, "variant {index}");
    }
}

#[test]
fn the_thread_count_changes_no_byte() {
    let folder = Folder::new();
    folder.write("many.ptx", many_kernels());
    for kind in ["hsaco", "asm", "ir"] {
        let with = |jobs| folder.output(&format!("many.ptx -mcpu=gfx900 --emit={kind} -o - -j{jobs}"));
        assert!(with(1) == with(8), "{kind}");
    }
}

#[test]
fn wrong_calls_exit_with_2() {
    let folder = Folder::new();
    folder.says("kernel.ptx", 2, "no GPU given");
    folder.says("run launch.toml", 2, "no GPU given");
    folder.says("kernel.ptx -mcpu=sm_80", 2, "`sm_80` is not a supported GPU; the nearest name is `gfx");
    folder.says("-mcpu=gfx900", 2, "<FILE>");
    folder.says("kernel.ptx -mcpu=gfx900 -O4", 2, "0..=3");
    folder.says("kernel.ptx -mcpu=gfx900 --max-threads 2048", 2, "1..=1024");
    folder.says("kernel.ptx -mcpu=gfx1250", 2, "does not compile for gfx1250; use `--backend llvm`");
    folder.says("kernel.ptx -mcpu=gfx900 -mattr=+xnack", 2, "`-mattr` needs `--backend llvm`");
    folder.says("run launch.toml -mcpu=gfx1250 --backend llvm", 2, "the simulator does not model gfx1250");
    folder.says("kernel.ptx --run-pass=tidy", 2, "`tidy` is not a pass");
    folder.says("kernel.ptx -mcpu=gfx900 --stop-after=tidy", 2, "no pass named `tidy` ran");
    folder.says("run launch.toml --on ir --stats s.json", 2, "need the simulator");
}

#[test]
fn bad_input_exits_with_1_and_keeps_the_old_output() {
    let folder = Folder::new();
    folder.write("bad.hsaco", "old");
    folder.write("bad.ptx", format!("{HEADER}.entry k() {{\n  frobnicate;\n}}\n"));
    let files = || fs::read_dir(folder.0.path()).unwrap().count();
    let before = files();
    folder.says("bad.ptx -mcpu=gfx900", 1, "bad.ptx:5:3");
    folder.says("absent.ptx -mcpu=gfx900", 1, "cannot read absent.ptx");
    folder.says("kernel.ptx -mcpu=gfx900 -o absent/out.hsaco", 1, "cannot write absent/out.hsaco");
    assert_eq!((folder.read("bad.hsaco"), files()), (b"old".to_vec(), before));

    fs::File::create(folder.path("huge.ptx")).unwrap().set_len((1 << 30) + 1).unwrap();
    folder.says("huge.ptx -mcpu=gfx900", 1, "over the limit of 1 GiB");
}

#[test]
fn an_old_output_is_replaced_and_nothing_is_left_behind() {
    let folder = Folder::new();
    folder.write("kernel.hsaco", "old");
    let files = || fs::read_dir(folder.0.path()).unwrap().count();
    let before = files();
    folder.output("kernel.ptx -mcpu=gfx900");
    assert_eq!(
        (folder.read("kernel.hsaco"), files()),
        (folder.output("kernel.ptx -mcpu=gfx900 -o -"), before)
    );
}

#[test]
fn no_output_overwrites_an_input() {
    let folder = Folder::new();
    let y = folder.read("y.npy");
    folder.write("kernel.s", SAXPY);
    folder.says("kernel.ptx -mcpu=gfx900 -o ./kernel.ptx", 2, "would overwrite the input kernel.ptx");
    folder.says("kernel.s -mcpu=gfx900 -S", 2, "would overwrite the input kernel.s");
    folder.says("run launch.toml -mcpu=gfx900 --save .", 2, "would overwrite the input x.npy");
    folder.says("run launch.toml -mcpu=gfx900 --stats y.npy", 2, "would overwrite the input y.npy");
    assert_eq!((folder.read("kernel.ptx"), folder.read("y.npy")), (SAXPY.into(), y));
}

#[cfg(unix)]
#[test]
fn links_are_written_through() {
    let folder = Folder::new();
    folder.write("real", "old");
    std::os::unix::fs::symlink("real", folder.path("link")).unwrap();
    std::os::unix::fs::symlink("kernel.ptx", folder.path("alias")).unwrap();
    folder.output("kernel.ptx -mcpu=gfx900 -o link");
    assert!(folder.path("link").is_symlink() && folder.read("real").starts_with(b"\x7fELF"));
    folder.says("kernel.ptx -mcpu=gfx900 -o alias", 2, "would overwrite");
}

#[test]
fn a_closed_pipe_is_quiet() {
    let folder = Folder::new();
    let (_, writer) = std::io::pipe().unwrap();
    let output = folder.command("kernel.ptx -mcpu=gfx900 -S -o -").stdout(writer).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}

#[test]
fn reports_describe_the_module() {
    let folder = Folder::new();
    assert!(folder.text("--list-targets").lines().any(|line| line.starts_with("gfx900")));
    let list = folder.text("kernel.ptx --list");
    assert!(
        list.starts_with("kernel saxpy\n") && list.contains("offset   16  size    8  saxpy_param_3"),
        "{list}"
    );
    folder.write("many.ptx", many_kernels());
    let table = folder.run("many.ptx -mcpu=gfx900 -v").stderr;
    let row: Vec<_> = table.lines().nth(1).unwrap().split_whitespace().collect();
    assert_eq!((row[2], row[3], row[7], table.lines().count()), ("1088", "0", "nchw_to_nhwc", 26));
    let count = SAXPY.lines().filter(|line| line.ends_with(';') && !line.contains(".reg")).count();
    folder.says("kernel.ptx -mcpu=gfx900 --time-passes", 0, &format!(" {count} PTX instructions"));
    let assembly = folder.text("kernel.ptx -mcpu=gfx900 --max-threads 128 -S -o -");
    assert!(assembly.contains(".max_flat_workgroup_size: 128\n"));
}

#[test]
fn passes_can_be_watched_stopped_and_run_alone() {
    let folder = Folder::new();
    folder.write(
        "dead.ptx",
        format!("{HEADER}.entry k() {{ .reg .b32 %r; mov.u32 %r, %tid.x; popc.b32 %r, %r; }}"),
    );
    let before = folder.text("dead.ptx --run-pass=simplify-cfg");
    let after = folder.text("dead.ptx --run-pass=dead-code");
    assert!(after.lines().count() < before.lines().count(), "{before}{after}");
    folder.says("dead.ptx -mcpu=gfx900 --print-after=dead-code", 0, "; after dead-code\n");
    folder.output("kernel.ptx -mcpu=gfx900 --stop-after=dead-code -o stopped.ir");
    folder.edit("launch.toml", "kernel.ptx", "stopped.ir");
    folder.output("run launch.toml -mcpu=gfx900");
    folder.write("bad.ir", "\nnonsense");
    folder.says("bad.ir -mcpu=gfx900", 1, "bad.ir:2:1");
}

#[test]
fn run_saves_results_and_statistics_even_when_they_are_wrong() {
    let folder = Folder::new();
    folder.edit("launch.toml", "expect = \"y.expect.npy\"", "");
    for engine in ["--on ir", "--stats stats.json"] {
        folder.says(
            &format!("run launch.toml -mcpu=gfx900 --save new/out {engine}"),
            1,
            "`y`: 300 of 320 elements",
        );
        let array = |name| Array::from_npy(&folder.read(name)).unwrap();
        assert_eq!((array("new/out/x.npy"), array("new/out/y.npy")), (array("x.npy"), array("y.expect.npy")));
        fs::remove_dir_all(folder.path("new")).unwrap();
    }
    let stats = String::from_utf8(folder.read("stats.json")).unwrap();
    for key in ["instructions", "cycles", "vgprs", "sgprs", "lds", "scratch", "waves_per_simd"] {
        assert!(stats.contains(&format!("\"{key}\": ")), "{stats}");
    }
}

#[test]
fn run_names_what_is_wrong_with_a_launch() {
    for (old, new, message) in [
        ("kernel = \"saxpy\"", "kernel = \"daxpy\"", "no kernel `daxpy`"),
        ("{ s32 = 300 }, ", "", "`args` has 3 entries, but the kernel has 4"),
        ("s32 = 300", "s64 = 300", "`args[0]` has 8 bytes, but that parameter has 4"),
        ("ptr = \"x\"", "ptr = \"z\"", "`z` is used by a `ptr`"),
        ("grid = [3]", "grid = [0]", "`grid` must be"),
        ("grid = [3]", "gird = [3]", "unknown field `gird`"),
        ("block = [128]", "block = [4294967295, 4294967295, 2]", "threads"),
        ("\"x.npy\"", "\"kernel.cu\"", "kernel.cu: not a NumPy .npy file"),
        ("[buffers.x]", "[globals.g]\n[buffers.x]", "no variable `g`"),
        ("[buffers.x]", "[globals.'../g']\n[buffers.x]", "cannot be a name"),
        ("s32 = 300", "s32 = 384", "bounds"),
    ] {
        let folder = Folder::new();
        folder.edit("launch.toml", old, new);
        folder.says("run launch.toml -mcpu=gfx900", 1, message);
        folder.says("run launch.toml --on ir", 1, message);
    }
    Folder::new().says(
        "run launch.toml --code-object kernel.ptx",
        1,
        "kernel.ptx: not an AMD GPU code object",
    );
}

#[test]
fn a_kernel_that_never_ends_meets_the_instruction_limit() {
    let folder = Folder::new();
    folder.write("spin.ptx", format!("{HEADER}.entry spin() {{ again: bra again; }}"));
    folder.write("spin.toml", "ptx = 'spin.ptx'\nkernel = 'spin'\ngrid = [1]\nblock = [1]");
    for engine in ["sim", "ir"] {
        folder.says(
            &format!("run spin.toml -mcpu=gfx900 --on {engine} --max-instructions 1000"),
            1,
            "--max-instructions",
        );
    }
}

#[test]
#[cfg(not(feature = "llvm"))]
fn a_build_without_llvm_says_how_to_get_it() {
    for flag in ["--backend llvm", "--emit=llvm-ir"] {
        Folder::new().says(&format!("kernel.ptx -mcpu=gfx900 {flag}"), 2, "build with `--features llvm`");
    }
}

#[test]
#[cfg(feature = "llvm")]
fn the_llvm_back_end_takes_the_flags_of_llc() {
    let folder = Folder::new();
    folder.output("kernel.ptx -mcpu=tonga --emit=llvm-ir");
    assert!(String::from_utf8(folder.read("kernel.ll")).unwrap().contains("amdgpu_kernel void @saxpy"));
    let listing = |flags: &str| folder.text(&format!("kernel.ptx --backend llvm -S -o - -mcpu={flags}"));
    assert!(listing("gfx900 -mattr -xnack").contains("gfx900:xnack-"));
    assert!(listing("gfx1100").contains(".wavefront_size: 32"));
    assert!(listing("gfx1100 -mattr=+real-true16,+wavefrontsize64").contains(".wavefront_size: 64"));
    folder.says("kernel.ptx -mcpu=gfx900 --backend llvm -mattr=xnack", 2, "`xnack` is not a feature");
    folder.says("kernel.ptx -mcpu=gfx900 --backend native --emit=llvm-ir", 2, "needs --backend llvm");
    folder.says("kernel.ptx -mcpu=gfx942 --backend llvm -v", 0, "  saxpy");
}

#[test]
fn modules_link_and_an_error_names_its_own_file() {
    let folder = Folder::new();
    folder.write("a.ptx", format!("{HEADER}.extern .func f();\n.entry k() {{ call f; }}\n"));
    folder.write("b.ptx", format!("{HEADER}.visible .func f() {{ ret; }}\n"));
    assert_eq!(folder.run("a.ptx b.ptx -mcpu=gfx900").code, Some(0));
    assert!(folder.read("a.hsaco").starts_with(b"\x7fELF"));
    assert!(folder.run("a.ptx -mcpu=gfx900").stderr.contains("give that too"));
    folder.edit("b.ptx", "ret;", "nonsense;");
    assert!(folder.run("a.ptx b.ptx -mcpu=gfx900").stderr.contains("b.ptx:4:22"));
}

#[test]
fn barriers_that_a_wave_would_reach_one_after_the_other_are_refused() {
    let folder = Folder::new();
    let kernel = |register: &str| {
        format!(
            "{HEADER}.entry k() {{ .reg .pred p; .reg .b32 r; mov.u32 r, {register}; setp.lt.u32 p, r, 32;
             @p bra OTHER; bar.sync 0; ret; OTHER: membar.gl; bar.sync 0; ret; }}"
        )
    };
    folder.write("uniform.ptx", kernel("%ctaid.x"));
    assert_eq!(folder.run("uniform.ptx -mcpu=gfx900").code, Some(0));
    folder.write("parted.ptx", kernel("%tid.x"));
    assert!(folder.run("parted.ptx -mcpu=gfx900").stderr.contains("a barrier in both arms"));
}

#[test]
fn a_recursion_that_outgrows_the_stack_traps() {
    let launch = xtask::workspace().join("tests/kernels/recursion/launch.toml");
    let finished = Folder::new().command("run -mcpu=gfx900 --stack-size=0").arg(launch).output().unwrap();
    assert!(String::from_utf8_lossy(&finished.stderr).contains("trap"));
}

#[test]
fn a_target_id_reaches_the_code_object_and_a_mistyped_gpu_gets_a_suggestion() {
    let folder = Folder::new();
    assert_eq!(folder.run("kernel.ptx -mcpu=gfx90a:xnack-").code, Some(0));
    assert_eq!(folder.read("kernel.hsaco")[48..52], 0x63f_u32.to_le_bytes());
    assert!(folder.run("kernel.ptx -mcpu=gfx1100:xnack-").stderr.contains("only if gfx1100 has that mode"));
    assert!(folder.run("kernel.ptx -mcpu=gxf1030").stderr.contains("the nearest name is `gfx1030`"));
}
