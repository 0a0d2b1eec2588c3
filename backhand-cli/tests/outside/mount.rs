//! `backhand mount`, beside the kernel's own driver.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use rustix::fs::{SeekFrom, seek};
use tempfile::TempDir;

use crate::support::*;

struct Mounted(TempDir);

impl Mounted {
    fn new(image: &Path, words: &str) -> Self {
        let point = scratch();
        ours("backhand").arg("mount").arg(image).arg(point.path()).words(words).succeeds();
        Self(point)
    }

    fn at(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }
}

impl Drop for Mounted {
    fn drop(&mut self) {
        Run::new("umount").arg("--lazy").arg(self.0.path()).output();
    }
}

/// With the image `sample` of every kind of entry.
fn desk_with_sample(options: &str) -> Desk {
    let desk = Desk::with(asset("firmware.bin"));
    sample_tree(&desk.at("tree"));
    desk.shell("mkdir -m 777 m; cp /bin/cat tree/bin/; echo secret > tree/shut; chmod 0 tree/shut")
        .succeeds();
    desk.run(theirs("mksquashfs"), &format!("tree sample -quiet {options}")).succeeds();
    desk
}

/// Runs `script` in a namespace of its own, so that no mount outlives it. There `/dev/fuse` has the
/// mode that udev gives it, `user` runs a command as nobody, and `ready` waits for the mount on `m`.
fn confined(desk: &Desk, script: &str) -> Run {
    let set_up = r#"
        mkdir -p private; mount -t tmpfs tmpfs private; cp "$(command -v backhand)" private/
        PATH=$PWD/private:/usr/bin:/bin; mknod -m 666 private/fuse c 10 229; mount --bind private/fuse /dev/fuse
        user() { setpriv --reuid 65534 --regid 65534 --clear-groups "$@"; }
        is_mounted() { grep -q " $PWD/m " /proc/self/mounts; }
        ready() { timeout 20 bash -c "until grep -q ' $PWD/m ' /proc/self/mounts; do sleep 0.02; done"; }
        fails() { ! "$@"; }
        trap 'umount -l m 2> /dev/null || true' EXIT
    "#;
    desk.write("script", format!("{set_up}{script}"));
    desk.shell("timeout 120 unshare --mount bash -eu -o pipefail script")
}

fn all_that_programs_see(top: &Path) -> String {
    let script =
        "find . -printf '%p %i %n %s %b %m %U %G %A@ %C@ %T@ %l\n'; ls -fi etc many; stat -c %i .
        stat -f -c '%s %S %b %f %a %c %d %l' .; getfattr -hRd -m - .; getfattr -n user.none . 2>&1
        getfattr -n system.none . 2>&1
        stat $(printf '%0256d %0257d' 1 1) 2>&1; touch new 2>&1; true";
    Run::new("bash").arg("-c").arg(script).current_dir(top).succeeds().text()
}

/// Where the data and the holes of a file begin, in turn.
fn extents(path: &Path) -> Vec<u64> {
    let file = File::open(path).unwrap();
    let mut starts = Vec::new();
    while let Ok(data) = seek(&file, SeekFrom::Data(starts.last().copied().unwrap_or(0))) {
        starts.extend([data, seek(&file, SeekFrom::Hole(data)).unwrap()]);
    }
    starts
}

#[test]
fn it_shows_what_the_kernel_shows() {
    for options in ["", "-no-xattrs -no-exports -comp xz"] {
        let desk = desk_with_sample(options);
        let kernel = Mount::image(&desk.at("sample"));
        let wanted = describe(kernel.path());
        let mounted = Mounted::new(&desk.at("sample"), "");
        let [ours, theirs] = [&mounted.at(""), kernel.path()].map(all_that_programs_see);
        ours.lines().zip(theirs.lines()).for_each(|(ours, theirs)| assert_eq!(ours, theirs));
        assert_eq!(ours.len(), theirs.len());
        assert_same_tree(&wanted, &describe(&mounted.at("")));
        assert_eq!(
            extents(&mounted.at("sparse")),
            [0, 128 << 10, 2 << 20, (2 << 20) + (128 << 10)]
        );

        // Without a listing first, each entry comes from a lookup.
        let fresh = Mounted::new(&desk.at("sample"), "");
        let names = wanted.keys().filter(|name| !name.contains('\\'));
        let stat = |top: &Path| {
            Run::new("stat")
                .words("-c %n,%i,%h,%b")
                .args(names.clone())
                .current_dir(top)
                .succeeds()
                .text()
        };
        assert_eq!(stat(&fresh.at("")), stat(kernel.path()));
    }
}

