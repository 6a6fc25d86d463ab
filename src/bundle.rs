//! Lists the targets of clang's offload bundles, plain or compressed, without unpacking their code.

use std::io::Read;

use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSection};
use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};

const PLAIN: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
const COMPRESSED: &[u8] = b"CCOB";
/// How much to decompress. It holds a table of over a thousand entries.
const TABLE_LIMIT: usize = 96 << 10;

/// The `.hip_fatbin` section of a program or library: its bundles, back to back.
pub fn fat_binary(elf: &[u8]) -> Option<&[u8]> {
    ElfFile64::<LittleEndian>::parse(elf).ok()?.section_by_name(".hip_fatbin")?.data().ok()
}

/// For each bundle, the targets of its GPU code, such as `gfx90a:xnack-`. Stops at a damaged bundle.
pub fn targets(mut bundles: &[u8]) -> impl Iterator<Item = Vec<String>> {
    std::iter::from_fn(move || {
        bundles = &bundles[bundles.iter().position(|&padding| padding != 0)?..];
        let (targets, size) = if bundles.starts_with(COMPRESSED) { compressed(bundles) } else { plain(bundles) }?;
        bundles = bundles.get(size..).unwrap_or_default();
        Some(targets)
    })
}

/// Takes a little-endian number of `width` bytes.
fn number(bytes: &mut &[u8], width: usize) -> Option<usize> {
    Some(bytes.split_off(..width)?.iter().rfold(0, |value, &byte| value << 8 | usize::from(byte)))
}

/// A plain bundle's targets and size, from its table.
fn plain(bundle: &[u8]) -> Option<(Vec<String>, usize)> {
    let mut table = bundle.strip_prefix(PLAIN)?;
    let (mut targets, mut end) = (Vec::new(), 0);
    for _ in 0..number(&mut table, 8)? {
        let (offset, size, id_size) = (number(&mut table, 8)?, number(&mut table, 8)?, number(&mut table, 8)?);
        let id = String::from_utf8_lossy(table.split_off(..id_size)?);
        end = offset.checked_add(size)?.max(end);
        // The triple before the target has had three and four parts.
        if let Some(start) = id.find("-gfx").or_else(|| id.find("-amdgcnspirv")) {
            targets.push(id[start + 1..].to_owned());
        }
    }
    Some((targets, end.max(bundle.len() - table.len())))
}

fn compressed(bundle: &[u8]) -> Option<(Vec<String>, usize)> {
    let mut rest = bundle.strip_prefix(COMPRESSED)?;
    let (version, method) = (number(&mut rest, 2)?, number(&mut rest, 2)?);
    let (size, width) = match version {
        1 => (bundle.len(), 4),
        2 => (number(&mut rest, 4)?, 4),
        3 => (number(&mut rest, 8)?, 8),
        _ => return None,
    };
    // The uncompressed size and a hash come before the stream.
    let stream = bundle.get(bundle.len() - rest.len() + width + 8..size)?;
    let start = match method {
        0 => zlib_start(stream),
        1 => zstd_start(stream),
        _ => None,
    };
    Some((plain(&start?)?.0, size))
}

fn zlib_start(stream: &[u8]) -> Option<Vec<u8>> {
    let mut start = Vec::new();
    flate2::bufread::ZlibDecoder::new(stream).take(TABLE_LIMIT as u64).read_to_end(&mut start).ok()?;
    Some(start)
}

fn zstd_start(mut stream: &[u8]) -> Option<Vec<u8>> {
    // The decoder holds back a whole window, up to 128 MiB, until the frame ends. So end it early, with
    // an empty last block and room for a checksum.
    const END_OF_FRAME: &[u8] = &[1, 0, 0, 0, 0, 0, 0];
    let mut decoder = FrameDecoder::new();
    decoder.init(&mut stream).ok()?;
    if !decoder.decode_blocks(stream, BlockDecodingStrategy::UptoBytes(TABLE_LIMIT)).ok()? {
        decoder.decode_blocks(END_OF_FRAME, BlockDecodingStrategy::All).ok()?;
    }
    decoder.collect()
}
