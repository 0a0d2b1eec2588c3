//! `backhand scan`.

use std::path::PathBuf;
use std::process::ExitCode;

use backhand::inspect::{FilesystemSummary, Whereabouts};
use backhand::text::escape;
use backhand::{Container, Image};
use clap::Args;
use serde::Serialize;

use super::status::conclude;
use super::{json, layers, text};
use crate::failure::{Context, Result};
use crate::input::image::{ImageArgs, input_name, open_input};
use crate::terminal::{notice, output};

const HEADING: [&str; 8] =
    ["OFFSET", "SIZE", "BLOCK SIZE", "INODES", "COMPRESSOR", "DIALECT", "SELECT", "LAYERS"];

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
        let found = scan.by_ref().map(|image| Found::of(&image?));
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
            // Plain images and dumps have nothing to say in the last two columns.
            let is_known = |it: &Found| {
                it.whereabouts.layers.iter().any(|it| it.layer.id != Container::Unknown.id())
            };
            let columns = HEADING.len() - if found.iter().any(is_known) { 0 } else { 2 };
            let rows = [HEADING.map(String::from)].into_iter().chain(found.iter().map(Found::row));
            let rows: Vec<_> = rows.map(|row| row[..columns].to_vec()).collect();
            text::table(&mut out, &">>>><<<"[..columns - 1], &rows)
        };
        conclude(printed, is_empty)
    }
}

#[derive(Serialize)]
struct Found {
    #[serde(flatten)]
    summary: FilesystemSummary,
    #[serde(flatten)]
    whereabouts: Whereabouts,
}

impl Found {
    fn of(image: &Image<'_>) -> Result<Self> {
        Ok(Self { summary: image.summary(), whereabouts: image.whereabouts()? })
    }

    fn row(&self) -> [String; HEADING.len()] {
        let FilesystemSummary { offset, size, block_size, inodes, compressor, dialect, .. } =
            &self.summary;
        let offset = if self.whereabouts.decoded { "-".into() } else { offset.to_string() };
        let selector = escape(self.whereabouts.selector.as_bytes());
        let layers = self
            .whereabouts
            .layers
            .iter()
            .map(|it| format!("{} ({})", it.layer.id, layers::details(it)));
        let layers = layers.collect::<Vec<_>>().join(" > ");
        [
            &offset as &dyn ToString,
            size,
            block_size,
            inodes,
            compressor,
            dialect,
            &selector,
            &layers,
        ]
        .map(ToString::to_string)
    }
}
