//! One command line gives one mounted tree, from our programs and from squashfs-tools.

use std::fs;
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use super::mounted;
use crate::support::{Mount, Run, Tree, assert_same_tree, ours, sample_tree, scratch, theirs};

/// Runs each line in a shell, in a directory with the sample tree as `a` and a small one as `b`.
/// `$MK` and `$TAR` are the programs, and `$O` is the image.
fn compare(lines: &[&str]) {
    let work = scratch();
    sample_tree(&work.path().join("a"));
    let setup = "rm -r a/many; setfattr -x user.empty a/text; mkdir -p b/etc b/mnt; echo 1 >b/text
        echo 2 >b/etc/own; ln a/etc/passwd b/linked; touch -d @1000000 b/* b/etc/own b a";
    Run::new("sh").args(["-ec", setup]).current_dir(work.path()).succeeds();
    for line in lines {
        println!("{line}");
        let [wanted, found] = [theirs, ours].map(|suite| outcome(suite, line, work.path()));
        assert_same_tree(&wanted.0, &found.0);
        assert_eq!(wanted.1, found.1);
    }
}

/// The tree and the settings of the image, with every reading of the clock as 0.
fn outcome(suite: fn(&str) -> Run, line: &str, directory: &Path) -> (Tree, String) {
    let output = scratch();
    let image = output.path().join("image");
    let shell = Run::new("sh").args(["-ec", line]).current_dir(directory).env("O", &image);
    let [mksquashfs, sqfstar] = ["mksquashfs", "sqfstar"].map(suite);
    let shell = shell.env("MK", mksquashfs.command.get_program()).env("HOME", output.path());
    shell.env("TAR", sqfstar.command.get_program()).succeeds();
    let recently = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs() as i64 - 3600;
    let timeless = |time: i64| if time > recently { 0 } else { time };
    let mut tree = mounted(&image);
    tree.values_mut().for_each(|entry| entry.mtime = timeless(entry.mtime));
    let bytes = fs::read(&image).unwrap();
    let created = timeless(u32::from_le_bytes(bytes[8..12].try_into().unwrap()).into());
    // Block size, then compressor, block size again and flags.
    (tree, format!("{created} {:x?} {:x?}", &bytes[12..16], &bytes[20..26]))
}

#[test]
fn sources() {
    compare(&[
        "$MK a $O",
        "$MK a $O -keep-as-directory -no-hardlinks",
        "$MK a/etc b/etc b/linked a/text b/text a/config $O",
        "$MK a/config/ $O",
        "$MK a/etc/.. b/. $O -max-depth 2",
        "$MK a $O -max-depth 1",
        "$MK /dev/null $O -comp zstd",
        "$MK a/etc/deep ./a/bin/tool b $O -no-strip",
        "cd b; $MK ../a/etc/deep/er $O -tarstyle",
        "cd a; find . ! -name passwd | $MK - $O -cpiostyle",
        "printf 'a/etc\\0b/etc/own\\0' | $MK - $O -cpiostyle0",
    ]);
}

#[test]
fn layout() {
    compare(&[
        "$MK b $O -comp xz -b 1M -Xbcj x86,arm -no-exports -always-use-fragments",
        "$MK b $O -comp lz4 -Xhc -no-fragments -no-duplicates",
        "$MK b $O -no-compression",
        "$MK b $O -noI -noD",
        "$MK b $O -noId -noF -noX -Xcompression-level 4 -processors 1 -mem 64M -no-recovery",
    ]);
}

#[test]
fn owners_modes_and_times() {
    compare(&[
        "$MK a $O -all-root -root-uid 7 -root-mode g+w -all-time 100 -root-time 5",
        "$MK a $O -force-uid daemon -force-gid 9 -force-dir-mode 700 -force-file-mode go-r,u+X",
        "$MK a b $O -uid-gid-offset 100 -root-gid 1 -root-mode 751 -root-time 86400 -fstime 7",
        "$MK a b $O -repro -p 'new d 755 0 0'",
        "$MK a $O -repro-time '1 Jan 2020'",
        "$MK a $O -inode-time inode -p 'new D 1700000000 755 0 0'",
        "$MK a/text $O -root-time inode",
        "SOURCE_DATE_EPOCH=1601000000 $MK a b $O -p 'new d 755 0 0'",
    ]);
}

#[test]
fn excludes() {
    compare(&[
        "$MK a $O -e bin/tool etc/deep/ config missing",
        "$MK a b $O -e etc ./a/dev $PWD/b/text",
        "$MK a $O -wildcards -e 'etc/*' '... t??l' 'dev/!(null|fifo)'",
        "$MK a b $O -wildcards -e text a/bin/tool '... deep/er'",
        "$MK a $O -regex -e '^e/^[dp]' '... ^t(win|ext)$'",
        "printf '# note\\n  dev\\netc/with space*\\n' > $O.ef; $MK a $O -ef $O.ef -wildcards",
        "$MK a/etc b $O -no-strip -wildcards -e a/etc/deep b/text",
    ]);
}

#[test]
fn xattrs() {
    compare(&[
        "$MK a $O -no-xattrs",
        "$MK a $O -no-xattrs -xattrs-add user.a=1",
        "$MK a $O -xattrs-exclude '^user\\.l' -xattrs-add user.a=0x00ff -xattrs-add trusted.b=0sYWJj",
        "$MK a b $O -xattrs-include '^(trusted|security)' -xattrs-add 'user.t=0ta\\012b'",
    ]);
}

#[test]
fn pseudo_definitions() {
    compare(&[
        "$MK b $O -p 'd/c c 600 root daemon 5 1' -p 'd D 5 711 1 2' -p 'd/b B 6 660 0 6 259 70000' \
         -p '\"a b\" f 4755 0 0 printf hi' -p 'l L a\\ b' -p 's S 7 600 3 4 x  y' -p 'p i 644 0 0 f' \
         -p 'q I 8 644 0 0 s' -p 'text m 600 9 9' -p 'etc M 9 700 8 8' -p 'etc/own x user.k=v w'",
        "$MK b $O -p 'text d 755 0 0' -p 'etc d 700 1 1' -p 'gone m 600 0 0' -p '/ d 700 1 1'",
        "$MK b $O -p 'one l b/text' -p 'two h a/bin/sh' -p 'three l a/bin/sh' -p 'four l a/bin/tool'",
        "$MK b $O -pd 'D 5 711 3 4' -p 'x/y/z d 755 0 0' -p 'etc/j/k i 600 0 0 s'",
        "$MK b $O -pd 'D 5 711 3 4' -p 'q/r m 700 0 0'",
        "$MK - $O -p '/ D 5 700 1 1' -p '/ x user.r=1' -p 'f F 6 644 0 0 seq 99999' -root-uid 4",
        "$MK b $O -all-root -force-file-mode 600 -p 'n d 755 8 9' -p 'text m 444 3 3'",
        "$MK b $O -all-root -force-file-mode 600 -p 'n d 755 8 9' -p 'text m 444 3 3' \
         -pseudo-override -uid-gid-offset 10",
    ]);
}

#[test]
fn archives() {
    compare(&[
        "tar -cf - --xattrs --xattrs-include='*' a b | $TAR $O",
        "tar -cf - a/etc/passwd b | $TAR -default-mode 700 -default-uid 3 -root-gid 4 -exports $O",
        "tar -cf - a | $TAR -no-hardlinks -no-tailends -repro $O 'a/d*' '... leaf'",
        "tar -cf - --owner=daemon:77 b | $TAR -p 'b/n c 600 0 0 1 3' $O",
        "tar -cf - --owner=daemon:77 b | $MK - $O -tar -numeric-owner -regex -e b/^t",
        "(tar -cf - a/bin; tar -cf - b) | $TAR -ignore-zeros -all-root $O",
    ]);
}

#[test]
fn appending() {
    compare(&[
        "$MK a/etc $O -comp xz -b 4K; $MK b $O -comp gzip -no-exports -root-becomes old",
        "$MK a/dev a/text $O; $MK b $O -all-root -all-time 5 -p 'new d 700 0 0'; $MK b/text $O",
        "$MK a $O -no-fragments; $MK b/etc $O -no-strip",
    ]);
}

#[test]
fn mount_points() {
    let other = Mount::tmpfs(1 << 20);
    fs::create_dir_all(other.path().join("dir/inside")).unwrap();
    fs::write(other.path().join("file"), "x").unwrap();
    // A namespace of its own takes the mounts away with the shell.
    let line = |option: &str| {
        let mount = format!(
            "mount --bind {0}/dir b/mnt; mount --bind {0}/file b/text",
            other.path().display()
        );
        format!("unshare -m sh -ec '{mount}; $MK b $O {option}'")
    };
    compare(&[&line(""), &line("-one-file-system"), &line("-one-file-system-x")]);
}
