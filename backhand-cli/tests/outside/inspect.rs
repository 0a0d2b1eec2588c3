//! The inspecting subcommands against the kernel, squashfs-tools, GNU tar and `patch`.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::support::{
    Desk, Mount, Run, assert_same_tree, asset, describe, ours, prose, sample_tree, scratch, shared,
    theirs,
};

fn backhand(words: &str, image: &Path) -> Run {
    ours("backhand").words(words).arg(image)
}

/// Each reference image and its offset.
fn reference_images() -> Vec<(PathBuf, u64)> {
    let index = fs::read_to_string(shared("images/INDEX.tsv")).unwrap();
    let row = |line: &str| {
        let fields: Vec<_> = line.split('\t').collect();
        (shared("images").join(fields[0]), fields[1].parse().unwrap())
    };
    index.lines().skip(1).map(row).collect()
}

fn pack(tree: &Path, image: &Path, options: &str) {
    theirs("mksquashfs").args([tree, image]).words("-noappend -quiet").words(options).succeeds();
}

#[test]
fn verify_passes_the_reference_images_and_for_linux_those_that_the_kernel_reads() {
    let mut passed = 0;
    for (image, offset) in reference_images() {
        let point = scratch();
        let options = format!("-t squashfs -o loop,ro,offset={offset}");
        let is_readable =
            Run::new("mount").words(&options).args([&image, point.path()]).output().status
                == Some(0)
                && {
                    let read = Run::new("tar")
                        .words("-c -C")
                        .args([point.path(), Path::new(".")])
                        .output();
                    Run::new("umount").arg("--lazy").arg(point.path()).succeeds();
                    read.status == Some(0)
                };
        let outcome = backhand("verify --for linux --json", &image).exits(i32::from(!is_readable));
        let report: Value = serde_json::from_slice(&outcome.stdout).unwrap();
        for filesystem in report["filesystems"].as_array().unwrap() {
            let findings = filesystem["findings"].as_array().unwrap();
            assert!(findings.iter().all(|it| it["for"][0] == "linux"), "{image:?}: {findings:?}");
        }
        passed += usize::from(is_readable);
    }
    assert!(passed >= 10, "{passed}");
    let older = shared("images/v4.0-le-xz-openwrt-oldopts-wr703n-fw.bin");
    assert!(backhand("verify --for linux", &older).exits(1).text().contains("older field order"));
}

#[test]
fn verify_flags_every_damaged_image_and_no_odd_one() {
    let directory = scratch();
    Run::new("python3")
        .arg(shared("checks/damaged.py"))
        .arg("make")
        .arg(directory.path())
        .succeeds();
    let mut damaged = 0;
    for entry in fs::read_dir(directory.path()).unwrap().map(Result::unwrap) {
        let is_damaged = entry.file_name().to_string_lossy().starts_with("damaged");
        backhand("verify", &entry.path()).exits(is_damaged.into());
        damaged += usize::from(is_damaged);
    }
    assert!(damaged >= 45, "{damaged}");
}

#[test]
fn the_flags_of_info_remake_an_image_of_squashfs_tools_which_its_readers_pass() {
    let directory = scratch();
    let [tree, first, second] = ["tree", "first", "second"].map(|it| directory.path().join(it));
    sample_tree(&tree);
    // U-Boot loads nothing from an image in which a link has xattrs.
    rustix::fs::lremovexattr(tree.join("dangling"), "trusted.mark").unwrap();
    for (options, readers) in [
        ("", "linux,u-boot,grub"),
        (
            "-Xcompression-level 2 -Xwindow-size 10 -Xstrategy fixed -b 4K -tailends",
            "linux,u-boot,grub",
        ),
        ("-comp lzo -Xalgorithm lzo1x_1_15 -no-fragments -no-exports -noI", "linux,u-boot,grub"),
        ("-comp xz -Xdict-size 32K -Xbcj arm -no-duplicates -noF -noX", "linux,grub"),
        ("-comp lz4 -Xhc -noD -noId -no-xattrs -b 1M", "linux,u-boot"),
        ("-comp zstd -Xcompression-level 3", "linux,u-boot"),
    ] {
        pack(&tree, &first, &format!("-mkfs-time 1 {options}"));
        backhand("verify", &first).args(["--for", readers]).succeeds();
        let info: Value =
            serde_json::from_slice(&backhand("info --json", &first).succeeds().stdout).unwrap();
        let flags =
            info["mksquashfs_flags"].as_array().unwrap().iter().map(|it| it.as_str().unwrap());
        let flags = flags.collect::<Vec<_>>().join(" ");
        pack(&tree, &second, &format!("-mkfs-time 1 {flags}"));
        assert!(
            fs::read(&first).unwrap() == fs::read(&second).unwrap(),
            "{options} became {flags}"
        );
    }
}

