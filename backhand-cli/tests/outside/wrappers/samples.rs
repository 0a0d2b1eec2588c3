//! Every sample of today's wrappers, before an independent judge.

use std::path::{Path, PathBuf};

use backhand::{Firmware, Image};

use crate::support::*;

struct Sample {
    name: String,
    path: PathBuf,
    /// As the index has it: a number, `unbounded`, or `-` where it is not known.
    room: String,
}

fn samples() -> Vec<Sample> {
    let index = std::fs::read_to_string(shared("wrapped/INDEX.tsv")).unwrap();
    let sample = |line: &str| {
        let fields: Vec<_> = line.split('\t').collect();
        let path = shared(&format!("wrapped/{}", fields[0]));
        Sample { name: fields[0].into(), path, room: fields[2].into() }
    };
    let samples: Vec<_> = index.lines().skip(1).map(sample).collect();
    assert!(samples.len() >= 40);
    samples
}

/// The judge accepts `out` as an edit of `original`, and squashfs-tools reads what it finds there.
fn judge(desk: &Desk, original: &Path) -> Image<'static> {
    let judge = Run::new("python3").arg(shared("checks/wrapped.py"));
    desk.run(judge, "out judged --like").arg(original).succeeds();
    desk.backhand("verify out").succeeds();
    let report = desk.backhand("diff in out --layers").exits(1).text();
    assert!(report.ends_with(", 0 differences outside the filesystem\n"), "{original:?}: {report}");
    desk.run(theirs("unsquashfs"), "-l judged").succeeds();
    desk.image("judged")
}

fn check(sample: &Sample) {
    let Sample { name, path, .. } = sample;
    let desk = Desk::with(path);
    desk.backhand("verify in").succeeds();
    if name.starts_with("rauc") {
        desk.backhand("edit in -o out --put new /new").exits(1).says("--bare");
        desk.backhand("edit in -o out --put new /new --bare").succeeds();
        return assert_eq!(desk.image("out").read("new").unwrap(), b"new\n");
    }
    let image = Image::open(path).unwrap();
    let room = Firmware::new(&image).unwrap().room();
    match &sample.room[..] {
        "unbounded" => assert_eq!(room, None, "{name}"),
        "-" => {}
        stated => assert_eq!(room, stated.parse().ok(), "{name}"),
    }

    let growth = room.map_or(200_000, |room| 200_000.min(room / 2)) as usize;
    desk.write("more", noise(growth, 1));
    desk.backhand("edit in -o out --put more /more").succeeds();
    assert!(judge(&desk, path).read("more").unwrap() == desk.read("more"), "{name}");

    let files = image.walk().map(Result::unwrap).filter(|it| it.metadata().is_file());
    let largest = files.max_by_key(|it| it.metadata().len()).unwrap();
    desk.backhand("edit in -o out --rm").arg(&*largest.path()).succeeds();
    assert!(!judge(&desk, path).exists(largest.path()).unwrap(), "{name}");

    desk.backhand("wrap in in -o out").succeeds();
    assert!(desk.read("out") == desk.read("in"), "{name} is not rebuilt as it was");

    if let Some(room) = room {
        desk.write("more", noise(room as usize + 4096, 1));
        desk.backhand("edit in -o refused --put more /more").exits(1).says("too large");
        assert!(!desk.at("refused").exists(), "{name}");
    }
}

#[test]
fn every_sample_verifies_grows_shrinks_and_is_refused_past_its_room() {
    let fails = |sample: &Sample| std::panic::catch_unwind(|| check(sample)).is_err();
    let failed: Vec<_> = samples().into_iter().filter(fails).map(|sample| sample.name).collect();
    assert!(failed.is_empty(), "{failed:?}");
}

#[test]
fn every_sample_unpacks_and_packs_as_a_user() {
    for Sample { name, path, .. } in samples().iter().filter(|it| !it.name.starts_with("rauc")) {
        let desk = Desk::with(path);
        let script = "backhand unpack in work; cp new work/root/new; backhand pack work out";
        desk.shell_as_user(script).succeeds();
        assert_eq!(judge(&desk, path).read("new").unwrap(), b"new\n", "{name}");
    }
}

#[test]
fn the_scripts_of_known_faults_pass() {
    let binaries = &our_commands();
    let scripts = std::fs::read_dir(shared("faults")).unwrap().map(Result::unwrap);
    let scripts: Vec<_> =
        scripts.filter(|it| it.file_name().as_encoded_bytes().starts_with(b"wrapper-")).collect();
    assert!(scripts.len() >= 6);
    for script in scripts {
        Run::new("bash").arg(script.path()).arg(binaries).succeeds();
    }
}
