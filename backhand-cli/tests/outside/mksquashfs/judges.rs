//! Whatever we write, every other reader gets the same tree from.

use std::fs;
use std::path::Path;

use super::mounted;
use crate::support::{
    Mount, Run, Tree, assert_same_tree, describe, ours, sample_tree, scratch, shared, theirs,
};

fn extracted(unsquashfs: Run, image: &Path) -> Tree {
    let output = scratch();
    unsquashfs.arg("-d").arg(output.path().join("x")).arg(image).succeeds();
    describe(&output.path().join("x"))
}

/// Packs the sample tree with each set of options, and asks each judge that knows the codec.
fn round_trips(codec: &str, variants: &[&str]) {
    let work = scratch();
    let source = work.path().join("source");
    let image = work.path().join("image");
    sample_tree(&source);
    let wanted = describe(&source);
    for options in variants {
        println!("{codec} {options}");
        let packing =
            ours("mksquashfs").args([&source, &image]).args(["-noappend", "-comp", codec]);
        packing.words(options).succeeds();
        assert_same_tree(&wanted, &extracted(ours("unsquashfs"), &image));
        ours("backhand").arg("verify").arg(&image).succeeds();
        // Neither the kernel nor a usual build of squashfs-tools reads lzma.
        if codec != "lzma" {
            assert_same_tree(&wanted, &mounted(&image));
            assert_same_tree(&wanted, &extracted(theirs("unsquashfs"), &image));
        }
        if codec != "lz4" {
            Run::new("7zz").arg("t").arg(&image).succeeds();
        }
        Run::new("rdsquashfs").arg("--describe").arg(&image).succeeds();
        for name in ["text", "sparse", "etc/passwd"] {
            let content =
                Run::new("rdsquashfs").args(["--cat", name]).arg(&image).succeeds().stdout;
            assert!(content == fs::read(source.join(name)).unwrap(), "{name}");
        }
    }
}

#[test]
fn gzip_at_every_block_size() {
    let sizes: Vec<String> = (2..=10).map(|log| format!("-b {}K", 1 << log)).collect();
    round_trips("gzip", &sizes.iter().map(String::as_str).collect::<Vec<_>>());
}

#[test]
fn gzip_with_options_and_other_layouts() {
    let tuned = "-Xcompression-level 3 -Xwindow-size 10 -Xstrategy filtered,fixed -tailends";
    round_trips(
        "gzip",
        &[tuned, "-no-compression -no-exports", "-no-fragments -no-sparse -no-duplicates"],
    );
}

#[test]
fn xz() {
    let openwrt = "-b 256k -Xpreset 9 -Xe -Xlc 0 -Xlp 2 -Xpb 2 -block-readers 1 -small-readers 1";
    round_trips("xz", &["-b 4K", "-b 1M -Xdict-size 37.5% -Xbcj x86", openwrt]);
}

#[test]
fn lzma() {
    round_trips("lzma", &["-b 4K", "-b 1M"]);
}

#[test]
fn lzo() {
    round_trips("lzo", &["-b 4K -Xalgorithm lzo1x_1", "-b 1M"]);
}

#[test]
fn lz4() {
    round_trips("lz4", &["-b 4K", "-b 1M -Xhc"]);
}

#[test]
fn zstd() {
    round_trips("zstd", &["-b 4K -Xcompression-level -5", "-b 1M"]);
}

#[test]
#[ignore = "slow unless the library is optimised"]
fn the_smallest_in_every_codec() {
    round_trips("xz", &["-smallest -b 32K -Xbcj x86,arm"]);
    round_trips("zstd", &["-smallest -b 4K"]);
    for codec in ["gzip", "lzma", "lzo", "lz4", "zstd"] {
        round_trips(codec, &["-smallest"]);
    }
}

#[test]
#[ignore = "slow unless the library is optimised"]
fn the_blocks_of_squashfs_tools_are_reused_and_fitted() {
    let work = scratch();
    let [source, old, image] = ["source", "old", "image"].map(|it| work.path().join(it));
    sample_tree(&source);
    for codec in ["gzip", "xz", "zstd"] {
        let options = format!("-noappend -nopad -b 16K -comp {codec}");
        theirs("mksquashfs").args([&source, &old]).words(&options).succeeds();
        let rebuild =
            ours("mksquashfs").args([&source, &image]).words(&options.replace(" -nopad", ""));
        let summary = rebuild.arg("-reuse").arg(&old).succeeds().text();
        assert!(summary.contains("Reused ") && !summary.contains("Reused 0"), "{summary}");
        assert_same_tree(&describe(&source), &mounted(&image));

        let edit = || ours("backhand").arg("edit").arg(&old).arg("-o").arg(&image);
        edit().succeeds();
        let room = fs::metadata(&image).unwrap().len() - 1;
        edit().words(&format!("--fit --max-size {room}")).succeeds();
        // A loop device ends at the last whole sector.
        let file = fs::File::options().write(true).open(&image).unwrap();
        file.set_len(room.next_multiple_of(4096)).unwrap();
        assert_same_tree(&describe(&source), &mounted(&image));
    }
}

