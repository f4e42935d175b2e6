//! Files as people save them.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::limits;

/// Reads UTF-8 or UTF-16, with or without a byte order mark, and ends every line with a line feed.
pub fn decode_text(bytes: &[u8]) -> Result<String, String> {
    let text = match bytes {
        [0xFF, 0xFE, 0, 0, ..] | [0, 0, 0xFE, 0xFF, ..] => return Err("it is UTF-32; save it as UTF-8".into()),
        [0xFF, 0xFE, ..] | [1..0x80, 0, ..] => utf16(bytes, u16::from_le_bytes)?,
        [0xFE, 0xFF, ..] | [0, 1..0x80, ..] => utf16(bytes, u16::from_be_bytes)?,
        _ => String::from_utf8(bytes.to_vec()).map_err(|error| {
            let line = bytes[..error.utf8_error().valid_up_to()].split(|&byte| byte == b'\n').count();
            format!("line {line} is not UTF-8; save the file as UTF-8")
        })?,
    };
    // Some editors and DOS tools pad a file's end.
    let text = text.trim_end_matches(['\0', '\u{1a}']).replace("\r\n", "\n").replace('\r', "\n");
    if text.contains('\0') {
        return Err("it holds binary data, not text".into());
    }
    // Files joined by `cat` keep a mark at the start of each.
    Ok(text.trim_start_matches('\u{feff}').replace("\n\u{feff}", "\n"))
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, String> {
    let (pairs, rest) = bytes.as_chunks();
    let text = char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<String, _>>();
    text.ok().filter(|_| rest.is_empty()).ok_or_else(|| "it is damaged UTF-16; save it as UTF-8".into())
}

pub(super) fn read_file(path: &Path, limit: usize) -> Result<Vec<u8>, String> {
    let read = File::open(path).map_err(|error| error.to_string()).and_then(|file| read_at_most(file, limit));
    read.map_err(|why| format!("cannot read {}: {why}", path.display()))
}

pub(super) fn read_text(path: &Path, limit: usize) -> Result<String, String> {
    decode_text(&read_file(path, limit)?).map_err(|why| format!("cannot read {}: {why}", path.display()))
}

/// Stops at the limit, so that a device or a pipe with no end is refused too.
pub(super) fn read_at_most(source: impl Read, limit: usize) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    source.take(limit as u64 + 1).read_to_end(&mut bytes).map_err(|error| error.to_string())?;
    if bytes.len() > limit {
        return Err(format!("it is larger than the limit of {}", limits::in_mib(limit)));
    }
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_usual_encoding_gives_the_same_text() {
        for saved in ["a: é\nb: 1\n", "\u{feff}a: é\r\nb: 1\r\n", "a: é\rb: 1\r"] {
            let little: Vec<u8> = saved.encode_utf16().flat_map(u16::to_le_bytes).collect();
            let big: Vec<u8> = saved.encode_utf16().flat_map(u16::to_be_bytes).collect();
            for bytes in [saved.as_bytes(), &little, &big] {
                assert_eq!(decode_text(bytes).unwrap(), "a: é\nb: 1\n");
            }
        }
    }

    #[test]
    fn another_code_page_is_refused_with_its_line() {
        assert_eq!(decode_text(b"a: 1\nb: caf\xe9\n").unwrap_err(), "line 2 is not UTF-8; save the file as UTF-8");
    }

    #[test]
    fn a_source_with_no_end_is_refused_at_the_limit() {
        assert_eq!(read_at_most(std::io::repeat(b' '), 1 << 20).unwrap_err(), "it is larger than the limit of 1 MiB");
    }
}
