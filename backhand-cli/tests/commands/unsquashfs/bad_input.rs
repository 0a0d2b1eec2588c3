//! Wrong command lines, damaged images and hostile surroundings.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Stdio;

use super::unsquashfs;
use crate::support::*;

#[test]
fn wrong_command_lines_name_the_cause() {
    let scratch = scratch();
    for (options, cause) in [
        ("-bogus", "unknown option -bogus"),
        ("-p 0", "-p: '0' is not a whole number"),
        ("-o 12q", "-o: '12q' is not a size"),
        ("-all-time soonish", "not a time"),
        ("-kind middle_v9", "-kind"),
        ("-limit max-fun=1", "not a limit"),
        ("-r -match", "cannot go with"),
        ("-st -ig", "cannot go with"),
        ("-l -pf out", "choose one"),
        ("-ef missing", "missing: No such file"),
        ("-d no/such/parent", "no/such/parent"),
    ] {
        unsquashfs(scratch.path(), options, "xz.sqfs").exits(1).says(cause);
    }
    ours("unsquashfs").exits(1).says("no image");
    assert_eq!(describe(scratch.path()).len(), 1);
}

#[test]
fn other_files_are_told_apart() {
    let of = |bytes: &[u8]| ours("unsquashfs").words("-l -").stdin(bytes).exits(1);
    of(b"").says("not a SquashFS image");
    of(&[b"\x1f\x8b\x08\0".as_slice(), &noise(500, 1)].concat()).says("gzip");
    of(&fs::read(asset("xz.sqfs")).unwrap()[..3000]).says("cut short");
    of(&[fs::read(asset("streamed.sqfs")).unwrap(), vec![0; 99]].concat()).says("cut or padded");
    ours("unsquashfs").arg(asset("dialects")).exits(1).says("a directory");
    ours("unsquashfs").arg("no\x1b[2Jfile").exits(1).says("no\\x1b[2Jfile: No such file");
}

#[test]
fn damage_is_fatal_unless_errors_are_ignored() {
    let scratch = scratch();
    let mut image = fs::read(asset("xz-filters.sqfs")).unwrap();
    // The first data block, which is the file `arm`.
    image[150] ^= 0xff;
    fs::write(scratch.path().join("bad"), image).unwrap();
    let run = |name, words| ours(name).current_dir(scratch.path()).words(words);

    run("unsquashfs", "-d a bad").exits(1).says("/arm: damaged image");
    run("unsquashfs", "-ignore-errors -d b bad").exits(2).says("/arm: damaged image");
    let mut wanted = read_manifest(&asset("xz-filters.sqfs"));
    wanted.remove("arm");
    let contents =
        |tree: Tree| Vec::from_iter(tree.into_iter().map(|(path, it)| (path, it.detail)));
    assert_eq!(contents(describe(&scratch.path().join("b"))), contents(wanted));
    run("unsquashfs", "-ignore-errors -no-exit-code -d c bad").succeeds().says("/arm");

    run("sqfscat", "bad arm x86").exits(1).says("/arm: damaged image");
    assert_eq!(run("sqfscat", "-ig bad arm x86").exits(2).stdout.len(), 8192);
    fs::write(scratch.path().join("kept"), "old").unwrap();
    run("unsquashfs", "-pf kept bad").exits(1).says("/arm: damaged image");
    assert_eq!(fs::read(scratch.path().join("kept")).unwrap(), b"old");
    run("unsquashfs", "-pf bad bad").exits(1).says("would replace the image");
}

#[test]
fn limits_are_named_and_adjustable() {
    let scratch = scratch();
    for limit in ["max-depth=2", "max-entries=5", "max-metadata=1K", "max-output=1K"] {
        let options = format!("-f -ig -limit {limit}");
        unsquashfs(scratch.path(), &options, "firmware.bin")
            .exits(1)
            .says(limit.split('=').next().unwrap());
    }
    unsquashfs(scratch.path(), "-f -no-limits -limit max-depth=4", "firmware.bin").succeeds();
}

#[test]
fn existing_files_are_replaced_only_by_force() {
    let scratch = scratch();
    let file = scratch.path().join("out/hard");
    fs::create_dir(scratch.path().join("out")).unwrap();
    fs::write(&file, "mine").unwrap();
    unsquashfs(scratch.path(), "-d out", "streamed.sqfs").exits(1).says("out/hard");
    assert_eq!(fs::read(&file).unwrap(), b"mine");
    unsquashfs(scratch.path(), "-f -d out", "streamed.sqfs").succeeds();
    assert_eq!(fs::read(&file).unwrap(), b"hello\n");
}

#[test]
fn links_in_the_destination_lead_nowhere_under_force() {
    let scratch = scratch();
    let at = |name: &str| scratch.path().join(name);
    for directory in ["out", "elsewhere"] {
        fs::create_dir(at(directory)).unwrap();
    }
    fs::write(at("elsewhere/victim"), "untouched").unwrap();
    symlink("../elsewhere", at("out/dir")).unwrap();
    symlink("../elsewhere/victim", at("out/blocks")).unwrap();
    fs::hard_link(at("elsewhere/victim"), at("out/hard")).unwrap();
    let before = describe(&at("elsewhere"));
    unsquashfs(scratch.path(), "-f -d out", "streamed.sqfs").succeeds();
    unsquashfs(scratch.path(), "-d fresh", "streamed.sqfs").succeeds();
    assert_same_tree(&before, &describe(&at("elsewhere")));
    assert_same_tree(&describe(&at("fresh")), &describe(&at("out")));
}

#[test]
fn few_descriptors_and_any_thread_count_give_the_same_tree() {
    let scratch = scratch();
    let image = asset("dialects/v4.0-be-xz-avm-gen.bin");
    let trees = ["1", "64"].map(|threads| {
        let out = scratch.path().join(threads);
        let limited = Run::new("sh").args(["-c", "ulimit -n 64 && exec \"$@\"", "sh"]);
        let run = limited.arg(our_commands().join("unsquashfs")).args(["-p", threads, "-d"]);
        run.arg(&out).arg(&image).exits(if is_root() { 0 } else { 2 });
        describe(&out)
    });
    assert!(trees[0].len() > 700);
    assert_same_tree(&trees[0], &trees[1]);
}

#[test]
fn a_closed_pipe_ends_output_quietly_but_not_extraction() {
    let scratch = scratch();
    for options in ["-ll", "-s", "-help", "-cat", "-i"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut run = unsquashfs(scratch.path(), options, "streamed.sqfs").arg("blocks");
        let output = run.command.stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &b""[..]), "{options}");
    }
    assert_eq!(fs::read(scratch.path().join("squashfs-root/blocks")).unwrap().len(), 9000);
}

#[test]
#[cfg(target_os = "linux")]
fn output_that_cannot_be_written_is_an_error() {
    for options in ["-l", "-pf -", "-s", "-cat -ig"] {
        let mut run = unsquashfs(&asset(""), options, "streamed.sqfs").arg("hard");
        let full = fs::OpenOptions::new().write(true).open("/dev/full").unwrap();
        let output = run.command.stdout(full).output().unwrap();
        assert_eq!(output.status.code(), Some(1), "{options}");
        assert!(String::from_utf8_lossy(&output.stderr).contains("No space left"), "{options}");
    }
}
