//! Disk images, ISOs and dm-verity images: their makers' tools make them, and judge our edits.

use std::fs;

use crate::support::{Desk, Outcome, Run, asset, noise, ours, scratch, theirs};

/// A directory with the filesystem `root.sfs`, in which commands run.
struct Workshop(tempfile::TempDir);

impl Workshop {
    fn new() -> Self {
        let workshop = Self(scratch());
        workshop.write("files/old", &noise(300_000, 1));
        workshop.write("files/kept", &noise(20_000, 2));
        workshop.write("new", &noise(1_200_000, 3));
        theirs("mksquashfs").words("files root.sfs -quiet").current_dir(&workshop.0).succeeds();
        workshop
    }

    fn write(&self, name: &str, bytes: &[u8]) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }

    #[track_caller]
    fn shell(&self, script: &str) -> Outcome {
        Run::new("sh").args(["-ec", script]).current_dir(&self.0).succeeds()
    }

    /// Makes `edited` of `image`, first grown and then shrunk. `judge` gets what the edit has said,
    /// and leaves the filesystem at the start of `found`.
    fn edit_both_ways(&self, judge: impl Fn(&str)) {
        let backhand = |words: &str| ours("backhand").words(words).current_dir(&self.0).succeeds();
        backhand("verify image");
        for (change, names) in [("--put new /new", "kept new old"), ("--rm /old", "kept")] {
            self.shell("rm -rf edited found unpacked");
            let said = backhand(&format!("edit image --quiet --output edited {change}")).stderr;
            backhand("verify edited");
            judge(&said);
            theirs("unsquashfs").words("-q -d unpacked found").current_dir(&self.0).succeeds();
            assert_eq!(self.shell("cd unpacked; echo *").text().trim(), names);
        }
    }
}

#[test]
fn sfdisk_and_sgdisk_find_their_tables_as_they_were() {
    for (make, judge) in [
        ("printf '2048,2048\n4096,4096\n8192,\n' | sfdisk -q image", "sfdisk --verify edited"),
        ("printf '2048,,5\n4096,4096\n10240,\n' | sfdisk -q image", "sfdisk --verify edited"),
        (
            "sgdisk -n 1:2048:4095 -n 2:4096:8191 -c 2:rootfs image",
            "sgdisk --verify edited | grep 'No problems found'",
        ),
    ] {
        let workshop = Workshop::new();
        workshop.shell(&format!("truncate -s 8M image; {make}"));
        workshop.shell("dd if=root.sfs of=image bs=1M seek=2 conv=notrunc");
        workshop.edit_both_ways(|said| {
            assert_eq!(said, "");
            workshop.shell(judge);
            let [old, new] = ["image", "edited"].map(|name| workshop.read(name));
            assert!(old[..2 << 20] == new[..2 << 20] && old[4 << 20..] == new[4 << 20..]);
            workshop.write("found", &new[2 << 20..4 << 20]);
        });
    }
}

#[test]
fn veritysetup_accepts_the_root_hash_that_is_printed() {
    for options in [
        "",
        "--format=0 --hash=sha1",
        "--hash=sha512 --data-block-size=512 --hash-block-size=1024 --salt=-",
        "--hash=sha224 --data-block-size=1024 --hash-block-size=4096",
    ] {
        let workshop = Workshop::new();
        let len = workshop.read("root.sfs").len();
        workshop.shell(&format!(
            "cp root.sfs image; veritysetup format image image --hash-offset={len} {options}"
        ));
        workshop.edit_both_ways(|said| {
            let word_after = |words| said.rsplit(words).next().unwrap().split([' ', ',']).next();
            let [root, offset] =
                ["root hash is ", "with hash offset "].map(|it| word_after(it).unwrap());
            workshop
                .shell(&format!("veritysetup verify edited edited {root} --hash-offset={offset}"));
            workshop.shell("cp edited found");
        });
    }
}

#[test]
fn veritysetup_accepts_the_facts_of_the_json_summary() {
    let desk = Desk::with(asset("gzip.sqfs"));
    desk.write("large", noise(50_000, 1));
    desk.shell("veritysetup format in in --hash-offset=$(stat -c %s in)").succeeds();
    let printed = desk.backhand("edit in -o out --put large /large --json").succeeds();
    let summary: serde_json::Value = serde_json::from_slice(&printed.stdout).unwrap();
    let [root, offset, blocks] = ["root_hash", "hash_offset", "data_blocks"]
        .map(|it| summary["facts"][it].as_str().unwrap());
    desk.shell(&format!("veritysetup verify out out {root} --hash-offset={offset}")).succeeds();
    desk.shell(&format!(
        "veritysetup dump out --hash-offset={offset} | grep -w 'Data blocks.*{blocks}'"
    ))
    .succeeds();
}

