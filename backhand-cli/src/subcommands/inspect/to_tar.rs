//! `backhand to-tar`.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use backhand::inspect::TarOptions;
use clap::Args;

use super::create_output;
use crate::common::escape::escape_os;
use crate::common::image::{ImageArgs, input_name};
use crate::common::output::RawStdout;
use crate::common::threads::Threads;
use crate::common::{Context, Failure, Result, notice};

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
        let is_piped = self.file == Path::new("-");
        if is_piped && std::io::stdout().is_terminal() {
            return Err(Failure::usage("standard output is a terminal: name a file or use a pipe"));
        }
        let (image, name) = (self.input.open(program, &self.image)?, input_name(&self.image));
        let options = TarOptions::new().sparse(!self.no_sparse);
        let options = options.parallelism(self.threads.parallelism());
        let report = if is_piped {
            image.write_tar(RawStdout, &options).context(name)?
        } else {
            let mut file = create_output(&self.file, &self.image)?;
            let report = image.write_tar(&mut file, &options).context(name)?;
            file.commit()?;
            report
        };
        for socket in report.sockets.iter().map(escape_os) {
            notice(
                program,
                format_args!("warning: {socket}: left out, as tar cannot hold a socket"),
            );
        }
        Ok(ExitCode::SUCCESS)
    }
}
