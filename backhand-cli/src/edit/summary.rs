//! What an edit prints when it is done.

use std::path::Path;

use backhand::inspect::Size;
use backhand::text::{escape, escape_path};
use backhand::{Change, ChangeKind, Container, Editor, Firmware, FirmwareSizes, Image};
use clap::Args;

use crate::failure::{Failure, Result};
use crate::terminal::output;

const CHANGES_SHOWN: usize = 20;

#[derive(Args)]
pub struct SummaryArgs {
    /// Print no summary
    #[arg(short, long)]
    pub quiet: bool,

    /// Print the summary as JSON, with every change and warning
    #[arg(long, conflicts_with = "quiet")]
    pub json: bool,
}

impl SummaryArgs {
    /// Call it once the output is open.
    pub fn check_output(&self) -> Result<()> {
        if self.json && output::is_commentary_moved() {
            return Err(Failure::usage(
                "--json needs standard output for itself: write the image to a file",
            ));
        }
        Ok(())
    }
}

pub struct Summary<'s> {
    pub image: &'s Image<'s>,
    pub original: &'s Firmware<'s>,
    pub written: &'s Firmware<'s>,

    pub sizes: FirmwareSizes,
}

impl Summary<'_> {
    /// Without an `output`, this was a dry run.
    pub fn of_edit(&self, editor: &Editor<'_>, lists_all: bool, output: Option<&Path>) -> String {
        let through_links = editor.changes_through_links();
        let changes: Vec<&Change> = editor.changes().iter().chain(&through_links).collect();
        let stats = editor.writer().stats();
        let shown = if lists_all { changes.len() } else { changes.len().min(CHANGES_SHOWN) };
        let mut lines: Vec<_> =
            changes[..shown].iter().map(|change| escape(change.to_string().as_bytes())).collect();
        if shown < changes.len() {
            lines.push(format!("and {} more, which --verbose lists", changes.len() - shown));
        }
        lines.extend((shown > 0).then(String::new));
        let mut blocks =
            format!("{} copied, {} encoded", stats.blocks_copied, stats.blocks_encoded);
        if stats.blocks_shrunk > 0 {
            blocks += &format!("; {} of them compressed harder to fit", stats.blocks_shrunk);
        }
        let rows = [("entries", counts(&changes)), ("blocks", blocks)];
        lines.extend(rows.map(|(label, value)| format!("{label:12}{value}")));
        lines.join("\n") + "\n" + &self.of_file(output)
    }

    pub fn of_file(&self, output: Option<&Path>) -> String {
        let rows = [
            ("container", self.container()),
            ("filesystem", growth(self.image.superblock().bytes_used, self.sizes.filesystem)),
            ("file", growth(self.original.size(), self.sizes.file)),
            ("room left", self.room()),
            ("written to", output.map_or("nothing: this is a dry run".into(), escape_path)),
        ];
        rows.map(|(label, value)| format!("{label:12}{value}\n")).concat()
    }

    fn room(&self) -> String {
        let is_firmware = self.written.container() != Container::Bare;
        match self.sizes.room {
            Some(room) => format!("{room} bytes ({})", Size(room)),
            None if is_firmware && self.sizes.file > self.original.size() => {
                "no limit: the file can grow, and has; check that the flash holds it (--room)"
                    .into()
            }
            None => "no limit: the file can grow".into(),
        }
    }

    fn container(&self) -> String {
        let layers: Vec<_> = self.original.layers().iter().map(|layer| layer.name).collect();
        let container = self.original.container();
        let name = if layers.is_empty() { container.to_string() } else { layers.join(" > ") };
        match self.written.container() {
            Container::Bare if container == Container::Bare => name,
            Container::Bare => format!("{name}, left out"),
            _ if self.image.is_decoded() => name,
            _ => format!("{name}, with the filesystem at offset {}", self.image.offset()),
        }
    }
}

/// How many entries the changes of one kind concern.
pub fn count(changes: &[&Change], kind: ChangeKind) -> u64 {
    changes.iter().filter(|change| change.kind() == kind).map(|change| change.entries()).sum()
}

fn counts(changes: &[&Change]) -> String {
    let count = |kind: &ChangeKind| {
        let count = count(changes, *kind);
        (count > 0).then(|| format!("{count} {kind}"))
    };
    let counts: Vec<_> = ChangeKind::ALL.iter().filter_map(count).collect();
    if counts.is_empty() { "all as they were".into() } else { counts.join(", ") }
}

fn growth(old: u64, new: u64) -> String {
    format!("{old} -> {new} bytes ({:+})", i128::from(new) - i128::from(old))
}
