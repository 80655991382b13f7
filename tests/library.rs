//! The library's public API.

use ptx2gcn::{Error, Options, Target, compile};

fn options() -> Options {
    Options::new(Target::all().find(|target| target.name() == "gfx900").expect("gfx900 is supported"))
}

#[test]
fn a_kernel_reports_its_interface_and_its_resources() {
    let compiled = compile(include_bytes!("../examples/nchw_to_nhwc/kernel.ptx"), &options()).unwrap();
    let [kernel] = &compiled.kernels[..] else { panic!("one kernel") };
    let layout: Vec<_> =
        kernel.parameters.iter().map(|parameter| (parameter.offset, parameter.size)).collect();
    assert_eq!(layout, [(0, 8), (8, 8), (16, 4), (20, 4)]);
    assert_eq!((kernel.name.as_str(), kernel.max_threads, kernel.lds), ("nchw_to_nhwc", 128, 16 * 17 * 4));
    assert!(compiled.assembly.is_none() && compiled.warnings.is_empty());
}

#[test]
fn errors_are_data_and_display_with_their_source_line() {
    let ptx = b".version 8.0\n.target sm_80\n.address_size 64\n.entry k() {\n  one;\n  two;\n}";
    let Err(Error::Input(diagnostics)) = compile(ptx, &options().source_name("a.ptx")) else {
        panic!("refused")
    };
    assert_eq!(Vec::from_iter(diagnostics.iter().map(|found| found.position)), [Some((5, 3)), Some((6, 3))]);
    let shown = diagnostics[1].to_string();
    assert!(shown.contains("a.ptx:6:3") && shown.contains("  two;"), "{shown}");
}

#[test]
fn an_option_out_of_range_is_refused() {
    let ptx = include_bytes!("../examples/saxpy/kernel.ptx");
    for max_threads in [0, 1025] {
        assert!(matches!(compile(ptx, &options().max_threads(max_threads)), Err(Error::Options(_))));
    }
}

#[test]
fn calls_from_many_threads_agree() {
    let object = || compile(include_bytes!("../examples/saxpy/kernel.ptx"), &options()).unwrap().code_object;
    let threads = [(); 4].map(|()| std::thread::spawn(object));
    assert!(threads.into_iter().all(|thread| thread.join().unwrap() == object()));
}
