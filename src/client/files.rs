//! Reading the small files that hold settings and secrets.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, Instant};

use super::misplaced;

const MOST_BYTES: u64 = 16 << 20;
/// For `--kubeconfig <(decrypt ...)`.
const SLOWEST_WRITER: Duration = Duration::from_secs(30);

pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    // Opening a named pipe that nobody writes to would block for good.
    let file = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path)?;
    let (mut file, began) = (file.take(MOST_BYTES + 1), Instant::now());
    while let Err(error) = file.read_to_end(&mut bytes) {
        if error.kind() != ErrorKind::WouldBlock {
            return Err(error);
        }
        if began.elapsed() > SLOWEST_WRITER {
            return Err(io::Error::other("it is a pipe whose writer does not finish"));
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    if bytes.len() as u64 > MOST_BYTES {
        return Err(io::Error::other(format!("it is larger than {} MiB", MOST_BYTES >> 20)));
    }
    Ok(bytes)
}

/// The text of the file that the setting `what` names, in any encoding that editors save.
pub fn read_text(what: &str, path: &Path) -> Result<String, String> {
    let bytes = read(path).map_err(|error| unreadable(what, path, &error))?;
    let text = text::yaml::decode(&bytes);
    Ok(text.map_or_else(|_| String::from_utf8_lossy(&bytes).into_owned(), |text| text.to_string()))
}

pub fn unreadable(what: &str, path: &Path, error: &io::Error) -> String {
    if misplaced::is_content(&path.to_string_lossy()) {
        return format!("{what} must be the path of a file, but it looks like the content of one");
    }
    let cause = match error.kind() {
        ErrorKind::NotFound => "it does not exist".into(),
        ErrorKind::IsADirectory => "it is a directory".into(),
        ErrorKind::PermissionDenied => {
            "permission denied; use `become: true` (or sudo), or a copy that this user may read".into()
        }
        _ => error.to_string(),
    };
    format!("cannot read {what} {}: {cause}", misplaced::shown_path(path))
}

/// `path` as seen from `directory`. Like Go, this removes `..` without following links.
pub fn beside(directory: &Path, path: &str) -> PathBuf {
    if Path::new(path).is_absolute() || directory.as_os_str().is_empty() {
        return path.into();
    }
    let mut clean = PathBuf::new();
    for part in directory.join(path).components() {
        match part {
            Component::ParentDir => drop(clean.pop()),
            part => clean.push(part),
        }
    }
    clean
}
