//! Standard output and exit status, byte for byte as in squashfs-tools.

use std::fs;
use std::path::Path;

use super::{pack, sample_image};
use crate::support::*;

/// Runs both programs, each in an empty directory.
#[track_caller]
fn compare(name: &str, configure: impl Fn(Run) -> Run) {
    let outcomes = [theirs(name), ours(name)].map(|run| {
        let scratch = scratch();
        let run = configure(run.current_dir(scratch.path()));
        (format!("{:?}", run.command), run.output())
    });
    let [(_, wanted), (command, found)] = outcomes;
    assert_eq!(found.status, wanted.status, "{command}\n{}{}", wanted.stderr, found.stderr);
    let wanted_text = wanted.text();
    let found_text = found.text();
    let difference = wanted_text.lines().zip(found_text.lines()).find(|(a, b)| a != b);
    assert!(found.stdout == wanted.stdout, "{command}\n(theirs, ours): {difference:#?}");
}

/// `line` has its words between commas, and `@` for the image.
#[track_caller]
fn compare_line(name: &str, image: &Path, line: &str) {
    let word = |word| if word == "@" { image } else { Path::new(word) };
    compare(name, |run| run.args(line.split(',').map(word)));
}

#[test]
fn listings_match_in_every_style_and_zone() {
    let scratch = scratch();
    let tree = scratch.path().join("tree");
    sample_tree(&tree);
    fs::write(tree.join("line\nbreak"), "").unwrap();
    for (name, id) in [("dev/null", 4_000_000_000), ("text", 4_000_000_000), ("dev/disk", NOBODY)] {
        std::os::unix::fs::lchown(tree.join(name), Some(id), Some(id)).unwrap();
    }
    for image in [pack(scratch.path(), "-comp lz4"), asset("gzip.sqfs")] {
        for style in ["-l", "-ll", "-lln", "-lc", "-llc", "-ll -full -d x/", "-lln -all-time 9"] {
            compare("unsquashfs", |run| run.words(style).arg(&image));
        }
        // The hour at which such a zone changes is a quirk of each C library.
        compare("unsquashfs", |run| run.env("TZ", "CET-1CEST").arg("-s").arg(asset("gzip.sqfs")));
        let zones =
            ["America/New_York", "Australia/Lord_Howe", ":Asia/Kathmandu", "Africa/Monrovia"];
        for zone in
            zones.into_iter().chain(["CET-1CEST,M3.5.0,M10.5.0/3", "<+03>-3", "", "Nowhere"])
        {
            for style in ["-lln -full", "-ll -UTC", "-s", "-s -UTC"] {
                compare("unsquashfs", |run| run.env("TZ", zone).words(style).arg(&image));
            }
        }
        compare("unsquashfs", |run| {
            let mut run = run.arg("-ll").arg(&image);
            run.command.env_remove("TZ");
            run
        });
    }
}

#[test]
fn the_same_entries_are_chosen() {
    let paths = "bin/su etc/deep/ etc/nothing/x data/blocks/x */passwd etc/* etc/.* [a-d]* d??/!(*-x) \
                 data/+([a-e]|mpty) links/dir/er etc/with\\ * etc/caf? *(d|e|v)/[[:alpha:]]*[!x]";
    for path in paths.replace("\\ ", "\\\0").split(' ').map(|path| path.replace('\0', " ")) {
        for options in ["-l", "-lc", "-l,-excludes", "-l,-no-wildcards", "-lc,-max-depth,2"] {
            compare_line("unsquashfs", &asset("gzip.sqfs"), &format!("{options},@,{path}"));
        }
    }
    for line in [
        "-l,-max-depth,0,@",
        "-l,-r,@,^d/^(null|e.+y)$,in",
        "-l,-r,-ex,^e/[[:space:]],;,@,t",
        "-l,-ex,... er/leaf,... *-x,indexed,;,@",
        "-l,-ex,etc,;,@,etc/passwd,tmp",
        "-l,-L,@,links/relative,links/absolute,links/dangling,links/loop,no/thing",
        "-l,-L,@,links/dir/../passwd",
        "-l,-match,@,links/dir",
        "-l,-match,@,links/dangling",
        "-l,-missing,@,links/absolute",
        "-l,-L,-r,@,bin",
        "-fstime,@",
        "-n,@",
        "-n,-p,1,-i,@,data",
        "-n,-q,-li,-d,out,@,etc,dev",
        "-pf,-,@,bin,data,etc,links,indexed,dev/[fns]*",
        "-pf,-,-all-time,7,-xattrs-exclude,kind,@,etc,data/hard",
    ] {
        compare_line("unsquashfs", &asset("gzip.sqfs"), line);
    }
    for line in [
        "@,data/*,links/relative",
        "@,etc/*",
        "@,missing,dev/null,links/loop,bin/su",
        "-no-exit-code,@,tmp,bin/su",
        "-no-wildcards,@,bin/*",
        "-r,@,^bin$/i",
    ] {
        compare_line("sqfscat", &asset("gzip.sqfs"), line);
    }
}

