//! Reading and extracting.

use std::fs;
use std::time::UNIX_EPOCH;

use backhand::{Image, ImagePath};
use sha2::{Digest, Sha256};

use crate::support::*;

#[test]
fn every_codec_and_byte_order_is_read() {
    let dialects = [
        ("v1.0-be-gzip-synthetic.bin", "v1-v2"),
        ("v2.1-le-lzma9-7z-gen.bin", "v1-v2"),
        ("v3.0-be-mixed-qshs-huawei-gen.bin", "v3-v4"),
        ("v4.0-be-xz-avm-gen.bin", "v3-v4"),
    ];
    let dialects = dialects.map(|(image, tree)| [image, tree].map(|it| format!("dialects/{it}")));
    let codecs = ["gzip", "lz4", "lzo", "xz", "xz-filters", "zstd"];
    let codecs = codecs.map(|codec| [(); 2].map(|()| format!("{codec}.sqfs")));
    for [name, tree] in dialects.into_iter().chain(codecs) {
        let image = Image::open(asset(&name)).unwrap();
        let manifest = fs::read_to_string(asset(&format!("{tree}.manifest"))).unwrap();
        let lines = manifest.lines().map(|line| line.split('\t').collect::<Vec<_>>());
        let files: Vec<_> = lines.filter(|it| it[1] == "f" && !it[0].contains('\\')).collect();
        for columns in files.iter().step_by(files.len() / 10 + 1) {
            let digest = Sha256::digest(image.read(columns[0]).unwrap());
            assert_eq!(hex::encode(digest), columns[6], "{name}: {}", columns[0]);
        }
        assert!(files.len() > 5 && image.verify(&Default::default()).unwrap().is_ok(), "{name}");
    }
}

#[test]
fn a_path_of_the_host_names_the_same_entry_everywhere() {
    let image = Folder::with_awkward_image().image("in");
    assert_eq!(image.read(std::path::Path::new("/Dir").join("upper")).unwrap(), b"Dir/upper");
    for entry in image.walk().map(Result::unwrap) {
        assert_eq!(image.symlink_metadata(entry.path()).unwrap().id(), entry.metadata().id());
        assert_eq!(entry.path().components().count(), entry.depth() + 1);
    }
    let missing = image.read(ImagePath::new(b"/a\\b\xe9")).unwrap_err().to_string();
    assert!(missing.starts_with(r"/a\b\xe9: "), "{missing}");
}

#[test]
fn firmware_is_extracted_with_its_times_and_again_over_itself() {
    let folder = Folder::with("sysupgrade.bin");
    let image = folder.image("in");
    for force in ["", "-f"] {
        let extract = folder.run(&format!("unsquashfs -q -d out {force} in"));
        match cfg!(windows) {
            true => extract.exits(2).says("cannot hold a symlink").says("unpack --portable"),
            false => extract.succeeds(),
        };
        for entry in image.walk().map(Result::unwrap).filter(|it| !it.metadata().is_symlink()) {
            let on_disk = folder.at(&format!("out{}", entry.image_path()));
            let time = on_disk.metadata().unwrap().modified().unwrap().duration_since(UNIX_EPOCH);
            assert_eq!(time.unwrap().as_secs(), 1_700_000_000, "{on_disk:?}");
            if entry.metadata().is_file() {
                assert!(fs::read(&on_disk).unwrap() == image.read(entry.path()).unwrap());
            }
        }
        folder.write("out/bin/busybox", "stale");
        fs::remove_file(folder.at("out/etc/passwd")).unwrap();
        fs::create_dir(folder.at("out/etc/passwd")).unwrap();
    }
    folder.run("unsquashfs -q -d out in").exits(1).says("exists");
}

#[test]
fn no_name_escapes_or_overwrites_another() {
    for force in ["", "-f"] {
        let folder = Folder::with_awkward_image();
        let extract =
            folder.run(&format!("unsquashfs -q -no-xattrs -d out {force} -exclude-list null ; in"));
        let outcome = extract.output();
        assert_eq!(folder.names(""), ["in", "out"]);
        for name in ["plain", "longer name", "Twin.h", "Dir/upper"] {
            assert_eq!(folder.read(&format!("out/{name}")), name.as_bytes());
        }
        assert_eq!(folder.read("out/hard"), b"CON");
        assert_eq!(folder.names("out/Dir"), ["upper"]);
        if !cfg!(windows) {
            assert_eq!(folder.read("out/..\\escaped"), b"..\\escaped");
            continue;
        }
        assert_eq!(folder.names("out"), ["Dir", "Twin.h", "hard", "longer name", "plain"]);
        assert_eq!(outcome.status, Some(2));
        let others: [&[u8]; 5] = [b"twin.h", b"dir", b"a|b", b"hard:too", b"link"];
        for name in UNFIT_NAMES.into_iter().chain(others) {
            let named = format!("out\\{}: ", ImagePath::new(name));
            assert!(outcome.stderr.contains(&named), "no {named} in {}", outcome.stderr);
        }
    }
}

#[test]
fn a_link_that_cannot_be_made_leaves_its_name_to_a_twin() {
    let folder = Folder::with("lz4.sqfs");
    folder.run("backhand edit in -qi --rm /* --symlink x /HEAD --write /head text").succeeds();
    folder.run("unsquashfs -q -no-xattrs -d out in").exits(if cfg!(windows) { 2 } else { 0 });
    assert_eq!(folder.read("out/head"), b"text\n");
}

#[test]
fn bytes_pass_through_pipes_unchanged() {
    let folder = Folder::with("sysupgrade.bin");
    let cat = folder.run("sqfscat - bin/busybox").stdin(folder.read("in")).succeeds();
    assert!(cat.stdout == folder.image("in").read("bin/busybox").unwrap());
    let listing = folder.run("unsquashfs -lln in etc/passwd").succeeds().text();
    assert!(listing.ends_with(" 2023-11-14 22:13 squashfs-root/etc/passwd\n"), "{listing}");
}