const BOOT: &str = "-b z/bios.img -c z/boot.cat -no-emul-boot -boot-load-size 4 -boot-info-table \
    --sort-weight -1 /z";

/// The filesystem lies before the boot images, so that they move.
fn make_iso(workshop: &Workshop, command: &str) {
    workshop
        .write("iso/z/bios.img", &[&[0; 64], &b"\xfb\xc0\x78\x70"[..], &noise(8000, 4)].concat());
    workshop.write("iso/z/efi.img", &noise(64 << 10, 5));
    workshop.write(&format!("iso/z/1/2/3/4/5/6/7/8/{}", "long".repeat(60)), &noise(1 << 20, 6));
    // ISOLINUX begins with code that does nothing, which leaves room for Apple's header.
    workshop.write("mbr", &[&[0x33, 0xed][..], &[0x90; 30], &noise(400, 7)].concat());
    workshop.shell(
        "mkdir iso/live; cp root.sfs iso/live; cd iso/live; sha512sum root.sfs > root.sha512
        cd ..; md5sum ./live/* ./z/efi.img > md5sum.txt",
    );
    workshop.shell(command);
}

#[test]
fn xorriso_reads_the_files_and_the_boot_equipment() {
    let mkisofs = |options: &str| format!("xorriso -as mkisofs -r -J -o image {options} iso");
    let efi = "-eltorito-alt-boot -e z/efi.img -no-emul-boot";
    let appended = "-partition_offset 16 -append_partition 2 0xef iso/z/efi.img -appended_part_as_gpt \
        -eltorito-alt-boot -e --interval:appended_partition_2:all:: -no-emul-boot";
    for command in [
        mkisofs("-iso-level 4 -rr_reloc_dir moved"),
        mkisofs(&format!(
            "{BOOT} -isohybrid-mbr mbr {efi} -isohybrid-gpt-basdat -isohybrid-apm-hfsplus"
        )),
        mkisofs(&format!("{BOOT} -isohybrid-mbr mbr {appended}")),
        mkisofs(&format!("{BOOT} --grub2-boot-info --grub2-mbr mbr {appended}")),
        "xorriso -outdev image -joliet on -map iso /".into(),
    ] {
        let workshop = Workshop::new();
        make_iso(&workshop, &command);
        // xorriso names a partition's file or a boot option only if the numbers still agree. Those
        // numbers change, and with them whether the image is a whole number of cylinders.
        let equipment = |image: &str| {
            let report =
                format!("xorriso -indev {image} -report_el_torito plain -report_system_area plain");
            let report = workshop.shell(&report).text().replace("cyl-align-on", "cyl-align-off");
            let lines = report.lines().filter(|line| !line.starts_with("System area options"));
            let words = lines.flat_map(str::split_whitespace);
            words.filter(|word| word.parse::<u64>().is_err()).collect::<Vec<_>>().join(" ")
        };
        workshop.edit_both_ways(|said| {
            assert_eq!(said, "", "{command}");
            assert_eq!(equipment("edited"), equipment("image"), "{command}");
            for (tree, check) in [("any", "diff -r -x 'b*' iso/z out/z"), ("norock", "true")] {
                workshop.shell(&format!(
                    "rm -rf out
                    xorriso -abort_on SORRY -read_fs {tree} -indev edited -osirrox on -extract / out
                    chmod -R u+w out; {check}; cp out/live/root.sfs found
                    cd out; md5sum -c md5sum.txt; cd live; sha512sum -c root.sha512"
                ));
            }
        });
    }
}

#[test]
fn checkisomd5_accepts_the_renewed_sums() {
    let workshop = Workshop::new();
    make_iso(&workshop, "xorriso -as mkisofs -r -J -o image iso; implantisomd5 image");
    workshop.edit_both_ways(|said| {
        assert_eq!(said, "");
        workshop.shell("checkisomd5 edited");
        workshop.shell("xorriso -indev edited -osirrox on -extract /live/root.sfs found");
    });
}
