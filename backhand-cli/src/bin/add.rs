fn main() -> std::process::ExitCode {
    backhand_cli::edit::add::run(std::env::args_os().skip(1).collect())
}
