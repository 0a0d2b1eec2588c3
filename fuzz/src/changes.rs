//! Patches, change sets, and the merge of text files.

use std::collections::HashSet;
use std::fs;
use std::io::Cursor;
use std::path::Path;

use backhand::compression::Compressor;
use backhand::edit::{ChangeSet, Operation};
use backhand::inspect::DiffOptions;
use backhand::text::TextFile;
use backhand::{BackhandError, Editor, Image};

use crate::one_thread;

const SEPARATOR: &[u8] = b"~~~~\n";

/// The first byte picks the job.
pub fn run(input: &[u8]) {
    let Some((choice, text)) = input.split_first() else { return };
    let directory = tempfile::tempdir().unwrap();
    let (first, rest) = split(text);
    match choice % 3 {
        0 => patch(text, directory.path()),
        1 => change_set(first, rest, directory.path()),
        _ => merge(first, split(rest), directory.path()),
    }
}

fn split(text: &[u8]) -> (&[u8], &[u8]) {
    let at = memchr::memmem::find(text, SEPARATOR);
    at.map_or((text, &[]), |at| (&text[..at], &text[at + SEPARATOR.len()..]))
}

fn editor_with(content: &[u8]) -> Editor<'static> {
    let mut editor = Editor::empty();
    editor.set_compressor(Compressor::Lz4).unwrap();
    editor.writer_mut().set_parallelism(one_thread());
    editor.write_file("f", content).unwrap();
    editor.write_file("d/e", "").unwrap();
    editor.hard_link("f", "h").unwrap();
    editor.symlink("f", "l").unwrap();
    editor
}

fn written(mut editor: Editor<'_>) -> Result<Image<'static>, BackhandError> {
    let mut bytes = Cursor::new(Vec::new());
    editor.writer_mut().write(&mut bytes)?;
    Ok(Image::from_bytes(bytes.into_inner()).unwrap())
}

fn patch(text: &[u8], directory: &Path) {
    let file = directory.join("p");
    fs::write(&file, text).unwrap();
    let mut editor = editor_with(b"a\nb\nc\nd\ne\nf\ng\nh\n");
    if editor.apply(&Operation::Patch { file }).is_ok() {
        written(editor).unwrap();
    }
}

fn change_set(script: &[u8], patch: &[u8], directory: &Path) {
    let parse = |text: &[u8]| ChangeSet::parse(&TextFile::new("script", text)?, directory);
    let Ok(changes) = parse(script) else { return };
    let printed = changes.to_string();
    assert_eq!(parse(printed.as_bytes()).unwrap().to_string(), printed);
    // A time in words would be handed to `date`.
    if printed.contains("touch ") || printed.contains("created ") {
        return;
    }
    fs::write(directory.join("p"), patch).unwrap();
    let mut editor = editor_with(b"a\nb\nc\nd\n");
    if editor.apply_changes(&changes).is_ok() {
        // It may have asked for settings that contradict each other.
        drop(written(editor));
    }
}

fn merge(base: &[u8], (ours, theirs): (&[u8], &[u8]), directory: &Path) {
    let [old, new] = [base, ours].map(|content| written(editor_with(content)).unwrap());
    let options = DiffOptions::new().parallelism(one_thread());
    let changes = ChangeSet::save(&old, &new, directory, &options).unwrap();
    let applied_to = |content| {
        let mut editor = editor_with(content);
        editor.apply_changes(&changes)?;
        written(editor)?.read("f")
    };
    assert_eq!(applied_to(base).unwrap(), ours);
    match applied_to(theirs) {
        Ok(merged) => {
            let lines = |text| <[u8]>::split_inclusive(text, |byte| *byte == b'\n');
            let known: HashSet<_> = lines(ours).chain(lines(theirs)).collect();
            assert!(lines(&merged).all(|line| known.contains(line)));
        }
        Err(error) => assert!(matches!(error, BackhandError::Conflicts(_)), "{error}"),
    }
}
