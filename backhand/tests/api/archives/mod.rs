//! Tar archives and OCI layers in an edit.

mod layers;
pub mod notation;
mod put_tar;

use backhand::{Editor, FileType, FilesystemWriter, ImportOptions};

use crate::support::{describe, image_of};
use notation::tar;

/// An editor of an image that has these members. What it makes itself has the time 1, as they do.
fn editor_of(members: &str) -> Editor<'static> {
    let mut writer = FilesystemWriter::default();
    writer.set_time(1);
    let options =
        ImportOptions::new().implied_directories(backhand::NodeHeader::new(0o755, 0, 0, 1));
    writer.import_tar(&tar(&format!("./, {members}"))[..], "/", &options).unwrap();
    Editor::new(&image_of(&mut writer)).unwrap()
}

/// The written image in the notation of [`tar`], without defaults.
fn members_of(editor: &mut Editor<'_>) -> String {
    let mut members = Vec::new();
    for (path, entry) in describe(&image_of(editor.writer_mut())) {
        let name = &path.to_str().unwrap()[1..];
        if entry.first_name != path {
            members.push(format!("{name}=>{}", &entry.first_name.to_str().unwrap()[1..]));
            continue;
        }
        let payload = String::from_utf8_lossy(&entry.payload);
        let (mut text, usual_mode) = match entry.file_type {
            FileType::Dir => (format!("{name}/"), 0o755),
            FileType::Symlink => (format!("{name}->{payload}"), entry.header.permissions),
            FileType::CharDevice => (format!("{name}#{}", entry.payload[1]), 0o644),
            FileType::Fifo => (format!("{name}|"), 0o644),
            _ => (format!("{name}={payload}"), 0o644),
        };
        let header = entry.header;
        assert_eq!(header.uid, header.gid);
        text.extend(
            (header.permissions != usual_mode).then(|| format!(" m{:o}", header.permissions)),
        );
        text.extend((header.uid != 0).then(|| format!(" u{}", header.uid)));
        text.extend((header.mtime != 1).then(|| format!(" t{}", header.mtime)));
        let xattrs = entry.xattrs.iter();
        text.extend(
            xattrs.map(|it| format!(" x{}={}", it.name.escape_ascii(), it.value.escape_ascii())),
        );
        members.extend((text != "/").then_some(text));
    }
    members.join(", ")
}

fn changes_of(editor: &Editor<'_>) -> Vec<String> {
    let all = editor.changes().iter().cloned().chain(editor.changes_through_links());
    all.map(|change| change.to_string().split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

/// One stored block of deflate.
fn gzipped(plain: &[u8]) -> Vec<u8> {
    let len = u16::try_from(plain.len()).unwrap();
    let start =
        [&b"\x1f\x8b\x08\0\0\0\0\0\0\x03\x01"[..], &len.to_le_bytes(), &(!len).to_le_bytes()];
    let end = [crc32fast::hash(plain), len.into()].map(u32::to_le_bytes);
    [&start.concat(), plain, &end.concat()].concat()
}
