//! `backhand wrap`.

use std::path::{Path, PathBuf};

use backhand::Firmware;
use clap::Args;

use super::firmware::FirmwareArgs;
use super::job::{InputArgs, Output};
use super::json_summary;
use super::summary::{Summary, SummaryArgs};
use crate::failure::{Failure, Result};
use crate::input::image::ImageArgs;
use crate::output_file;
use crate::terminal::{notice, output};

#[derive(Args)]
pub struct Wrap {
    /// The firmware file whose filesystem is to be exchanged, or - for standard input
    firmware: PathBuf,

    /// The new filesystem, made by any tool, or - for standard input
    filesystem: PathBuf,

    /// Write the result to this file, which may be FIRMWARE, or - for standard output
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,

    #[command(flatten)]
    summary: SummaryArgs,

    #[command(flatten)]
    terms: FirmwareArgs,

    #[command(flatten)]
    source: InputArgs,
}

impl Wrap {
    pub fn run(&self, program: &str) -> Result<()> {
        if self.firmware == Path::new("-") && self.filesystem == self.firmware {
            return Err(Failure::usage("only one file can come from standard input"));
        }
        let output = Output::open(&self.output, &self.firmware)?;
        self.summary.check_output()?;
        let image = self.source.open(program, output.current(&self.firmware))?;
        let filesystem = ImageArgs::default().open_only(
            program,
            &self.filesystem,
            "'backhand edit --input-kind'",
        )?;
        let firmware = self.terms.apply(Firmware::new(&image)?)?;
        let warnings = [firmware.caveats_of_wrapping(&filesystem), firmware.warnings()?].concat();
        let sizes = output_file::write(output.destination, |file| {
            firmware.wrap_to_file(&filesystem, file).map_err(|error| self.terms.explain(error, ""))
        })?;
        let warnings = [warnings, firmware.notes()].concat();
        for warning in &warnings {
            notice(program, format_args!("warning: {warning}"));
        }
        let summary = Summary { image: &image, original: &firmware, written: &firmware, sizes };
        if self.summary.json {
            json_summary::print(&summary, None, &warnings, Some(&self.output))?;
        } else if !self.summary.quiet {
            output::print_aside(summary.of_file(Some(&self.output)));
        }
        Ok(())
    }
}
