//! PEM as Go reads it: whatever is not a well-formed block is passed over in silence.

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};

const BASE64: GeneralPurpose =
    GeneralPurpose::new(&STANDARD, GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true));

pub struct Block {
    pub label: String,
    /// Lines like `Proc-Type: 4,ENCRYPTED` came before the data.
    pub has_headers: bool,
    pub der: Vec<u8>,
}

pub fn blocks(pem: &[u8]) -> Vec<Block> {
    let text = String::from_utf8_lossy(pem);
    let mut blocks = Vec::new();
    let mut open: Option<(&str, Vec<&str>)> = None;
    for line in text.lines().map(|line| line.trim_end_matches([' ', '\t'])) {
        if let Some(rest) = line.strip_prefix("-----BEGIN ") {
            open = rest.strip_suffix("-----").map(|label| (label, Vec::new()));
        } else if let Some(rest) = line.strip_prefix("-----END ") {
            let closed = open.take().filter(|(label, _)| rest.strip_suffix("-----") == Some(label));
            blocks.extend(closed.and_then(|(label, lines)| decode(label, &lines)));
        } else if let Some((_, lines)) = &mut open {
            lines.push(line);
        }
    }
    blocks
}

fn decode(label: &str, lines: &[&str]) -> Option<Block> {
    let headers = lines.iter().take_while(|line| line.contains(':')).count();
    let mut data = lines[headers..].concat();
    data.retain(|c| !matches!(c, ' ' | '\t' | '\r'));
    Some(Block { label: label.to_owned(), has_headers: headers > 0, der: BASE64.decode(data).ok()? })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn data(pem: &str) -> Vec<Vec<u8>> {
        blocks(pem.as_bytes()).into_iter().map(|block| block.der).collect()
    }

    #[test]
    fn blocks_are_found_among_junk() {
        let pem =
            "# note\r\n-----BEGIN A-----\nnever closed\n-----BEGIN A----- \r\n YW\tJj\r\n-----END A-----";
        assert_eq!(data(pem), [b"abc"]);
    }

    #[test]
    fn damaged_blocks_are_passed_over() {
        for pem in [
            " -----BEGIN A-----\nYWJj\n-----END A-----\n",
            "\u{feff}-----BEGIN A-----\nYWJj\n-----END A-----\n",
            "-----BEGIN A-----\nYWJj\n-----END B-----\n",
            "-----BEGIN A-----\nYWI\n-----END A-----\n",
            "-----BEGIN A-----\nYWJj\n-----END A----------BEGIN A-----\nYWJj\n-----END A-----\n",
        ] {
            assert!(data(pem).is_empty(), "{pem}");
        }
    }
}
