//! Runs the real boot loaders. Each function says for each probe whether the answer was right.

use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::probe::Probe;
use crate::support::{Run, scratch};

/// Where `install-boot-loaders` has U-Boot look for a script.
const SCRIPT_ADDRESS: &str = "0x48000000";
const LOAD_ADDRESS: &str = "0x50000000";
const NEXT_PROBE: &str = "NEXT-PROBE";

pub fn grub(image: &Path, probes: &[Probe]) -> Vec<bool> {
    let is_right = |probe: &Probe| {
        let mut path = OsString::from("(loop0)");
        path.push(&probe.path);
        let (command, wanted) = match &probe.content {
            Some(content) => ("cat", content.as_slice()),
            None => ("ls", &b"\n"[..]),
        };
        let outcome = Run::new("grub-fstest").arg(image).arg(command).arg(path).output();
        outcome.status == Some(0) && outcome.stdout == wanted
    };
    probes.iter().map(is_right).collect()
}

pub fn u_boot(image: &Path, probes: &[Probe]) -> Vec<bool> {
    let mut answers = Vec::new();
    // A probe may crash U-Boot, which then starts afresh for the rest.
    while let rest @ [_, ..] = &probes[answers.len()..] {
        let console = boot(image, &rest.iter().flat_map(commands).collect::<Vec<_>>());
        assert!(console.contains(NEXT_PROBE), "U-Boot did not run the script:\n{console}");
        assert!(!console.contains("Unknown command"), "U-Boot lacks a command:\n{console}");
        let replies = rest.iter().zip(console.split(NEXT_PROBE).skip(1));
        answers.extend(replies.map(|(probe, reply)| reply.contains(&right_reply(probe))));
    }
    answers
}

fn commands(probe: &Probe) -> Vec<u8> {
    let (before, after) = match &probe.content {
        // The memory is filled first, so that a hole that is not written shows.
        Some(content) => (
            format!("mw.b {LOAD_ADDRESS} a5 {:x}; sqfsload virtio 0 {LOAD_ADDRESS}", content.len()),
            format!("&& crc32 {LOAD_ADDRESS} $filesize"),
        ),
        None => ("sqfsls virtio 0".into(), String::new()),
    };
    let before = format!("echo {NEXT_PROBE}\n{before} '");
    let after = format!("' {after}\n");
    [before.as_bytes(), probe.path.as_os_str().as_bytes(), after.as_bytes()].concat()
}

fn right_reply(probe: &Probe) -> String {
    let Some(content) = &probe.content else { return "Empty directory".into() };
    let mut crc = flate2::Crc::new();
    crc.update(content);
    format!("==> {:08x}", crc.sum())
}

/// Returns what U-Boot prints as it runs the commands, with the image as its disk.
fn boot(image: &Path, commands: &[u8]) -> String {
    let firmware = std::env::var_os("U_BOOT")
        .expect("set U_BOOT to the u-boot.bin that scripts/install-boot-loaders builds");
    let firmware = fs::canonicalize(firmware).expect("U_BOOT names no file");
    let directory = scratch();
    fs::write(directory.path().join("commands"), commands).unwrap();
    fs::copy(image, directory.path().join("disk")).unwrap();
    let run = |program| Run::new(program).current_dir(directory.path());
    run("mkimage").words("-A arm64 -T script -C none -d commands script").succeeds();
    run("timeout")
        .words("120 qemu-system-aarch64 -M virt -cpu cortex-a57 -m 512 -no-reboot")
        .words("-nic none -display none -serial stdio")
        .words(&format!("-device loader,file=script,addr={SCRIPT_ADDRESS},force-raw=on"))
        .words("-drive file=disk,format=raw,if=none,id=disk -device virtio-blk-device,drive=disk")
        .arg("-bios")
        .arg(firmware)
        .succeeds()
        .text()
}
