//! The `ptx2gcn` command.

fn main() -> std::process::ExitCode {
    ptx2gcn::cli::main()
}
