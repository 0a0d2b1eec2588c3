//! `backhand scan`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use serde_json::Value;

use super::{conclude, json, text};
use crate::failure::{Context, Result};
use crate::input::image::{ImageArgs, input_name, open_input};
use crate::terminal::{notice, output};

/// The keys of the JSON objects, in the order of the columns.
const COLUMNS: [&str; 6] = ["offset", "size", "block_size", "inodes", "compressor", "dialect"];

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
        let found = scan.by_ref().map(|image| Ok(json::filesystem(&image?)));
        let found: Vec<Value> = found.collect::<Result<_>>().context(&name)?;
        for (offset, why) in scan.damaged() {
            notice(
                program,
                format_args!("{name}: passing over what lies at offset {offset}: {why}"),
            );
        }
        let (is_empty, mut out) = (found.is_empty(), output::stdout());
        if is_empty {
            notice(program, format_args!("{name}: no filesystem found"));
        }
        let printed = if self.json {
            json::print(&mut out, &found.into())
        } else if is_empty {
            Ok(())
        } else {
            let cell = |value: &Value| value.as_str().map_or(value.to_string(), str::to_owned);
            let heading = COLUMNS.map(|key| key.replace('_', " ").to_uppercase()).to_vec();
            let rows = found.iter().map(|it| COLUMNS.map(|key| cell(&it[key])).to_vec());
            text::table(&mut out, ">>>><", &[heading].into_iter().chain(rows).collect::<Vec<_>>())
        };
        conclude(printed, is_empty)
    }
}
