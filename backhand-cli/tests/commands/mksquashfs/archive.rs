//! Tar archives, from GNU tar and made by hand.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;

use backhand::{NodeHeader, Xattr};

use super::Work;
use crate::support::Run;

const END: [u8; 1024] = [0; 1024];

fn member(name: &str, flag: u8, link: &str, data: &[u8]) -> Vec<u8> {
    let mut block = vec![0; 512];
    let numbers = format!("0000640 0000001 0000002 {:011o} 00000000003         ", data.len());
    for (at, text) in [(0, name), (100, &numbers), (157, link), (257, "ustar\x0000")] {
        block[at..at + text.len()].copy_from_slice(text.as_bytes());
    }
    block[156] = flag;
    let checksum: u32 = block.iter().map(|&byte| u32::from(byte)).sum();
    block[148..155].copy_from_slice(format!("{checksum:06o}\0").as_bytes());
    block.extend(data);
    block.resize(block.len().next_multiple_of(512), 0);
    block
}

fn file(name: &str, content: &str) -> Vec<u8> {
    member(name, b'0', "", content.as_bytes())
}

fn pax(flag: u8, records: &[&str]) -> Vec<u8> {
    let text: String = records.iter().map(|it| format!("{:03} {it}\n", it.len() + 5)).collect();
    member("pax", flag, "", text.as_bytes())
}

fn archive(members: &[Vec<u8>]) -> Vec<u8> {
    [members.concat(), END.to_vec()].concat()
}

fn sqfstar(work: &Work, words: &str, archive: impl Into<Vec<u8>>) -> Run {
    work.run("sqfstar", "-force out").words(words).stdin(archive)
}

#[test]
fn only_percent_and_equals_are_escaped_in_the_name_of_an_xattr() {
    let work = Work::new();
    let records = ["SCHILY.xattr.user.a%20b=1", "SCHILY.xattr.user.c%3Dd%25=2"];
    sqfstar(&work, "", archive(&[pax(b'x', &records), file("f", "")])).succeeds();
    let wanted = [Xattr::new("user.a%20b", "1"), Xattr::new("user.c=d%", "2")];
    assert_eq!(work.image().xattrs("f").unwrap(), wanted);
}

#[test]
fn gnu_tar_in_each_format() {
    let work = Work::new();
    let long = format!("{}/{}", "d".repeat(90), "f".repeat(90));
    work.write(&format!("src/{long}"), "long");
    // More pieces than the header of the old sparse form has room for.
    let sparse = File::create(work.at("src/sparse")).unwrap();
    (1..30).for_each(|piece| sparse.write_all_at(b"piece", piece << 16).unwrap());
    sparse.set_len(40 << 16).unwrap();
    let pax = |version| format!("-S --format=pax --sparse-version={version}");
    for form in
        ["--format=ustar".into(), "-S --format=gnu".into(), pax("0.0"), pax("0.1"), pax("1.0")]
    {
        let tar = Run::new("tar").words(&form).words("-cf - --mtime=@77 -C").arg(work.at("src"));
        sqfstar(&work, "", tar.arg(".").succeeds().stdout).succeeds();
        let image = work.image();
        assert_eq!(image.root().unwrap().header().mtime, 77, "{form}");
        assert_eq!(image.read(&long).unwrap(), b"long", "{form}");
        assert!(
            image.read("sparse").unwrap() == fs::read(work.at("src/sparse")).unwrap(),
            "{form}"
        );
    }
}

#[test]
fn pax_records_replace_fields_and_carry_xattrs() {
    let work = Work::new();
    let records = [
        "path=dir/new name",
        "uid=3000000",
        "mtime=99.75",
        "SCHILY.xattr.user.a%3Db=x=\ny",
        "LIBARCHIVE.xattr.user.c%20d=AP8",
        "SCHILY.acl.access=user::rw-",
    ];
    let members =
        [pax(b'g', &["gid=8"]), pax(b'x', &records), file("old", "1"), file("/next", "2")];
    sqfstar(&work, "", archive(&members)).succeeds().says("system.posix_acl_access");
    let image = work.image();
    let header = |path| image.metadata(path).unwrap().header();
    assert_eq!(header("dir/new name"), NodeHeader::new(0o640, 3_000_000, 8, 99));
    assert_eq!(header("next"), NodeHeader::new(0o640, 1, 8, 3));
    let xattrs = [Xattr::new("user.a=b", "x=\ny"), Xattr::new("user.c d", [0, 255])];
    assert_eq!(image.xattrs("dir/new name").unwrap(), xattrs);
}

