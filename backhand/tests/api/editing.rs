//! `Editor`: what an edit costs, and how trees of the host are merged.

use std::fs;
use std::io::Cursor;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use backhand::kind::{Codec, Kind};
use backhand::{
    BackhandError, Editor, FilesystemWriter, Firmware, Image, NodeHeader, OpenOptions, Parallelism,
    Xattr,
};

use crate::support::*;

/// Stores a block of one repeated byte as that byte and a length, and counts the blocks of file
/// content, which here are made of letters, that pass through it.
#[derive(Clone, Default)]
struct Counting {
    encoded: Arc<AtomicUsize>,
    decoded: Arc<AtomicUsize>,
}

impl Codec for Counting {
    fn decode(&self, stored: &[u8], plain: &mut [u8]) -> Result<usize, BackhandError> {
        let len = u32::from_le_bytes(stored[1..].try_into().unwrap()) as usize;
        plain[..len].fill(stored[0]);
        self.decoded.fetch_add(usize::from(stored[0].is_ascii_alphabetic()), Relaxed);
        Ok(len)
    }

    fn encode(&self, plain: &[u8]) -> Result<Vec<u8>, BackhandError> {
        self.encoded.fetch_add(usize::from(plain.iter().all(u8::is_ascii_alphabetic)), Relaxed);
        if plain.iter().any(|byte| *byte != plain[0]) {
            return Ok(plain.to_vec());
        }
        Ok([&plain[..1], &(plain.len() as u32).to_le_bytes()].concat())
    }
}

impl Counting {
    fn take(&self) -> (usize, usize) {
        (self.encoded.swap(0, Relaxed), self.decoded.swap(0, Relaxed))
    }
}

#[test]
fn only_new_content_passes_through_the_codec() {
    let codec = Counting::default();
    let kind = Kind::default().with_codec(codec.clone());
    let mut writer = FilesystemWriter::default();
    writer.set_kind(kind.clone());
    writer.set_block_size(4096);
    let host = tempfile::tempdir().unwrap();
    for (name, len) in [("a", 3 * 4096), ("b", 2 * 4096), ("c", 100)] {
        fs::write(host.path().join(name), name.repeat(len)).unwrap();
        writer.push_file(name.repeat(len).as_bytes(), name, FILE).unwrap();
    }
    let image = OpenOptions::new().kind(kind).open_source(bytes_of(&mut writer)).unwrap();
    assert_eq!(codec.take().0, 6);

    let mut editor = Editor::new(&image).unwrap();
    codec.take();
    editor.change_header("a", |header| header.uid = 7).unwrap();
    editor.set_xattr("c", Xattr::new("user.a", "1")).unwrap();
    editor.create_dir_all("d").unwrap();
    editor.rename("c", "d/c").unwrap();
    editor.hard_link("a", "e").unwrap();
    editor.remove("b").unwrap();
    bytes_of(editor.writer_mut());
    assert_eq!(codec.take(), (0, 0));
    assert_eq!(editor.writer().stats().blocks_copied, 4);

    fs::write(host.path().join("b"), "B".repeat(2 * 4096)).unwrap();
    let mut editor = Editor::new(&image).unwrap();
    editor.sync(host.path(), "/").unwrap();
    bytes_of(editor.writer_mut());
    assert_eq!(codec.take().0, 2);
}

fn sample() -> Image<'static> {
    Image::open(asset("gzip.sqfs")).unwrap()
}

fn changes(editor: &Editor) -> Vec<String> {
    editor.changes().iter().map(|it| format!("{} {}", it.kind(), it.path().display())).collect()
}

fn write(path: &Path, content: impl AsRef<[u8]>, mode: u32) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
}

#[test]
fn a_sync_finds_a_change_in_any_byte_whatever_the_time_and_the_threads() {
    let host = tempfile::tempdir().unwrap();
    let content = text(1, (3 << 20) + 50);
    let mut writer = writer_with(backhand::compression::Compressor::Lz4, 128 << 10);
    writer.layout_mut().tail_ends = true;
    let places = [0, (1 << 20) - 1, 1 << 20, 3 << 20, content.len() - 1];
    for (index, place) in places.into_iter().map(Some).chain([None]).enumerate() {
        writer.push_file(&content[..], index.to_string(), FILE).unwrap();
        let mut content = content.clone();
        place.inspect(|place| content[*place] ^= 1);
        write(&host.path().join(index.to_string()), content, 0o644);
    }
    let image = image_of(&mut writer);
    let [alone, together] = [1, 4].map(|threads| {
        let mut editor = Editor::new(&image).unwrap();
        editor.writer_mut().set_parallelism(Parallelism::threads(threads));
        editor.set_new_time(FILE.mtime);
        editor.sync(host.path(), "/").unwrap();
        assert_eq!(
            changes(&editor),
            ["/0", "/1", "/2", "/3", "/4"].map(|it| format!("replaced {it}"))
        );
        bytes_of(editor.writer_mut())
    });
    assert!(alone == together);
    assert!(verified(alone).read("4").unwrap() == fs::read(host.path().join("4")).unwrap());
}

