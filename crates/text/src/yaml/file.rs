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

/// UTF-8, or the UTF-16 that a byte order mark announces.
pub fn decode(bytes: &[u8]) -> Result<String, Error> {
    if bytes.len() > MAX_BYTES {
        return Err(Error::too_large(MAX_BYTES));
    }
    let (text, encoding, is_damaged) = encoding_rs::UTF_8.decode(bytes);
    if text.contains('\0') {
        return Err(Error::new("is a binary file, or text in another encoding: save it as UTF-8"));
    }
    if is_damaged {
        let valid = text.split(char::REPLACEMENT_CHARACTER).next().unwrap_or_default();
        return Err(Error::at(
            Position::after(valid),
            format!("not valid {}: save the file as UTF-8", encoding.name()),
        ));
    }
    Ok(text.into_owned())
}
