//! Operations as data, and scripts.

use std::ffi::OsString;
use std::io::Cursor;
use std::os::unix::ffi::OsStringExt;

use backhand::compression::Compressor;
use backhand::edit::{Operation, OperationSyntax, OwnerChange, Script, Substitution};
use backhand::select::Glob;
use backhand::text::Time;
use backhand::{
    BackhandError, Device, Editor, FilesystemWriter, Image, NodeHeader, SpecialFile, Xattr,
};
use proptest::prelude::*;
use proptest::sample::select;

/// Any bytes, with many of those that mean something in a script.
fn bytes(min_len: usize) -> impl Strategy<Value = Vec<u8>> {
    let tricky = ["\\", "\"", "'", "#", " ", "\n", "\r", "x41", "0x", "0t", "\u{201c}", "é"];
    let piece = prop_oneof![
        any::<u8>().prop_map(|it| vec![it]),
        select(tricky.to_vec()).prop_map(Vec::from)
    ];
    proptest::collection::vec(piece, min_len..6).prop_map(|pieces| pieces.concat())
}

/// Each kind of operation, made of the same values.
fn operations(a: &[u8], b: &[u8], value: &[u8], number: u32) -> Vec<Operation> {
    let source = || OsString::from_vec(a.to_vec()).into();
    let first = || a.to_vec().into();
    let path = || b.to_vec().into();
    let glob = || Glob::new(b).unwrap();
    let device = Device::new(number % 4096, number >> 12).unwrap();
    let name = b"user.x".iter().chain(a).copied().filter(|byte| !b"=\0".contains(byte));
    let mut all = vec![
        Operation::Put { source: source(), destination: path() },
        Operation::Sync { source: source(), destination: path() },
        Operation::Remove { glob: glob() },
        Operation::Move { from: first(), to: path() },
        Operation::MakeDirectory { path: path() },
        Operation::Symlink { target: first(), path: path() },
        Operation::Link { existing: first(), path: path() },
        Operation::Chmod { mode: (number as u16).into(), glob: glob() },
        Operation::Chmod { mode: "-x,go=u".parse().unwrap(), glob: glob() },
        Operation::Exclude { glob: Glob::filter(b).unwrap() },
        Operation::Write { path: path(), text: value.to_vec() },
        Operation::Append { path: path(), line: a.to_vec() },
        Operation::Substitute {
            glob: glob(),
            substitution: Substitution::new(r#"(\d) '"#, "${1} \\").unwrap(),
        },
        Operation::Patch { file: source() },
        Operation::PutTar { archive: source(), destination: path() },
        Operation::Layer { archive: source() },
        Operation::Changes { directory: source() },
        Operation::Expect { path: path(), sha256: [number as u8; 32] },
        Operation::Created(Time::Seconds(number)),
        Operation::Optional(Operation::Remove { glob: glob() }.into()),
        Operation::Compressor("xz:bcj=x86,arm,extreme".parse().unwrap()),
        Operation::RemoveXattr { name: a.to_vec(), glob: glob() },
        Operation::BlockSize(4096 << (number % 9)),
    ];
    all.extend(Compressor::ALL.map(|it| Operation::Compressor(it.into())));
    let nodes = [
        SpecialFile::CharacterDevice(device),
        SpecialFile::BlockDevice(device),
        SpecialFile::NamedPipe,
        SpecialFile::Socket,
    ];
    all.extend(nodes.map(|node| Operation::MakeNode { path: path(), node }));
    let owners = [(Some(number), None), (None, Some(number)), (Some(0), Some(number))];
    let owners = owners.map(|(uid, gid)| OwnerChange::from_ids(uid, gid));
    let names = ["a b:c", "a:", ":a"].map(|text| text.parse().unwrap());
    all.extend(
        owners.into_iter().chain(names).map(|owner| Operation::Chown { owner, glob: glob() }),
    );
    let times = [None, Some(Time::Seconds(number)), Some(Time::Now), "2 days ago".parse().ok()];
    all.extend(times.map(|time| Operation::Touch { time, glob: glob() }));
    let names = [name.collect(), b"security.capability".to_vec()];
    all.extend(
        names.map(|name| Operation::SetXattr { xattr: Xattr::new(name, value), glob: glob() }),
    );
    all
}

proptest! {
    #[test]
    fn a_printed_script_parses_back(a in bytes(1), b in bytes(1), value in bytes(0), number in 0..u32::MAX) {
        let operations = operations(&a, &b, &value, number);
        let mut script = Script::default();
        operations.iter().for_each(|operation| script.push(operation.clone(), ""));
        let parsed: Script = script.to_string().parse().unwrap();
        let parsed: Vec<_> = parsed.steps().iter().map(|step| step.operation.clone()).collect();
        prop_assert_eq!(parsed, operations);
    }
}

#[test]
fn the_round_trip_covers_every_operation() {
    let lines: Vec<_> = operations(b"a", b"b", b"", 1).iter().map(Operation::to_string).collect();
    for syntax in OperationSyntax::ALL {
        assert!(lines.iter().any(|line| line.split(' ').next() == Some(syntax.name)), "{syntax:?}");
    }
}

fn image() -> Image<'static> {
    let header = NodeHeader::new(0o755, 0, 0, 0);
    let mut writer = FilesystemWriter::default();
    writer.push_dir_all("usr/lib/lua", header).unwrap();
    for path in ["a.so", "usr/lib/b.so", "usr/lib/lua/c.so", "usr/lib/.d.so", "usr/["] {
        writer.push_file(&b""[..], path, header).unwrap();
    }
    writer.push_symlink("usr/lib", "lib", header).unwrap();
    let mut bytes = Cursor::new(Vec::new());
    writer.write(&mut bytes).unwrap();
    Image::from_reader(bytes).unwrap()
}

#[test]
fn globs_of_operations_start_at_the_root() {
    for (glob, changed) in [
        ("*.so", "/a.so"),
        ("**/*.so", "/a.so /usr/lib/b.so /usr/lib/lua/c.so"),
        ("lib/*", "/usr/lib/b.so /usr/lib/lua"),
        ("lib/*/", "/usr/lib/lua"),
        ("**/**/lua/**", "/usr/lib/lua /usr/lib/lua/c.so"),
        ("usr/[", "/usr/["),
    ] {
        let mut editor = Editor::new(&image()).unwrap();
        editor.apply(&Operation::from_words(&["chown", "7", glob]).unwrap()).unwrap();
        let paths = editor.changes().iter().map(|change| change.path().display().to_string());
        assert_eq!(paths.collect::<Vec<_>>().join(" "), changed, "{glob}");
    }
}

#[test]
fn a_failing_step_gives_its_line_and_keeps_its_cause() {
    let mut editor = Editor::new(&image()).unwrap();
    let error = editor.run(&"mkdir opt\n\nrm missing".parse().unwrap()).unwrap_err();
    assert!(error.to_string().starts_with("script, line 3: missing: "), "{error}");
    assert!(matches!(error.cause(), BackhandError::NotFound));
    assert!(editor.writer().entry("opt").is_ok());
}