#[test]
fn later_members_win_and_links_keep_what_they_were_made_for() {
    let work = Work::new();
    let members = [
        file("d/a", "first"),
        member("link", b'1', "./d/a", b""),
        file("d/a", "second"),
        member("d/", b'5', "", b""),
        member("via", b'2', "/d", b""),
        file("../via/b", "through"),
        file("skip/x", "excluded"),
        member("kept", b'1', "skip/x", b""),
        member("kept2", b'1', "skip/x", b""),
    ];
    sqfstar(&work, "skip", archive(&members)).succeeds();
    assert_eq!(work.paths(), "/d /d/a /d/b /kept /kept2 /link /via");
    let image = work.image();
    let contents = ["link", "d/a", "kept2"].map(|path| image.read_to_string(path).unwrap());
    assert_eq!(contents, ["first", "second", "excluded"]);
    assert_eq!(image.metadata("kept").unwrap().nlink(), 2);
    assert_eq!(image.metadata("d").unwrap().header().mtime, 3);
}

#[test]
fn compression_around_the_archive_is_undone_and_checked() {
    use std::io::Write;

    let work = Work::new();
    let gzip = |plain: &[u8]| {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
        encoder.write_all(plain).and_then(|()| encoder.finish()).unwrap()
    };
    let xz = |plain: &[u8]| {
        let mut encoder =
            lzma_rust2::XzWriter::new(Vec::new(), lzma_rust2::XzOptions::with_preset(0)).unwrap();
        encoder.write_all(plain).unwrap();
        encoder.finish().unwrap()
    };
    let zstd = |plain: &[u8]| {
        ruzstd::encoding::compress_to_vec(plain, ruzstd::encoding::CompressionLevel::Fastest)
    };
    let plain = archive(&[file("a", "content")]);
    for compress in [gzip as fn(&[u8]) -> Vec<u8>, xz, zstd] {
        let packed = [compress(&plain[..515]), compress(&plain[515..])].concat();
        sqfstar(&work, "", [&packed[..], &[0; 7]].concat()).succeeds();
        assert_eq!(work.image().read("a").unwrap(), b"content");
        sqfstar(&work, "", &packed[..packed.len() - 1]).exits(1).says("damaged or truncated");
    }
    sqfstar(&work, "", "BZh91AY&SY").exits(1).says("bzip2 -dc");
}

#[test]
fn joined_archives_need_ignore_zeros() {
    let work = Work::new();
    let joined = [archive(&[file("a", "")]), archive(&[file("b", "")])].concat();
    sqfstar(&work, "", joined.clone()).succeeds().says("-ignore-zeros");
    assert_eq!(work.paths(), "/a");
    sqfstar(&work, "-ignore-zeros", joined.clone()).succeeds();
    assert_eq!(work.paths(), "/a /b");
    work.run("sqfstar", "out").stdin(joined).exits(1).says("-force");
}

#[test]
fn a_bad_archive_is_an_error_and_no_image() {
    let work = Work::new();
    let whole = archive(&[pax(b'x', &["uid=1"]), file("a", "data"), file("b", "data")]);
    for len in [512, 700, 1024, 1537, 1600, 2048, 2100, 3072] {
        sqfstar(&work, "", &whole[..len]).exits(1).says("truncated");
    }
    let mut flipped = whole.clone();
    flipped[2048] ^= 1;
    let with = |records: &[&str]| archive(&[pax(b'x', records), file("a", "data")]);
    for (input, message) in [
        (Vec::new(), "not a tar archive"),
        (vec![b'x'; 2000], "not a tar archive"),
        (flipped, "checksum in the header at byte 2048"),
        (with(&["mtime=4294967296"]), "a: the time 4294967296"),
        (with(&["uid=4294967296"]), "a: the id 4294967296"),
        (with(&["size=18446744073709551615"]), "a bad size"),
        (with(&["path=x/../a"]), "'..'"),
        (with(&["GNU.sparse.size=9", "GNU.sparse.map=7,4"]), "a bad sparse map"),
        (archive(&[member("l", b'1', "gone", b"")]), "l: a hard link to gone"),
        (archive(&[file("a", ""), file("a/b", "")]), "/a: not a directory"),
        (archive(&[member("m", b'M', "", b"")]), "type 'M'"),
    ] {
        sqfstar(&work, "", input).exits(1).says(message);
    }
    assert!(!work.at("out").exists());
}