#[test]
fn a_sync_keeps_what_an_ordinary_copy_has_lost() {
    let image = sample();
    let host = tempfile::tempdir().unwrap();
    for name in ["bin/ping", "bin/su", "data/blocks", "data/hard"] {
        write(&host.path().join(name), image.read(name).unwrap(), 0o755);
    }
    fs::remove_file(host.path().join("bin/ping")).unwrap();
    fs::hard_link(host.path().join("bin/su"), host.path().join("bin/ping")).unwrap();
    let mut editor = Editor::new(&image).unwrap();
    editor.sync(host.path().join("bin"), "/bin").unwrap();
    assert_eq!(changes(&editor), [""; 0]);
    assert_same(&describe(&image_of(editor.writer_mut())), &describe(&image));

    fs::create_dir(host.path().join("data/empty")).unwrap();
    editor.sync(host.path().join("data"), "/data").unwrap();
    let found = describe(&image_of(editor.writer_mut()));
    assert_eq!(found[Path::new("/data/hard")].first_name, Path::new("/data/blocks"));
    let wanted = "changed /data/blocks, removed /data/empty, added /data/empty, \
        removed /data/exact, changed /data/hard, removed /data/holes";
    assert_eq!(changes(&editor).join(", "), wanted);
}

#[test]
fn a_tree_is_put_through_links_to_directories_but_over_no_other_type() {
    let image = sample();
    let host = tempfile::tempdir().unwrap();
    write(&host.path().join("links/dir/er/leaf"), "new", 0o600);
    write(&host.path().join("new/one"), "linked", 0o640);
    fs::hard_link(host.path().join("new/one"), host.path().join("new/two")).unwrap();
    let mut editor = Editor::new(&image).unwrap();
    editor.set_latest_time(5);
    editor.put(host.path(), "/").unwrap();
    assert_eq!(changes(&editor), ["replaced /etc/deep/er/leaf", "added /new"]);
    let found = describe(&image_of(editor.writer_mut()));
    assert_eq!(
        found[Path::new("/etc/deep/er/leaf")].header,
        NodeHeader::new(0o644, 70000, 70001, 5)
    );
    assert_eq!(found[Path::new("/new/two")].header, NodeHeader::new(0o640, 0, 0, 5));
    assert_eq!(found[Path::new("/new/two")].first_name, Path::new("/new/one"));
    assert_eq!(found[Path::new("/")], describe(&image)[Path::new("/")]);

    let error = editor.add(host.path(), "/").unwrap_err();
    assert!(matches!(error.cause(), BackhandError::AlreadyExists), "{error}");
    symlink("elsewhere", host.path().join("tmp")).unwrap();
    let error = editor.put(host.path(), "/").unwrap_err().to_string();
    assert!(error.starts_with("/tmp: ") && error.contains("cannot replace"), "{error}");
}

#[test]
fn nothing_of_a_removed_secret_stays_in_a_file_of_fixed_size() {
    let secrets = [noise(1, 40_000), noise(2, 200)];
    let mut writer = writer_with(backhand::compression::Compressor::Gzip, 4096);
    writer.layout_mut().compress_fragments = false;
    for (name, content) in [("key", &secrets[0]), ("pin", &secrets[1]), ("stays", &noise(3, 200))] {
        writer.push_file(&content[..], name, FILE).unwrap();
    }
    let file = [b"header", &bytes_of(&mut writer)[..], b"trailer"].concat();
    let image = Image::from_bytes(&file).unwrap();
    let mut editor = Editor::new(&image).unwrap();
    editor.remove("key").unwrap();
    editor.put("/dev/null", "pin").unwrap();
    let mut output = Cursor::new(Vec::new());
    Firmware::new(&image).unwrap().write(editor.writer_mut(), &mut output).unwrap();
    let edited = output.into_inner();
    assert!(edited.len() == file.len() && edited.ends_with(b"trailer"));
    for piece in secrets.iter().flat_map(|secret| secret.chunks(4096)).map(|it| &it[..32]) {
        let holds = |file: &[u8]| file.windows(32).any(|window| window == piece);
        assert!(holds(&file) && !holds(&edited));
    }
}

#[test]
#[cfg(feature = "zstd")]
fn large_zstd_tables_grow_little_in_an_edit() {
    let mut writer = writer_with(backhand::compression::Compressor::Zstd, 1 << 20);
    writer.layout_mut().compress_data = false;
    writer.push_file(&noise(1, 6 << 20)[..], "data", FILE).unwrap();
    for number in 0..3000 {
        let target = format!("{:x?}", noise(number + 2, 20));
        writer.push_symlink(target, number.to_string(), FILE).unwrap();
    }
    let image = image_of(&mut writer);
    let edited = image_of(&mut FilesystemWriter::from_image(&image).unwrap());
    assert_same(&describe(&edited), &describe(&image));
    assert_eq!(edited.compression_options().unwrap(), image.compression_options().unwrap());
    let [old, new] = [image, edited].map(|it| it.superblock().bytes_used);
    assert!(new != old && new < old + old / 200, "{old} to {new}");
}