fn indexed(folder: &str) -> Vec<PathBuf> {
    let index = fs::read_to_string(shared(&format!("{folder}/INDEX.tsv"))).unwrap();
    let names = index.lines().skip(1).map(|line| line.split('\t').next().unwrap());
    names.map(|name| shared(folder).join(name)).collect()
}

#[test]
fn every_reference_image_equals_its_manifest() {
    let images = indexed("images");
    assert!(images.len() > 60);
    for image in images {
        println!("{}", image.display());
        let manifest = read_manifest(&image);
        assert_same_tree(&manifest, &as_in(&manifest, describe(&Mounted::new(&image, "").at(""))));
    }
}

#[test]
fn every_wrapper_is_seen_through() {
    let images = indexed("wrapped");
    assert!(images.len() > 40);
    for image in images {
        let tree = Desk::with(&image).tree("in");
        assert_same_tree(&tree, &describe(&Mounted::new(&image, "").at("")));
    }
}

#[test]
fn eight_readers_at_once_get_the_right_bytes() {
    let desk = Desk::with(asset("firmware.bin"));
    // Together they are larger than the cache, so blocks are dropped while others read them.
    let files: Vec<_> = (0..8).map(|seed| noise(7 << 20 | 999, seed)).collect();
    (0..).zip(&files).for_each(|(name, content)| desk.write(&format!("tree/{name}"), content));
    desk.run(ours("mksquashfs"), "tree image -quiet -comp lz4 -tailends").succeeds();
    let mounted = Mounted::new(&desk.at("image"), "");
    let read = |reader: usize| {
        for pick in noise(1200, reader as u64 + 99).chunks(4) {
            let name = usize::from(pick[0] % 8);
            let offset = usize::from(u16::from_le_bytes([pick[1], pick[2]])) * 107;
            let mut found = vec![0; usize::from(pick[3]) * 997];
            File::open(mounted.at(&name.to_string()))
                .unwrap()
                .read_exact_at(&mut found, offset as u64)
                .unwrap();
            assert!(files[name][offset..].starts_with(&found), "{name} at {offset}");
        }
        assert!(fs::read(mounted.at(&(reader / 2).to_string())).unwrap() == files[reader / 2]);
    };
    std::thread::scope(|scope| (0..8).for_each(|reader| drop(scope.spawn(move || read(reader)))));
}

#[test]
fn damage_fails_one_read_and_limits_bound_one_request() {
    let desk = Desk::with(asset("firmware.bin"));
    let content = prose(3 << 20);
    desk.write("tree/file", &content);
    desk.run(ours("mksquashfs"), "tree image -quiet -comp gzip").succeeds();
    let mut image = desk.read("image");
    let middle = image.len() / 2;
    image[middle..middle + 8].fill(0xff);
    desk.write("image", image);

    let mounted = Mounted::new(&desk.at("image"), "--limit max-output=1M");
    let file = File::open(mounted.at("file")).unwrap();
    let mut errors = Vec::new();
    for (offset, wanted) in (0..).step_by(128 << 10).zip(content.chunks(128 << 10)) {
        let mut found = vec![0; wanted.len()];
        match file.read_exact_at(&mut found, offset) {
            Ok(()) => assert!(found == wanted),
            Err(error) => errors.push(error.raw_os_error()),
        }
    }
    assert_eq!(errors, [Some(libc::EIO)]);
    confined(&desk, "mkdir m; backhand mount -f image m & ready; fails cat m/file > /dev/null; umount m; wait $!")
        .succeeds()
        .says("damaged image");
}

