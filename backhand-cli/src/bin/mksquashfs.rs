fn main() -> std::process::ExitCode {
    backhand_cli::mksquashfs::run(std::env::args_os().skip(1).collect())
}
