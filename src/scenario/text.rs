//! Files as people save them.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::limits;

/// Reads UTF-8, or UTF-16 with a byte order mark, and ends every line with a line feed.
pub fn decode_text(bytes: &[u8]) -> Result<String, String> {
    let (text, _, is_damaged) = encoding_rs::UTF_8.decode(bytes);
    if let Some(at) = text.find(|c| c == '\0' || is_damaged && c == char::REPLACEMENT_CHARACTER) {
        return Err(format!("line {} is not UTF-8; save the file as UTF-8", text[..at].split('\n').count()));
    }
    // Manifests joined by `cat` keep a mark at the start of each.
    Ok(text.replace("\r\n", "\n").replace('\r', "\n").replace("\n\u{feff}", "\n"))
}

pub(super) fn read_file(path: &Path, limit: usize) -> Result<Vec<u8>, String> {
    let read = File::open(path).map_err(|error| error.to_string()).and_then(|file| read_at_most(file, limit));
    read.map_err(|why| format!("cannot read {}: {why}", path.display()))
}

pub(super) fn read_text(path: &Path, limit: usize) -> Result<String, String> {
    decode_text(&read_file(path, limit)?).map_err(|why| format!("cannot read {}: {why}", path.display()))
}

/// As much as a scenario may hold.
pub fn read_standard_input() -> Result<String, String> {
    decode_text(&read_at_most(std::io::stdin(), limits::SCENARIO_BYTES)?)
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
        for saved in ["\u{feff}a: é\nb: 1\n", "\u{feff}a: é\r\nb: 1\r\n", "\u{feff}a: é\rb: 1\r"] {
            let little: Vec<u8> = saved.encode_utf16().flat_map(u16::to_le_bytes).collect();
            let big: Vec<u8> = saved.encode_utf16().flat_map(u16::to_be_bytes).collect();
            for bytes in [saved.as_bytes(), &saved.as_bytes()[3..], &little, &big] {
                assert_eq!(decode_text(bytes).unwrap(), "a: é\nb: 1\n");
            }
        }
    }

    #[test]
    fn another_code_page_is_refused_with_its_line() {
        assert_eq!(decode_text(b"a: 1\nb: caf\xe9\n").unwrap_err(), "line 2 is not UTF-8; save the file as UTF-8");
        assert_eq!(decode_text(b"a\0:\0").unwrap_err(), "line 1 is not UTF-8; save the file as UTF-8");
    }

    #[test]
    fn a_source_with_no_end_is_refused_at_the_limit() {
        assert_eq!(read_at_most(std::io::repeat(b' '), 1 << 20).unwrap_err(), "it is larger than the limit of 1 MiB");
    }
}
