//! The container, the superblock and the compressor options.

use super::findings::Findings;
use super::rules::{CHECKSUM, CODEC, DIALECT, OPTIONS, PADDING, PAGE_SIZE, Target};
use super::streams::StreamRules;
use crate::error::Result;

use crate::image::Image;
use crate::model::{Compressor, METADATA_SIZE};

/// The largest page size that Linux is commonly built with.
const LARGEST_PAGE: u32 = 64 << 10;
const PORTABLE_PADDING: u64 = 4096;
/// The least that Linux reads from a device at a time.
const SMALLEST_DEVICE_BLOCK: u64 = 1024;

pub(super) fn check_container(image: &Image<'_>, findings: &mut Findings) -> Result<()> {
    let Some(stack) = findings.note_damage(image.stack())? else { return Ok(()) };
    // A layer that we cannot rebuild need not be damaged.
    if let Err(error) = stack.check_layers()
        && error.damage().is_some()
    {
        findings.note_damage::<()>(Err(error))?;
    }
    if let missing @ 1.. = stack.missing_bytes {
        let fault = format!("the file is {missing} bytes shorter than its container's header says");
        findings.push(CHECKSUM, None, fault);
    }
    // Within a decoded layer, a position counts in what that decodes to.
    let whole = if image.is_decoded() { "its layer's data" } else { "the file" };
    for wrong in
        findings.note_damage(stack.checksums())?.iter().flatten().filter(|it| !it.is_valid())
    {
        let at = wrong.position();
        let [stored, computed] = [wrong.stored(), wrong.computed()].map(hex::encode);
        let fault = format!("the {wrong} at byte {at} of {whole} is {stored}, not {computed}");
        findings.push(CHECKSUM, None, fault);
    }
    Ok(())
}

/// Checks the superblock and the options. If any target applies, returns its rules for the blocks.
pub(super) fn check(image: &Image<'_>, findings: &mut Findings) -> Result<Option<StreamRules>> {
    let options = findings.note_damage(image.compression_option_bytes())?.flatten();
    if image.is_streamed() {
        findings.flag(DIALECT, None, "the superblock of streamed output is at its end");
        findings.targets = 0;
    } else if !image.dialect().is_mainline() {
        let kind = image.kind();
        findings.flag(DIALECT, None, format_args!("the dialect is {kind}, not le_v4_0"));
        // The other rules are about a layout that this image does not have.
        findings.targets = 0;
    }
    if !findings.has_targets() {
        return Ok(None);
    }
    let block_size = image.block_size();
    let compressor = image.superblock().compressor;
    for &target in Target::ALL.iter().filter(|target| !target.supports(compressor)) {
        findings.flag(CODEC.only_for(target), None, format_args!("{compressor} is not supported"));
    }
    if block_size < LARGEST_PAGE {
        let kib = block_size >> 10;
        let fault = format_args!("blocks of {kib} KiB do not mount where pages are larger");
        findings.flag(PAGE_SIZE, None, fault);
    }
    check_padding(image, findings)?;
    let implied = block_size.max(METADATA_SIZE as u32);
    let dictionary = check_options(image, options.as_deref(), findings)?;
    Ok(Some(StreamRules { compressor, block_size, window: dictionary.unwrap_or(implied) }))
}

fn check_padding(image: &Image<'_>, findings: &mut Findings) -> Result<()> {
    let available = image.available_len();
    let covers = |unit| image.superblock().bytes_used.next_multiple_of(unit) <= available;
    if covers(PORTABLE_PADDING) {
        return Ok(());
    }
    // Firmware is written to a larger flash, where the rest of the last device block exists.
    let is_certain = image.offset() == 0 && !covers(SMALLEST_DEVICE_BLOCK);
    let rule = if is_certain { PADDING } else { PADDING.as_warning() };
    let fault = "the end is not padded to 4 KiB, and a partial device block cannot be read";
    findings.flag(rule, None, fault);
    Ok(())
}

/// Returns the dictionary size that xz options set.
fn check_options(
    image: &Image<'_>,
    options: Option<&[u8]>,
    findings: &mut Findings,
) -> Result<Option<u32>> {
    let position = image.dialect().superblock_len() as u64;
    if options.is_some() && image.metadata_payload(position, "the options")?.compressed {
        findings.flag(OPTIONS, None, "the compressor options are themselves compressed");
    }
    let word = options.and_then(|bytes| image.dialect().first_option_word(bytes));
    let fault = match (image.superblock().compressor, word) {
        (Compressor::Lz4, None) => "lz4 needs 8 bytes of options".into(),
        (Compressor::Lz4, Some(version @ (0 | 2..))) => {
            format!("the lz4 options give version {version}, not 1")
        }
        (Compressor::Xz, None) if options.is_some() => "the xz options are too short".into(),
        (Compressor::Xz, Some(size)) => match size.checked_shr(size.trailing_zeros()) {
            // Linux takes a power of two, or the sum of two neighbouring ones.
            Some(1 | 3) => return Ok(Some(size)),
            _ => {
                let is_openwrt = options.is_some_and(|bytes| bytes.len() == 12);
                let hint = if is_openwrt { ", as in OpenWrt's older field order" } else { "" };
                let fault = format_args!(
                    "the xz options begin with {size:#x}, which is not a dictionary size{hint}"
                );
                findings.flag(OPTIONS, None, fault);
                // Allow any dictionary, so that each block does not repeat this finding.
                return Ok(Some(u32::MAX));
            }
        },
        _ => return Ok(None),
    };
    findings.flag(OPTIONS, None, fault);
    Ok(None)
}
