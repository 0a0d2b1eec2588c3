//! The summary of an edit, for programs.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;

use backhand::{Change, ChangeKind, Conflict, Container, Editor};
use serde::Serialize;

use super::summary::{Summary, count};
use crate::terminal::output;

#[derive(Serialize)]
struct SummaryRecord<'a> {
    #[serde(flatten)]
    edit: Option<EditRecord<'a>>,
    container: Container,
    layers: Vec<WrittenLayer>,
    facts: BTreeMap<&'static str, String>,
    size: OldAndNew,
    file_size: OldAndNew,
    room: Option<u64>,
    warnings: Vec<&'a str>,
    dry_run: bool,
    output: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    output_hex: Option<String>,
}

#[derive(Serialize)]
struct EditRecord<'a> {
    changes: &'a [&'a Change],
    counts: BTreeMap<String, u64>,
    blocks: BlockCounts,
}

#[derive(Serialize)]
struct BlockCounts {
    copied: u64,
    encoded: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    shrunk: Option<u64>,
}

/// Only what an edit leaves as it was, since sizes and checks were measured on the input.
#[derive(Serialize)]
struct WrittenLayer {
    id: &'static str,
    name: &'static str,
    part: Option<String>,
}

#[derive(Serialize)]
struct OldAndNew {
    old: u64,
    new: u64,
}

/// `warnings` follow those of the `editor`. Without a `path`, this was a dry run.
pub fn print(
    summary: &Summary<'_>,
    editor: Option<&Editor<'_>>,
    warnings: &[String],
    path: Option<&Path>,
) -> io::Result<()> {
    let Summary { image, original, written, sizes } = summary;
    let through_links = editor.map(Editor::changes_through_links).unwrap_or_default();
    let changes: Vec<_> =
        editor.into_iter().flat_map(Editor::changes).chain(&through_links).collect();
    let edit = editor.map(|editor| editor.writer().stats()).map(|stats| EditRecord {
        changes: &changes,
        counts: ChangeKind::ALL.iter().map(|it| (it.to_string(), count(&changes, *it))).collect(),
        blocks: BlockCounts {
            copied: stats.blocks_copied,
            encoded: stats.blocks_encoded,
            shrunk: Some(stats.blocks_shrunk).filter(|count| *count > 0),
        },
    });
    let layers = written.layers().into_iter();
    let of_editor = editor.into_iter().flat_map(Editor::warnings);
    let record = SummaryRecord {
        edit,
        container: written.container(),
        layers: layers
            .map(|it| WrittenLayer { id: it.id, name: it.name, part: it.payload_name })
            .collect(),
        facts: written.new_facts().into_iter().collect(),
        size: OldAndNew { old: image.superblock().bytes_used, new: sizes.filesystem },
        file_size: OldAndNew { old: original.size(), new: sizes.file },
        room: sizes.room,
        warnings: of_editor.chain(warnings.iter().map(String::as_str)).collect(),
        dry_run: path.is_none(),
        output: path.map(Path::to_string_lossy),
        output_hex: (path.filter(|it| it.to_str().is_none()))
            .map(|it| hex::encode(it.as_os_str().as_encoded_bytes())),
    };
    // It is written as it is made, since there may be a million changes.
    let mut out = output::stdout();
    serde_json::to_writer_pretty(&mut out, &record)?;
    writeln!(out)?;
    out.flush()
}

/// What takes the place of the summary if a patch or a change set does not fit.
pub fn print_conflicts(conflicts: &[Conflict]) -> io::Result<()> {
    let mut out = output::stdout();
    serde_json::to_writer_pretty(&mut out, &BTreeMap::from([("conflicts", conflicts)]))?;
    writeln!(out)?;
    out.flush()
}
