//! `-reuse`, its variable, and `-smallest`.

use std::fs;

use super::Work;

const FLAGS: &str = "-repro-time 1 -b 4K -no-progress";

fn work() -> Work {
    let work = Work::new();
    let lines: Vec<_> = (0..4000).map(|it| format!("line {}\n", it * it)).collect();
    work.write("src/large", &lines.concat()[..10 << 12]);
    work
}

#[test]
fn the_image_that_is_replaced_is_reused() {
    let work = work();
    let first = work.pack(FLAGS).env("BACKHAND_REUSE", "1").succeeds();
    assert!(first.stderr.is_empty() && !first.text().contains("Reused"));
    for (words, variable) in
        [("-reuse out", "0"), ("", "1"), ("", "out"), ("-reuse out", "missing")]
    {
        work.write("src/a", format!("{words} {variable}"));
        let outcome = work.pack(FLAGS).words(words).env("BACKHAND_REUSE", variable).succeeds();
        assert!(outcome.text().contains("Reused 10 of 11 blocks"), "{}", outcome.text());
        work.run("mksquashfs", "src cold -noappend").words(FLAGS).succeeds();
        assert!(fs::read(work.at("out")).unwrap() == fs::read(work.at("cold")).unwrap());
    }
}

#[test]
fn an_image_that_is_of_no_use_is_named_and_passed_over() {
    let work = work();
    work.run("mksquashfs", "src cold").words(FLAGS).succeeds();
    work.run("mksquashfs", "src xz -comp xz").words(FLAGS).succeeds();
    work.run("mksquashfs", "src small -smallest").words(FLAGS).succeeds();
    work.write("cut", &fs::read(work.at("cold")).unwrap()[..2000]);
    for (old, why) in [
        ("missing", "No such file"),
        ("src", "not a file"),
        ("src/large", "SquashFS"),
        ("cut", "cut short"),
        ("xz", "another compressor"),
        ("small", "another effort"),
    ] {
        let outcome = work.pack(FLAGS).arg("-reuse").arg(old).succeeds();
        outcome.says(&format!("not reusing {old}: ")).says(why);
        assert!(fs::read(work.at("out")).unwrap() == fs::read(work.at("cold")).unwrap());
    }
}