#[test]
fn gnu_tar_and_sqfstar_turn_the_archive_into_the_same_tree() {
    let directory = scratch();
    let [tree, image, archive, rebuilt] =
        ["tree", "image", "tar", "rebuilt"].map(|it| directory.path().join(it));
    sample_tree(&tree);
    let long = tree.join("l".repeat(200));
    fs::create_dir(&long).unwrap();
    fs::rename(tree.join("sparse"), long.join("sparse")).unwrap();
    std::os::unix::fs::symlink("t".repeat(300), long.join("link")).unwrap();
    std::os::unix::fs::chown(&tree, Some(3_000_000), Some(9)).unwrap();
    rustix::fs::setxattr(&tree, "user.a=b%", b"root", rustix::fs::XattrFlags::empty()).unwrap();
    fs::remove_file(tree.join("dev/socket")).unwrap();
    pack(&tree, &image, "-comp zstd -Xcompression-level 1");
    let wanted = describe(Mount::image(&image).path());
    for words in ["to-tar", "to-tar --no-sparse"] {
        backhand(words, &image).arg(&archive).succeeds();
        let out = scratch();
        let tar = Run::new("tar")
            .words("-xp --numeric-owner --xattrs --xattrs-include=* -f")
            .arg(&archive);
        assert_eq!(tar.arg("-C").arg(out.path()).succeeds().stderr, "");
        assert_same_tree(&wanted, &describe(out.path()));

        ours("sqfstar").arg(&rebuilt).stdin(fs::read(&archive).unwrap()).succeeds();
        backhand("diff", &image).arg(&rebuilt).succeeds();
        fs::remove_file(&rebuilt).unwrap();
    }
}

#[test]
fn patch_applies_the_text_diff_between_two_releases() {
    let [old, new] = ["openwrt-oldopts-wr703n", "lede17-newopts-wr841"]
        .map(|name| shared(&format!("images/v4.0-le-xz-{name}-fw.bin")));
    let directory = scratch();
    let [patched, wanted] = ["patched", "wanted"].map(|it| directory.path().join(it));
    for (image, tree) in [(&old, &patched), (&new, &wanted)] {
        ours("unsquashfs").arg("-d").args([tree, image]).succeeds();
    }
    let report = backhand("diff --text --json", &old).arg(&new).exits(1);
    let report: Value = serde_json::from_slice(&report.stdout).unwrap();
    let differences = report["differences"].as_array().unwrap().iter();
    let texts: Vec<_> =
        differences.filter(|it| it["patch"].is_string() && it["patch_hex"].is_null()).collect();
    assert!(texts.len() > 100);
    let patches: String = texts.iter().map(|it| it["patch"].as_str().unwrap()).collect();
    Run::new("patch").words("-p1 --force --fuzz=0 -d").arg(&patched).stdin(patches).succeeds();
    for path in texts.iter().map(|it| &it["path"].as_str().unwrap()[1..]) {
        assert!(fs::read(patched.join(path)).ok() == fs::read(wanted.join(path)).ok(), "{path}");
    }
}

#[test]
fn the_flags_of_info_give_each_reference_images_dialect_again() {
    let desk = Desk::with(asset("gzip.sqfs"));
    desk.write("tree/text", prose(50_000));
    let index = fs::read_to_string(shared("images/INDEX.tsv")).unwrap();
    let names: Vec<_> = index.lines().skip(1).filter_map(|line| line.split('\t').next()).collect();
    assert!(names.len() > 60);
    // Version 1 cannot be written.
    for name in names.iter().filter(|name| !name.starts_with("v1.")) {
        let path = shared(&format!("images/{name}"));
        let info: Value =
            serde_json::from_slice(&backhand("info --json", &path).succeeds().stdout).unwrap();
        let flags =
            info["mksquashfs_flags"].as_array().unwrap().iter().map(|it| it.as_str().unwrap());
        desk.backhand("mksquashfs tree out -noappend").args(flags).succeeds();
        let [old, new] = [backhand::Image::open(&path).unwrap(), desk.image("out")]
            .map(|it| (it.kind().to_string(), it.compressor(), it.superblock().compressor));
        assert_eq!(new, old, "{name}");
    }
}
