fn main() -> std::process::ExitCode {
    backhand_cli::mksquashfs::run_sqfstar(std::env::args_os().skip(1).collect())
}