#[test]
fn the_superblock_is_described_alike_under_every_setting() {
    let scratch = scratch();
    fs::create_dir(scratch.path().join("tree")).unwrap();
    compare_line("unsquashfs", &pack(scratch.path(), ""), "-lc,@");
    fs::write(scratch.path().join("tree/file"), prose(9000)).unwrap();
    for options in [
        "-Xcompression-level 3",
        "-Xstrategy default,fixed -Xwindow-size 10",
        "-comp xz",
        "-comp xz -Xdict-size 8K",
        "-comp xz -Xbcj x86,arm,riscv",
        "-comp lzo -Xalgorithm lzo1x_1_11",
        "-comp lzo -Xcompression-level 2",
        "-comp lz4",
        "-comp lz4 -Xhc",
        "-comp zstd -Xcompression-level 3 -b 1M",
        "-comp zstd -no-compression",
        "-noI -no-exports -no-duplicates -always-use-fragments",
        "-noId -noD -noX",
        "-noF -no-xattrs",
        "-no-fragments",
    ] {
        compare_line("unsquashfs", &pack(scratch.path(), options), "-s,@");
    }
    compare_line("unsquashfs", &asset("streamed.sqfs"), "-s,@");
}

#[test]
fn reference_images_list_alike_wherever_squashfs_tools_reads_them() {
    let index = fs::read_to_string(shared("images/INDEX.tsv")).unwrap();
    let mut compared = 0;
    for row in index.lines().skip(1).map(|line| line.split('\t').collect::<Vec<_>>()) {
        let image = shared("images").join(row[0]);
        let configure = |run: Run, job| run.args([job, "-full", "-o", row[1]]).arg(&image);
        ours("unsquashfs").arg("-s").arg(&image).succeeds();
        // It also lists an LZMA image whose metadata happens to be uncompressed.
        if configure(theirs("unsquashfs"), "-l").output().status == Some(0) {
            for job in ["-s", "-lln", "-llc"] {
                compare("unsquashfs", |run| configure(run, job));
            }
            compared += 1;
        }
    }
    assert!(compared >= 30, "only {compared} images were compared");
}

#[test]
fn every_option_of_squashfs_tools_is_known() {
    for name in ["unsquashfs", "sqfscat"] {
        let help = theirs(name).arg("-help-all").succeeds().text();
        let options =
            help.lines().filter_map(|line| line.strip_prefix("\t-")?.split_whitespace().next());
        let spellings = options
            .flat_map(|it| [it.replace(['[', ']'], ""), it.split('[').next().unwrap().into()]);
        let spellings: Vec<String> = spellings.collect();
        assert!(spellings.len() > 30);
        for spelling in spellings {
            let outcome = ours(name).arg(format!("-{spelling}")).output();
            assert!(!outcome.stderr.contains("unknown option"), "{}", outcome.stderr);
        }
    }
}

#[test]
fn a_large_file_is_printed_alike() {
    let scratch = scratch();
    compare_line("sqfscat", &sample_image(scratch.path()), "@,text,sparse,many/2*");
}
