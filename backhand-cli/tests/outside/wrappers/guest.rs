//! Boots Linux under QEMU, from what `scripts/install-guest` has installed.

use std::path::PathBuf;

use crate::support::*;

const PROLOGUE: &str = "#!/bin/busybox sh
/bin/busybox --install -s /bin
mkdir -p /dev /proc /sys /mnt
mount -t devtmpfs dev /dev; mount -t proc proc /proc; mount -t sysfs sys /sys
modprobe -a virtio_pci virtio_blk squashfs
";

pub fn directory() -> PathBuf {
    let directory = std::env::var_os("LINUX_GUEST")
        .expect("set LINUX_GUEST to the directory that scripts/install-guest fills");
    std::fs::canonicalize(directory).expect("LINUX_GUEST names no directory")
}

/// Runs `script` as the first process, with the desk's files `disks` as `/dev/vda` onwards, and
/// returns what the console shows.
pub fn boot(desk: &Desk, script: &str, disks: &[&str]) -> String {
    desk.write("init", format!("{PROLOGUE}{script}\npoweroff -f\n"));
    let pack = r#"rm -rf initramfs; cp -R "$GUEST/root" initramfs; install init initramfs/
        cd initramfs; find . | cpio -o -H newc --quiet > ../initrd"#;
    desk.shell(pack).env("GUEST", directory()).succeeds();
    let drives = disks.iter().map(|disk| format!("file={disk},format=raw,if=virtio"));
    let qemu = "300 qemu-system-x86_64 -accel tcg -m 512 -no-reboot -initrd initrd";
    let console = desk
        .run(Run::new("timeout"), qemu)
        .words("-nic none -display none -vga none -serial stdio -append")
        .arg("console=ttyS0 quiet loglevel=1 panic=-1 cryptomgr.notests")
        .arg("-kernel")
        .arg(directory().join("vmlinuz"))
        .args(drives.flat_map(|drive| ["-drive".into(), drive]))
        .succeeds();
    console.text().replace('\r', "")
}
