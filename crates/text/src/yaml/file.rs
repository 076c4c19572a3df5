//! From a path or bytes to text.

use std::{fs::File, io, io::Read, path::Path};

use super::{Error, MAX_BYTES, Position};

/// The text of a file, or of standard input for `-`.
pub fn read(path: &Path) -> Result<String, Error> {
    read_at_most(path, MAX_BYTES)
}

/// Like [`read`], with a lower limit on the size.
pub fn read_at_most(path: &Path, limit: usize) -> Result<String, Error> {
    let too_many = limit as u64 + 1;
    let mut bytes = Vec::new();
    if path == Path::new("-") {
        io::stdin().lock().take(too_many).read_to_end(&mut bytes)?;
    } else {
        let file = File::open(path)?;
        let size = file.metadata()?.len();
        if size >= too_many {
            return Err(Error::too_large(limit));
        }
        bytes.reserve(size as usize);
        // A pipe or a device reports no size, and may never end.
        file.take(too_many).read_to_end(&mut bytes)?;
    }
    if bytes.len() > limit {
        return Err(Error::too_large(limit));
    }
    decode(&bytes)
}

/// UTF-8 or UTF-16, with or without a byte order mark.
pub fn decode(bytes: &[u8]) -> Result<String, Error> {
    if bytes.len() > MAX_BYTES {
        return Err(Error::too_large(MAX_BYTES));
    }
    let text = match bytes {
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => {
            return Err(Error::new("is UTF-32 text: save it as UTF-8"));
        }
        [0xff, 0xfe, ..] | [b'\t'..=b'~', 0, b'\t'..=b'~', 0, ..] => utf16(bytes, u16::from_le_bytes)?,
        [0xfe, 0xff, ..] | [0, b'\t'..=b'~', 0, b'\t'..=b'~', ..] => utf16(bytes, u16::from_be_bytes)?,
        _ if bytes.contains(&0) => return Err(binary()),
        _ => utf8(bytes)?,
    };
    if text.contains('\0') {
        return Err(binary());
    }
    Ok(match text.strip_prefix('\u{feff}') {
        Some(rest) => rest.to_owned(),
        None => text,
    })
}

fn binary() -> Error {
    Error::new("is a binary file, not YAML or JSON text")
}

fn utf8(bytes: &[u8]) -> Result<String, Error> {
    str::from_utf8(bytes).map(str::to_owned).map_err(|error| {
        let valid = String::from_utf8_lossy(&bytes[..error.valid_up_to()]);
        Error::at(Position::after(&valid), "not valid UTF-8: save the file as UTF-8")
    })
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, Error> {
    let broken = || Error::new("is UTF-16 text that is cut off or damaged: save it as UTF-8");
    let (pairs, []) = bytes.as_chunks() else {
        return Err(broken());
    };
    char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<_, _>>().map_err(|_| broken())
}