#[test]
fn each_form_of_tar_archive_mounts_as_its_source() {
    let work = scratch();
    let source = work.path().join("source");
    let image = work.path().join("image");
    sample_tree(&source);
    let mut wanted = describe(&source);
    wanted.remove("dev/socket");
    let pax = |version| format!("--xattrs --xattrs-include=* --sparse-version={version}");
    for form in [pax("1.0"), pax("0.1"), pax("0.0") + " -z", "--format=gnu".into()] {
        let archive =
            Run::new("tar").words(&form).words("-S -cf - -C").arg(&source).arg(".").succeeds();
        ours("sqfstar").arg("-force").arg(&image).stdin(archive.stdout).succeeds();
        if !form.contains("xattrs") {
            wanted.values_mut().for_each(|entry| entry.xattrs.clear());
        }
        assert_same_tree(&wanted, &mounted(&image));
    }
}

#[test]
fn pseudo_files_pass_between_the_two_suites() {
    let work = scratch();
    let [source, image, pseudo, copy] =
        ["source", "image", "pf", "copy"].map(|it| work.path().join(it));
    sample_tree(&source);
    // squashfs-tools writes an empty value, but does not read it.
    rustix::fs::removexattr(source.join("text"), "user.empty").unwrap();
    ours("mksquashfs").args([&source, &image]).succeeds();
    type Suite = fn(&str) -> Run;
    let pairs: [(Suite, Suite); 3] = [(ours, ours), (theirs, ours), (ours, theirs)];
    for (writer, reader) in pairs {
        writer("unsquashfs").args(["-f", "-pf"]).args([&pseudo, &image]).succeeds();
        reader("mksquashfs").arg("-").arg(&copy).args(["-noappend", "-pf"]).arg(&pseudo).succeeds();
        assert_same_tree(&describe(&source), &mounted(&copy));
    }
}

#[test]
fn streams_and_offsets_are_what_the_others_expect() {
    let work = scratch();
    let source = work.path().join("source");
    let image = work.path().join("image");
    sample_tree(&source);
    type Suite = fn(&str) -> Run;
    let pairs: [(Suite, Suite); 2] = [(ours, theirs), (theirs, ours)];
    for (streamer, fixer) in pairs {
        fs::write(&image, streamer("mksquashfs").arg(&source).words("- -stream").succeeds().stdout)
            .unwrap();
        fixer("mksquashfs").arg("-fix").arg(&image).succeeds();
        assert_same_tree(&describe(&source), &mounted(&image));
    }
    ours("mksquashfs").args([&source, &image]).words("-noappend -offset 8K").succeeds();
    assert_same_tree(&describe(&source), &describe(Mount::image_at(&image, 8192).path()));
}

#[test]
fn squashfs_tools_reads_the_old_versions() {
    let work = scratch();
    let source = work.path().join("source");
    let image = work.path().join("image");
    sample_tree(&source);
    let content = |tree: Tree| -> Vec<_> {
        let files = tree.into_iter().filter(|(_, entry)| "fdl".contains(entry.kind));
        files.map(|(path, entry)| (path, entry.mode, entry.detail)).collect()
    };
    for kind in ["le_v3_1", "be_v3_0", "le_v2_1", "be_v2_1"] {
        let options = "-noappend -no-xattrs -no-hardlinks -all-root --kind";
        let packing = ours("mksquashfs").args([&source, &image]).words(options).arg(kind);
        // The old versions have 8 bits for each half of a device number.
        packing.words("-e dev/disk").succeeds();
        let found = content(extracted(theirs("unsquashfs"), &image));
        assert!(found == content(describe(&source)), "{kind}");
    }
}

#[test]
fn appending_to_firmware_keeps_its_dialect_and_checksum() {
    let work = scratch();
    let added = work.path().join("added");
    let firmware = work.path().join("firmware");
    let original = shared("images/v3.0-le-lzma0-openwrt-brcm24-fw.bin");
    fs::write(&firmware, fs::read(&original).unwrap()).unwrap();
    fs::write(&added, "new").unwrap();
    ours("mksquashfs").args([&added, &firmware]).arg("-no-xattrs").succeeds();
    let image = backhand::Image::open(&firmware).unwrap();
    assert_eq!(image.read("added").unwrap(), b"new");
    assert_eq!(image.kind(), backhand::Image::open(original).unwrap().kind());
    // A TRX header has its length, then the inverted CRC-32 of all that follows.
    let bytes = fs::read(&firmware).unwrap();
    let field = |at: usize| u32::from_le_bytes(bytes[at..at + 4].try_into().unwrap());
    let mut crc = flate2::Crc::new();
    crc.update(&bytes[12..field(4) as usize]);
    assert_eq!(field(8), !crc.sum());
}
