//! The `backhand` command: one module for each subcommand.

mod inspect;
mod manual;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{Args, CommandFactory, Parser, Subcommand};

use crate::arguments;

/// Read, write, edit and inspect SquashFS images, also inside firmware files
#[derive(Parser)]
#[command(name = "backhand", version, max_term_width = 100)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Edit(Box<crate::edit::Command>),
    #[command(flatten)]
    Inspect(Box<inspect::Command>),
    /// Show an image in a directory, read-only, through FUSE
    #[cfg(all(target_os = "linux", target_has_atomic = "64", feature = "mount"))]
    Mount(Box<crate::mount::MountCommand>),
    /// Extract or list an image, with the options of squashfs-tools
    Unsquashfs(PassThrough),
    /// Print files from an image, with the options of squashfs-tools
    Sqfscat(PassThrough),
    /// Create an image or append to one, with the options of squashfs-tools
    Mksquashfs(PassThrough),
    /// Create an image from a tar archive, with the options of squashfs-tools
    Sqfstar(PassThrough),
    #[command(flatten)]
    Manual(manual::Command),
}

/// The words of a command that parses them itself.
#[derive(Args)]
#[command(disable_help_flag = true)]
struct PassThrough {
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    args: Vec<OsString>,
}

pub fn run(mut args: Vec<OsString>) -> ExitCode {
    // Clap does not know the options of a command that parses its own words.
    if let [help, name] = &args[..]
        && help == "help"
        && Cli::command()
            .find_subcommand(name)
            .is_some_and(|it| it.get_arguments().any(clap::Arg::is_trailing_var_arg_set))
    {
        args = vec![name.clone(), "-help".into()];
    }
    let cli: Cli = arguments::parse("backhand", args);
    match cli.command {
        Command::Edit(command) => command.run(),
        Command::Inspect(command) => command.run(),
        #[cfg(all(target_os = "linux", target_has_atomic = "64", feature = "mount"))]
        Command::Mount(command) => command.run(),
        Command::Unsquashfs(words) => crate::unsquashfs::run(words.args),
        Command::Sqfscat(words) => crate::sqfscat::run(words.args),
        Command::Mksquashfs(words) => crate::mksquashfs::run(words.args),
        Command::Sqfstar(words) => crate::mksquashfs::run_sqfstar(words.args),
        Command::Manual(command) => command.run(Cli::command),
    }
}