#[test]
fn every_way_of_ending_leaves_nothing_behind() {
    let desk = desk_with_sample("");
    let script = "
        set -m
        for end in 'umount m' 'fusermount3 -u m' 'kill -INT $!' 'kill -TERM $!' 'exec 3< m/text; kill -HUP $!'; do
            backhand mount --foreground sample m & ready
            cmp m/text tree/text
            eval \"$end\"; wait $!; exec 3<&-
            fails is_mounted
        done
        backhand mount - m < sample 2>&1 | cat; cmp m/text tree/text; umount m
        backhand mount -f sample m & ready; kill -KILL $!; fails wait $!
        fails backhand mount sample m";
    confined(&desk, script).succeeds().says("a mount whose program has ended is still there");
}

#[test]
fn ending_takes_no_other_mount_along() {
    let desk = desk_with_sample("");
    let script = "
        backhand mount -f sample m & ready; exec 3< m/text; umount -l m
        mount -t tmpfs tmpfs m; kill $!; wait $!; umount m; exec 3<&-
        backhand mount -f sample m & ready; ls m > /dev/null
        mount -t tmpfs tmpfs m; touch m/kept; kill $!; fails wait $!; ls m/kept; umount m; umount m
        flock lock backhand mount sample m; flock -n lock true";
    confined(&desk, script).succeeds().says("moved or covered");
}

#[test]
fn a_long_walk_gets_the_right_bytes() {
    let desk = Desk::with(asset("firmware.bin"));
    for number in 0..1500 {
        desk.write(
            &format!("tree/{:02}/{number:04}", number / 70),
            noise(number * 37 % 9000, number as u64),
        );
    }
    let script = "mkdir m; backhand mksquashfs tree image -quiet -b 8K -comp lz4 > /dev/null; backhand mount image m --threads 2
        tar -c --sort=name -C m . | tar -x -C private; for name in $(ls tree); do diff -r tree/$name private/$name; done";
    confined(&desk, script).succeeds();
}

#[test]
fn an_ordinary_user_reads_everything_and_runs_programs() {
    let desk = desk_with_sample("");
    let script = "
        user backhand mount sample m
        grep \" $PWD/m \" /proc/self/mounts | grep -q ro,nosuid,nodev
        [ $(user m/bin/cat m/shut) = secret ]
        fails user test -x m/text; user test -x m/bin/cat; fails cat m/text
        user fusermount3 -u m; fails is_mounted
        user unshare -Urm sh -c 'backhand mount sample m; cat m/shut; umount m' | grep -x secret
        fails user backhand mount sample tree; fails user backhand mount sample m -o allow_other
        chmod 600 /dev/fuse; fails user backhand mount sample m
        mount -t tmpfs tmpfs /dev; fails backhand mount -f sample m; umount /dev";
    let outcome = confined(&desk, script).succeeds().says("able to write to the directory");
    outcome.says("user_allow_other").says("may not open /dev/fuse").says("modprobe fuse");
}

#[test]
fn options_have_their_usual_meaning() {
    let desk = desk_with_sample("");
    let script = "
        backhand mount sample m -o allow_other,ro
        user cat m/etc/passwd > /dev/null; fails user cat m/shut; fails cat m/dev/null; umount m
        backhand mount sample m -o dev,noexec; cat m/dev/null; fails m/bin/cat m/shut; umount m
        backhand mount sample m -o subdir=/config -o uid=7,gid=8
        [ $(stat -c %u:%g m/passwd) = 7:8 ]; umount m
        cat sample sample > two; backhand mount two m -o offset=$(stat -c %s sample); cmp m/text tree/text; umount m
        cp sample moving; backhand mount moving m; setfattr -n user.a moving; mv moving moved
        cmp m/bin/cat tree/bin/cat; backhand edit moved -qi --rm /text; cmp m/text tree/text";
    confined(&desk, script).succeeds();
    for (words, status, cause) in [
        ("sample m -o rw", 2, "read-only"),
        ("sample m -o colour", 2, "-o colour: there is no such"),
        ("sample m -o subdir=/text", 1, "/text: not a directory"),
        ("sample missing", 1, "cannot mount on missing"),
        ("sample new", 1, "cannot mount on new"),
        ("new m", 1, "not a SquashFS image"),
    ] {
        desk.backhand(&format!("mount {words}")).exits(status).says(cause);
    }
}
