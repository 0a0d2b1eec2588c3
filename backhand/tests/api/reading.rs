//! `Image`: every asset against its manifest, lookup, seeking, and the search for an offset.

use std::io::{BufRead, Cursor, Read, Seek, SeekFrom};
use std::path::Path;

use backhand::compression::Compressor;
use backhand::{BackhandError, FileType, Image, OpenOptions, Xattr};
use sha2::{Digest, Sha256};

use crate::support::*;

fn escaped(bytes: &[u8]) -> String {
    let escape = |&byte: &u8| match byte {
        32..127 if byte != b'\\' => char::from(byte).to_string(),
        _ => format!("\\x{byte:02x}"),
    };
    bytes.iter().map(escape).collect()
}

fn manifest_of(image: &Image) -> Vec<Vec<String>> {
    let row = |(path, it): (std::path::PathBuf, Described)| {
        let detail = match it.file_type {
            FileType::File => {
                Sha256::digest(&it.payload).iter().map(|it| format!("{it:02x}")).collect()
            }
            FileType::Symlink => escaped(&it.payload),
            _ => image
                .symlink_metadata(&path)
                .unwrap()
                .device()
                .map_or("-".into(), |it| format!("{},{}", it.major(), it.minor())),
        };
        let relative = escaped(&backhand::AsImagePath::image_path_bytes(&path)[1..]);
        vec![
            if relative.is_empty() { ".".into() } else { relative },
            ["d", "f", "l", "b", "c", "p", "s"][it.file_type as usize - 1].into(),
            format!("{:04o}", it.header.permissions),
            it.header.uid.to_string(),
            it.header.gid.to_string(),
            it.header.mtime.to_string(),
            detail,
        ]
    };
    let mut rows: Vec<_> = describe(image).into_iter().map(row).collect();
    rows.sort();
    rows
}

#[test]
fn every_asset_matches_its_manifest() {
    for path in assets() {
        let manifest = std::fs::read_to_string(format!("{}.manifest", path.display())).unwrap();
        let mut wanted: Vec<Vec<&str>> =
            manifest.lines().map(|line| line.split('\t').collect()).collect();
        wanted.sort();
        let found = manifest_of(&Image::open(&path).unwrap());
        assert_eq!(found.len(), wanted.len(), "{path:?}");
        for (found, wanted) in found.iter().zip(wanted) {
            let agrees =
                found.iter().zip(&wanted).all(|(found, wanted)| *wanted == "-" || found == wanted);
            assert!(agrees, "{path:?}: {found:?} is not {wanted:?}");
        }
    }
}

#[test]
fn lookup_finds_what_the_walk_finds() {
    for path in assets() {
        let image = Image::open(&path).unwrap();
        for entry in image.walk().map(Result::unwrap) {
            assert_eq!(&image.symlink_metadata(entry.path()).unwrap(), entry.metadata());
            let mut absent = entry.path().into_owned().into_os_string();
            absent.push("\u{1}");
            assert!(!image.exists(absent).unwrap());
        }
    }
}

#[test]
fn the_export_table_leads_to_every_inode() {
    let image = Image::open(asset("gzip.sqfs")).unwrap();
    for entry in image.walk().map(Result::unwrap) {
        assert_eq!(&image.metadata_by_ino(entry.metadata().ino()).unwrap(), entry.metadata());
    }
    assert!(matches!(image.metadata_by_ino(0), Err(BackhandError::NotFound)));
}

#[test]
fn links_resolve_inside_the_image() {
    let mut writer = writer_with(Compressor::Gzip, 4096);
    writer.push_dir_all("usr/lib", DIR).unwrap();
    writer.push_file(&b"libc"[..], "usr/lib/libc.so.6", FILE).unwrap();
    writer.set_xattr("usr/lib/libc.so.6", "user.a", "b").unwrap();
    for (target, path) in [
        ("usr/lib", "lib"),
        ("/lib/libc.so.6", "usr/absolute"),
        ("../../../../lib/libc.so.6", "usr/lib/climbing"),
        ("loop", "loop"),
        ("/etc/passwd", "dangling"),
    ] {
        writer.push_symlink(target, path, FILE).unwrap();
    }
    let image = image_of(&mut writer);
    for path in ["lib/libc.so.6", "/usr/absolute", "lib/climbing", "./lib/../lib//libc.so.6"] {
        assert_eq!(image.read(path).unwrap(), b"libc");
        assert_eq!(image.canonicalize(path).unwrap(), Path::new("/usr/lib/libc.so.6"));
    }
    assert_eq!(image.xattrs("lib/libc.so.6").unwrap(), [Xattr::new("user.a", "b")]);
    assert_eq!(image.read_link("lib").unwrap(), Path::new("usr/lib"));
    let names: Vec<_> =
        image.read_dir("lib").unwrap().map(|it| it.unwrap().path().into_owned()).collect();
    assert_eq!(names, [Path::new("/usr/lib/climbing"), Path::new("/usr/lib/libc.so.6")]);

    let failure = |path| image.read(path).unwrap_err();
    assert!(matches!(failure("loop").cause(), BackhandError::SymlinkLoop));
    assert!(matches!(failure("dangling").cause(), BackhandError::NotFound));
    assert!(matches!(failure("lib/libc.so.6/x").cause(), BackhandError::NotADirectory));
    assert_eq!(failure("usr").to_string(), "usr: not a regular file");
    assert_eq!(
        failure("a\x1b[2J").to_string(),
        "a\\x1b[2J: no such file or directory in the image"
    );
}

