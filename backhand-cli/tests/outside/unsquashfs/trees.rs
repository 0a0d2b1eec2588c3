//! Extracted trees against a kernel mount and squashfs-tools.

use std::fs::{self, File};
use std::os::unix::fs::{FileExt, symlink};
use std::path::Path;

use super::{pack, sample_image};
use crate::support::*;

/// Extracts with both programs, and expects each to give what the kernel shows.
fn check(image: &Path) {
    let wanted = describe(Mount::image(image).path());
    for run in [ours("unsquashfs"), theirs("unsquashfs")] {
        let out = Mount::tmpfs(256 << 20);
        run.words("-q -n -d").arg(out.path()).arg(image).succeeds();
        assert_same_tree(&wanted, &describe(out.path()));
    }
}

#[test]
fn every_kind_of_entry_comes_out_as_the_kernel_shows_it() {
    let scratch = scratch();
    sample_tree(&scratch.path().join("tree"));
    for options in [
        "-comp gzip -b 4K -Xcompression-level 1",
        "-comp xz -b 16K -no-fragments",
        "-comp lzo -b 1M -Xalgorithm lzo1x_1 -always-use-fragments",
        "-comp lz4 -no-sparse",
        "-comp zstd -Xcompression-level 1 -noI -noX",
    ] {
        check(&pack(scratch.path(), options));
    }
}

#[test]
fn inputs_that_broke_other_readers_come_out_whole() {
    let scratch = scratch();
    let tree = scratch.path().join("tree");
    fs::create_dir_all(tree.join("wide")).unwrap();
    let name = |number: u32| format!("wide/{number:05}{}", "n".repeat(245));
    for number in 0..10_000 {
        fs::write(tree.join(name(number)), if number % 1000 == 999 { "found" } else { "" })
            .unwrap();
    }
    fs::write(tree.join("longer-than-the-image"), b"again ".repeat(1 << 20)).unwrap();
    let holed = File::create(tree.join("holed")).unwrap();
    holed.write_all_at(&noise(128 << 10, 1), 0).unwrap();
    holed.write_all_at(&noise(128 << 10, 2), 256 << 10).unwrap();
    symlink("target/".repeat(171) + "end", tree.join("long-link")).unwrap();

    let image = pack(scratch.path(), "-Xcompression-level 1");
    assert!(fs::metadata(&image).unwrap().len() < 6 << 20);
    check(&image);
    let printed = ours("sqfscat").arg(&image).args([999, 4999, 9999].map(name)).succeeds();
    assert_eq!(printed.text(), "found".repeat(3));
}

#[test]
fn an_ordinary_user_gets_the_same_tree_and_status() {
    let scratch = scratch();
    let image = sample_image(scratch.path());
    // That user may not be able to reach the programs where they are.
    let copy = scratch.path().join("unsquashfs");
    Run::new("cp").arg(our_commands().join("unsquashfs")).arg(&copy).succeeds();
    for (options, paths, status, complaint) in [
        ("", "", 2, "dev/null"),
        ("", "bin", 2, "security.capability"),
        ("-user-xattrs", "bin etc sticky", 0, ""),
        ("-no-xattrs -no-exit-code", "dev", 0, "dev/disk"),
    ] {
        let [wanted, found] = [theirs("unsquashfs"), Run::new(&copy)].map(|run| {
            let home = crate::support::scratch();
            let run = run.user(NOBODY).current_dir(home.path()).words(options).arg(&image);
            let outcome = run.words(paths).exits(status).says(complaint);
            (describe(&home.path().join("squashfs-root")), outcome.stderr)
        });
        assert_same_tree(&wanted.0, &found.0);
        assert!(!found.1.contains("failed"), "{}", found.1);
    }
    let strict = Run::new(&copy).user(NOBODY).current_dir(scratch.path()).arg("-strict-errors");
    strict.arg(&image).arg("dev/null").exits(1).says("dev/null");
}

#[test]
fn a_full_disk_stops_even_a_salvage() {
    let scratch = scratch();
    let image = sample_image(scratch.path());
    for options in ["-d out", "-ignore-errors -d out", "-no-xattrs -pf out"] {
        let disk = Mount::tmpfs(64 << 10);
        let run = ours("unsquashfs").current_dir(disk.path()).words(options).arg(&image);
        assert_eq!(run.exits(1).says("No space left").stderr.lines().count(), 1, "{options}");
    }
}

#[test]
fn squashfs_tools_builds_the_same_tree_from_our_pseudo_file() {
    let scratch = scratch();
    let tree = scratch.path().join("tree");
    sample_tree(&tree);
    for name in ["#comment", "tab\tand \"quotes\" \\", "ends in a return\r"] {
        fs::write(tree.join(name), name).unwrap();
    }
    symlink("odd \\ \"target\" ", tree.join("odd-link")).unwrap();
    std::os::unix::fs::lchown(tree.join("odd-link"), Some(4_000_000_000), None).unwrap();
    for (name, value) in [("user.hex", "0x41"), ("user.slash", "end\\"), ("user.a b", " x ")] {
        let flags = rustix::fs::XattrFlags::empty();
        rustix::fs::setxattr(tree.join("bin"), name, value.as_bytes(), flags).unwrap();
    }
    let mut wanted = describe(&tree);
    // Neither can be said in a pseudo file; the link would add a definition of its own.
    wanted.get_mut("text").unwrap().xattrs.remove("user.empty").unwrap();
    let time = fs::metadata(tree.join("empty")).unwrap().modified().unwrap();
    symlink("x\nsmuggled d 755 0 0", tree.join("empty/link")).unwrap();
    File::open(tree.join("empty")).unwrap().set_modified(time).unwrap();

    let image = pack(scratch.path(), "-comp lz4");
    let written = ours("unsquashfs").current_dir(scratch.path()).words("-pf pseudo").arg(&image);
    written.exits(2).says("user.empty").says("/empty/link");
    let rebuild = theirs("mksquashfs").current_dir(scratch.path());
    rebuild.words("- rebuilt -pf pseudo -comp lz4 -quiet -no-progress -mem 64M").succeeds();
    assert_same_tree(&wanted, &describe(Mount::image(&scratch.path().join("rebuilt")).path()));
}

#[test]
fn a_link_that_the_host_refuses_costs_only_itself() {
    let desk = Desk::with(asset("gzip.sqfs"));
    desk.write("tree/z", "after the link");
    let link = format!("a s 777 0 0 {}", "x".repeat(5000));
    desk.run(theirs("mksquashfs"), "tree image -p").arg(link).succeeds();
    desk.run(ours("unsquashfs"), "-d out image").exits(2).says("out/a");
    assert_eq!(desk.read("out/z"), b"after the link");
}
