//! Files as people save them, bad input, and input past the limits.

use std::fs;

use crate::{Folder, HEADER, SAXPY};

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
