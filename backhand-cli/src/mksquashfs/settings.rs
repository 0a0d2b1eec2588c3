//! The writer that the options ask for.

use backhand::compression::Compressor;
use backhand::text::escape_path;
use backhand::{DEFAULT_BLOCK_SIZE, FilesystemWriter, Image, Layout};

use super::compressor;
use super::flags::Id;
use super::options::{Input, Options, Program};
use super::target::Target;
use crate::failure::{Context, Result};
use crate::interrupt;

pub const DEFAULT_MEMORY: u64 = 256 << 20;

pub fn new_writer(options: &Options, target: &Target) -> Result<FilesystemWriter<'static>> {
    let mut writer = match target.old_image() {
        Some(image) => {
            report_overruled(options, image);
            FilesystemWriter::from_image(image).context(escape_path(&options.destination))?
        }
        None => fresh_writer(options)?,
    };
    writer.layout_mut().sparse = !options.has(Id::NoSparse);
    writer.set_smallest(options.has(Id::Smallest));
    writer.set_cancellation(interrupt::cancellation());
    writer.set_ignore_read_errors(options.has(Id::IgnoreErrors));
    writer.set_parallelism(options.parallelism.clone());
    let memory = options.memory.unwrap_or(DEFAULT_MEMORY);
    writer.set_memory_budget(memory.try_into().unwrap_or(usize::MAX));
    writer.set_spool_directory(target.scratch_directory());
    if options.has(Id::NoPad) {
        writer.set_no_padding();
    }
    Ok(writer)
}

fn fresh_writer(options: &Options) -> Result<FilesystemWriter<'static>> {
    let mut writer = FilesystemWriter::default();
    let is_lzma_kind = options.kind.as_ref().is_some_and(|kind| kind.has_lzma_framing());
    let usual = if is_lzma_kind { Compressor::Lzma } else { Compressor::Gzip };
    let block_size = options.block_size.unwrap_or(DEFAULT_BLOCK_SIZE);
    let chosen = options.compressor.unwrap_or(usual);
    writer.set_compressor(compressor::configure(chosen, &options.codec_options, block_size)?);
    options.block_size.into_iter().for_each(|size| writer.set_block_size(size));
    options.declared.into_iter().for_each(|declared| writer.set_declared_compressor(declared));
    options.kind.iter().for_each(|kind| writer.set_kind(kind.clone()));
    let layout = writer.layout_mut();
    layout.export_table = options.program != Program::Sqfstar;
    layout.tail_ends = options.input == Input::Tar;
    layout.xattrs = !options.build.xattrs.none;
    change_layout(layout, options);
    Ok(writer)
}

fn change_layout(layout: &mut Layout, options: &Options) {
    let compresses = |plain: Id| !options.has(plain) && !options.has(Id::PlainAll);
    layout.compress_inodes &= compresses(Id::PlainInodes);
    layout.compress_ids &= !options.has(Id::PlainIds);
    layout.compress_data &= compresses(Id::PlainData);
    layout.compress_fragments &= compresses(Id::PlainFragments);
    layout.compress_xattrs &= compresses(Id::PlainXattrs);
    layout.fragments &= !options.has(Id::NoFragments);
    layout.deduplicate &= !options.has(Id::NoDuplicates);
    layout.export_table = options.exports.unwrap_or(layout.export_table);
    layout.tail_ends = options.tail_ends.unwrap_or(layout.tail_ends);
}

/// An image that is appended to keeps its settings.
fn report_overruled(options: &Options, image: &Image<'_>) {
    let old_layout = Layout::of(image.superblock());
    let mut layout = old_layout;
    change_layout(&mut layout, options);
    let differences = [
        ("compressor", options.compressor.is_some_and(|it| it != image.compressor())),
        ("compressor options", !options.codec_options.is_empty()),
        ("block size", options.block_size.is_some_and(|it| it != image.superblock().block_size)),
        (
            "declared compressor",
            options.declared.is_some_and(|it| it != image.superblock().compressor),
        ),
        (
            "lack of xattrs",
            !image.takes_xattrs() && (options.has(Id::Xattrs) || options.has(Id::XattrsAdd)),
        ),
        ("layout", layout != old_layout),
    ];
    let overruled: Vec<&str> = differences.iter().filter(|it| it.1).map(|it| it.0).collect();
    if !overruled.is_empty() {
        let image = escape_path(&options.destination);
        let what = overruled.join(", ");
        options.warn(format_args!("{image}: appending keeps its {what}"));
    }
}
