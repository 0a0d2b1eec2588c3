//! `backhand scan`.

use std::path::PathBuf;
use std::process::ExitCode;

use backhand::inspect::FilesystemSummary;
use clap::Args;

use super::status::conclude;
use super::{json, text};
use crate::failure::{Context, Result};
use crate::input::image::{ImageArgs, input_name, open_input};
use crate::terminal::{notice, output};

const HEADING: [&str; 6] = ["OFFSET", "SIZE", "BLOCK SIZE", "INODES", "COMPRESSOR", "DIALECT"];

#[derive(Args)]
#[command(
    mut_arg("offset", |arg| arg.help("Start the search at this offset")),
    after_help = "Status: 0 if there is a filesystem, 1 if there is none, 2 if it could not run."
)]
pub struct Scan {
    /// A firmware file or a flash dump, or - for standard input
    file: PathBuf,

    /// Print a JSON array
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    input: ImageArgs,
}

impl Scan {
    pub fn run(&self, program: &str) -> Result<ExitCode> {
        let name = input_name(&self.file);
        let mut scan = self.input.open_options().scan(open_input(&self.file)?);
        let found = scan.by_ref().map(|image| Ok(image?.summary()));
        let found: Vec<_> = found.collect::<Result<_>>().context(&name)?;
        for (offset, why) in scan.damaged() {
            notice(
                program,
                format_args!("{name}: passing over what lies at offset {offset}: {why}"),
            );
        }
        let is_empty = found.is_empty();
        let mut out = output::stdout();
        if is_empty {
            notice(program, format_args!("{name}: no filesystem found"));
        }
        let printed = if self.json {
            json::print(&mut out, &found)
        } else if is_empty {
            Ok(())
        } else {
            let mut rows = vec![HEADING.map(String::from).to_vec()];
            rows.extend(found.iter().map(row));
            text::table(&mut out, ">>>><", &rows)
        };
        conclude(printed, is_empty)
    }
}

fn row(found: &FilesystemSummary) -> Vec<String> {
    let FilesystemSummary { offset, size, block_size, inodes, compressor, dialect, .. } = found;
    [offset as &dyn ToString, size, block_size, inodes, compressor, dialect]
        .map(ToString::to_string)
        .to_vec()
}
