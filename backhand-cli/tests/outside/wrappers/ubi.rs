//! The kernel's UBI driver attaches edited images and dumps, on simulated NAND flash.

use super::guest;
use crate::support::*;

const BLOCK: usize = 128 << 10;
const DATA_OFFSET: usize = 4096;

/// `flash DISK` puts a disk into a fresh partition of 64 blocks and attaches it.
const FUNCTIONS: &str = r#"
flash() {
    modprobe nandsim id_bytes=0x20,0xf1,0x00,0x15 parts=64
    dd if=$1 of=/dev/mtd0 bs=128k 2> /dev/null
    dmesg -c > /dev/null
    modprobe ubi mtd=0,2048 $2
}
show() {
    echo "=== $1"
    flash $1 block=0,rootfs
    mount -t squashfs -o ro /dev/ubiblock0_1 /mnt && (cd /mnt; md5sum *; md5sum < /dev/ubi0_0)
    umount /mnt
    dmesg | grep -iE 'error|warn|corrupt|fail|corrupted PEBs: [^0]' | grep -v 'corrupted PEBs: 0'
    rmmod ubi nandsim
}
"#;

/// `NAME.ubi`, with `root.sqfs` in the volume `rootfs`.
fn ubinize(desk: &Desk, name: &str, rootfs: &str, data: &str) {
    let volume = |id, name| format!("[{name}]\nmode=ubi\nvol_id={id}\nvol_name={name}\n");
    let ini = [
        volume(0, "kernel") + "vol_type=static\nimage=kernel\n",
        volume(1, "rootfs") + "image=root.sqfs\n" + rootfs + "\n",
        volume(2, "data") + "vol_size=1MiB\n" + data + "\n",
    ];
    desk.write("ini", ini.concat());
    desk.shell(&format!("ubinize -o {name}.ubi -p 128KiB -m 2048 -s 2048 ini")).succeeds();
}

fn desk_with_root() -> Desk {
    let desk = Desk::with(asset("xz.sqfs"));
    desk.write("kernel", noise(9000, 1));
    desk.write("root/old", noise(400_000, 2));
    desk.write("root/kept", prose(5000));
    desk.write("big", noise(500_000, 3));
    desk.run(theirs("mksquashfs"), "root root.sqfs -quiet -no-progress").succeeds();
    desk
}

/// Edits `NAME.ubi` both ways. Returns each result's name, and what `show` should print for it.
fn grow_and_shrink(desk: &Desk, name: &str) -> [(String, String); 2] {
    [("grown", "--put big /big", "big root/kept root/old"), ("shrunk", "--rm /old", "root/kept")]
        .map(|(result, operation, files)| {
            let result = format!("{name}-{result}");
            desk.backhand(&format!("edit {name}.ubi --strict -o {result} {operation}")).succeeds();
            let digests = desk.shell(&format!("md5sum {files}; md5sum < kernel")).succeeds().text();
            (result, digests.replace("root/", ""))
        })
}

/// For each disk, the digests of its files and of its kernel, and the driver's complaints.
fn attach(desk: &Desk, disks: &[&str]) -> Vec<String> {
    let letters = ('a'..).take(disks.len());
    let shows: String = letters.map(|letter| format!("show /dev/vd{letter}\n")).collect();
    let console = guest::boot(desk, &format!("{FUNCTIONS}{shows}echo '=== end'"), disks);
    let reports = console.split("=== ").skip(1).map(|it| it.split_once('\n').unwrap().1.to_owned());
    let reports: Vec<_> = reports.collect();
    assert_eq!(reports.len(), disks.len() + 1, "{console}");
    reports
}

#[test]
fn the_kernel_attaches_edited_static_and_dynamic_volumes() {
    let desk = desk_with_root();
    ubinize(&desk, "static", "vol_type=static", "vol_flags=autoresize");
    ubinize(&desk, "dynamic", "vol_type=dynamic", "vol_flags=autoresize");
    let edits = ["static", "dynamic"].map(|name| grow_and_shrink(&desk, name)).concat();

    // A stale CRC is only a line in the log, so this one shows that the log is read. The changed
    // byte is the last of the padding behind the filesystem.
    let mut stale = desk.read("static-shrunk");
    let block = stale.len() - BLOCK;
    let last = stale.iter().rposition(|byte| *byte != 0xff).unwrap();
    assert!(last > block + DATA_OFFSET && stale[last] == 0);
    stale[last] = 1;
    desk.write("stale", stale);

    let disks: Vec<_> = edits.iter().map(|(name, _)| name.as_str()).chain(["stale"]).collect();
    let reports = attach(&desk, &disks);
    for ((name, wanted), report) in edits.iter().zip(&reports) {
        assert_eq!(report, wanted, "{name}");
    }
    assert!(reports[edits.len()].contains("warning"), "{}", reports[edits.len()]);
}

#[test]
fn the_kernel_attaches_an_edit_of_its_own_dump() {
    let desk = desk_with_root();
    // The first leaves blocks unreserved. In the second, `data` takes all that `rootfs` has not.
    ubinize(&desk, "loose", "vol_type=static", "");
    ubinize(&desk, "full", "vol_type=dynamic\nvol_size=1MiB", "vol_flags=autoresize");
    let size = desk.read("root.sqfs").len();
    desk.shell("truncate -s 8M loose-dump.ubi full-dump.ubi").succeeds();
    let script = format!(
        "{FUNCTIONS}
        use() {{
            flash $1
            head -c {size} /dev/vda > /root.sqfs
            ubiupdatevol /dev/ubi0_1 /root.sqfs && ubiupdatevol /dev/ubi0_2 /init && echo updated
            sleep 1
            rmmod ubi
            dd if=/dev/mtd0 of=$2 bs=128k conv=fsync
            rmmod nandsim
        }}
        use /dev/vdb /dev/vdc
        use /dev/vdd /dev/vde"
    );
    let disks = ["root.sqfs", "loose.ubi", "loose-dump.ubi", "full.ubi", "full-dump.ubi"];
    let console = guest::boot(&desk, &script, &disks);
    assert_eq!(console.matches("updated").count(), 2, "{console}");

    let edits = ["loose-dump", "full-dump"].map(|name| grow_and_shrink(&desk, name)).concat();
    let disks: Vec<_> = edits.iter().map(|(name, _)| name.as_str()).collect();
    for ((name, wanted), report) in edits.iter().zip(attach(&desk, &disks)) {
        assert_eq!(&report, wanted, "{name}");
        assert_eq!(desk.read(name).len(), 64 * BLOCK);
    }
    let old = &desk.read("root/old")[200_000..][..32];
    let holds_old = |name| desk.read(name).windows(old.len()).any(|bytes| bytes == old);
    assert!(holds_old("full-dump.ubi") && !holds_old("full-dump-shrunk"));

    // Most blocks are free, but they are `data`'s.
    desk.write("huge", noise(4 << 20, 4));
    desk.backhand("edit full-dump.ubi -o out --put huge /huge").exits(1).says("too large");
}