#[test]
fn seeking_reads_the_right_bytes() {
    // More blocks than lie between two checkpoints, a hole, and a tail.
    let content = [text(1, 5_000_000), vec![0; 4_000_000], text(2, 1_234_567)].concat();
    let mut writer = writer_with(Compressor::Lz4, 4096);
    writer.layout_mut().tail_ends = true;
    writer.push_file(&content[..], "file", FILE).unwrap();
    let mut reader = image_of(&mut writer).open_file("file").unwrap();
    for pick in noise(3, 800).chunks(4) {
        let start = u32::from_le_bytes(pick.try_into().unwrap()) as usize % content.len();
        let mut found = Vec::new();
        reader.seek(SeekFrom::Start(start as u64)).unwrap();
        reader.by_ref().take(9000).read_to_end(&mut found).unwrap();
        assert!(found == content[start..content.len().min(start + 9000)], "at {start}");
    }
    assert_eq!(reader.seek(SeekFrom::End(-3)).unwrap(), content.len() as u64 - 3);
    assert_eq!(reader.fill_buf().unwrap(), &content[content.len() - 3..]);
    reader.seek(SeekFrom::Current(100)).unwrap();
    assert_eq!(reader.read(&mut [0; 4]).unwrap(), 0);
    assert!(reader.seek(SeekFrom::End(i64::MIN)).is_err());
}

fn holding(name: &str, content: &[u8]) -> Vec<u8> {
    let mut writer = writer_with(Compressor::Gzip, 131072);
    writer.layout_mut().compress_fragments = false;
    writer.push_file(content, name, FILE).unwrap();
    bytes_of(&mut writer)
}

#[test]
fn the_search_passes_over_strays_at_any_offset() {
    let first = holding("first", b"1");
    let second = holding("second", b"2");
    // The offsets straddle the ends of the chunks that are searched.
    for gap in (3700..4100).step_by(7).chain((265_700..266_200).step_by(11)) {
        let strays = [b"hsqs", &noise(gap as u64, 40)[..], &first[..96], b"sqsh\0\0qshs"].concat();
        let file = [&strays, &vec![0xff; gap], &first, &b"q"[..], &second].concat();
        let image = Image::from_reader(Cursor::new(&file)).unwrap();
        assert_eq!(
            (image.offset(), image.exists("first").unwrap()),
            ((strays.len() + gap) as u64, true)
        );
        let more: Vec<u64> = image.following().map(|it| it.unwrap().offset()).collect();
        assert_eq!(more, [(file.len() - second.len()) as u64]);
    }
}

#[test]
fn an_image_inside_a_damaged_one_is_not_taken_for_it() {
    let mut outer = holding("inner.sqfs", &holding("inner", b"1"));
    assert_eq!(OpenOptions::new().scan(&outer).count(), 1);
    let inner =
        Image::from_reader(Image::from_bytes(&outer).unwrap().open_file("inner.sqfs").unwrap());
    assert_eq!(inner.unwrap().read("inner").unwrap(), b"1");

    let inodes = Image::from_bytes(&outer).unwrap().superblock().inode_table as usize;
    outer[inodes..inodes + 8].fill(0);
    assert!(matches!(Image::from_bytes(&outer), Err(BackhandError::Corrupt { .. })));
}

#[test]
fn other_files_are_told_apart() {
    let message = |bytes: &[u8]| Image::from_bytes(bytes).unwrap_err().to_string();
    assert!(message(b"\x1f\x8b\x08\0").contains("the gzip stream is cut short"));
    assert!(message(b"UBI#\x01").contains("UBI"));
    assert!(message(b"").contains("empty"));
    assert_eq!(message(&noise(1, 100_000)), "not a SquashFS image");
    assert!(message(&holding("a", b"1")[..150]).contains("cut short"));
}

#[test]
fn many_files_are_read_back_to_back() {
    let mut writer = writer_with(Compressor::Lz4, 1 << 14);
    let sizes = [0, 1, 1 << 14, 700_000, 0, 5000].repeat(4);
    let contents: Vec<_> = (1..).zip(sizes).map(|(seed, len)| text(seed, len)).collect();
    for (number, content) in contents.iter().enumerate() {
        writer.push_file(&content[..], number.to_string(), FILE).unwrap();
    }
    let image = Image::from_bytes(bytes_of(&mut writer)).unwrap();
    let files: Vec<_> =
        (0..contents.len()).map(|it| image.metadata(it.to_string()).unwrap()).collect();
    let mut content = Vec::new();
    for (threads, first) in [(3, 0), (1, 21), (3, 24)] {
        let mut copier = image.copier(backhand::Parallelism::threads(threads));
        copier.read_all(&files[first..], &mut content).unwrap();
        assert!(content == contents[first..].concat());
        let refused = copier.read_all([&image.metadata("/").unwrap()], &mut content);
        assert!(matches!(refused, Err(BackhandError::NotAFile)));
    }
}
