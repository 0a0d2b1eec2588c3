//! `backhand to-tar`.

use std::path::PathBuf;
use std::process::ExitCode;

use backhand::inspect::TarOptions;
use backhand::text::escape_path;
use clap::Args;

use crate::failure::{Context, Result};
use crate::input::image::{ImageArgs, input_name};
use crate::output_file;
use crate::terminal::notice;
use crate::values::Threads;

/// The name of the first member: the root, or the extended header before it.
const ARCHIVE_STARTS: &[&[u8]] = &[b"./\0", b"./PaxHeader\0"];

#[derive(Args)]
pub struct ToTar {
    /// The image or firmware file, or - for standard input
    image: PathBuf,

    /// The archive to write, or - for standard output
    #[arg(default_value = "-")]
    file: PathBuf,

    /// Write holes as zeros, for readers that lack GNU's sparse format
    #[arg(long)]
    no_sparse: bool,

    #[command(flatten)]
    threads: Threads,

    #[command(flatten)]
    input: ImageArgs,
}

impl ToTar {
    pub fn run(&self, program: &str) -> Result<ExitCode> {
        let destination = output_file::open_binary(&self.file)?;
        output_file::spare_images(&destination, &self.image, ARCHIVE_STARTS)?;
        let image = self.input.open(program, &self.image)?;
        let name = input_name(&self.image);
        let options = TarOptions::new().sparse(!self.no_sparse);
        let options = options.parallelism(self.threads.parallelism());
        let report =
            output_file::write(destination, |file| image.write_tar(file, &options).context(name))?;
        for socket in report.sockets.iter().map(escape_path) {
            notice(
                program,
                format_args!("warning: {socket}: left out, as tar cannot hold a socket"),
            );
        }
        if let count @ 1.. = report.unknown_xattrs {
            notice(
                program,
                format_args!("warning: xattrs of unknown namespaces are left out: {count}"),
            );
        }
        Ok(ExitCode::SUCCESS)
    }
}
