//! What an edit prints when it is done.

use std::path::Path;

use backhand::inspect::Size;
use backhand::text::{escape, escape_path};
use backhand::{Change, ChangeKind, Container, Editor, Firmware, FirmwareSizes, Image};

const CHANGES_SHOWN: usize = 20;

pub struct Summary<'s> {
    pub image: &'s Image<'s>,
    pub original: &'s Firmware<'s>,
    pub written: &'s Firmware<'s>,
    pub editor: &'s Editor<'s>,
    pub sizes: FirmwareSizes,
}

impl Summary<'_> {
    /// Without an `output`, this was a dry run.
    pub fn text(&self, lists_all: bool, output: Option<&Path>) -> String {
        let through_links = self.editor.changes_through_links();
        let changes: Vec<&Change> = self.editor.changes().iter().chain(&through_links).collect();
        let stats = self.editor.writer().stats();
        let shown = if lists_all { changes.len() } else { changes.len().min(CHANGES_SHOWN) };
        let mut lines: Vec<_> =
            changes[..shown].iter().map(|change| escape(change.to_string().as_bytes())).collect();
        if shown < changes.len() {
            lines.push(format!("and {} more, which --verbose lists", changes.len() - shown));
        }
        lines.extend((shown > 0).then(String::new));
        let room = |room| format!("{room} bytes ({})", Size(room));
        let rows = [
            ("entries", counts(&changes)),
            ("blocks", format!("{} copied, {} encoded", stats.blocks_copied, stats.blocks_encoded)),
            ("container", self.container()),
            ("filesystem", growth(self.image.superblock().bytes_used, self.sizes.filesystem)),
            ("file", growth(self.original.size(), self.sizes.file)),
            ("room left", self.sizes.room.map_or("no limit: the file can grow".into(), room)),
            ("written to", output.map_or("nothing: this is a dry run".into(), escape_path)),
        ];
        lines.extend(rows.map(|(label, value)| format!("{label:12}{value}")));
        lines.join("\n") + "\n"
    }

    fn container(&self) -> String {
        let container = self.original.container();
        let offset = self.image.offset();
        match self.written.container() {
            Container::Bare if container == Container::Bare => container.to_string(),
            Container::Bare => format!("{container}, left out"),
            _ => format!("{container}, with the filesystem at offset {offset}"),
        }
    }
}

fn counts(changes: &[&Change]) -> String {
    let count = |kind: &ChangeKind| {
        let of_kind = changes.iter().filter(|change| change.kind() == *kind);
        let count: u64 = of_kind.map(|change| change.entries()).sum();
        (count > 0).then(|| format!("{count} {kind}"))
    };
    let counts: Vec<_> = ChangeKind::ALL.iter().filter_map(count).collect();
    if counts.is_empty() { "all as they were".into() } else { counts.join(", ") }
}

fn growth(old: u64, new: u64) -> String {
    format!("{old} -> {new} bytes ({:+})", i128::from(new) - i128::from(old))
}
