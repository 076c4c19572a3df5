//! One revision of a release, as Helm packs it: JSON, usually gzipped, in base64.

use std::io::Read;

use base64::prelude::*;
use flate2::read::GzDecoder;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::hiding::without_secrets;
use crate::options::objects::Objects;
use text::excerpt;

const LARGEST_MIB: u64 = 64;
const LARGEST_VALUES: usize = 1 << 20;

/// It holds the objects of Secrets, so it is not `Debug`.
pub struct Release {
    pub chart: Chart,
    /// Helm's own words on how the revision ended, with the release's secrets hidden.
    pub description: String,
    /// Without its hooks, which Helm keeps apart.
    pub objects: Objects,
    /// The values that were set, as JSON, unless they are very large.
    pub values: Option<String>,
}

#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase")]
pub struct Chart {
    pub name: String,
    pub version: String,
    pub app_version: Option<String>,
}

#[derive(Deserialize)]
struct Packed<'a> {
    name: String,
    info: Info,
    #[serde(borrow)]
    chart: Option<PackedChart<'a>>,
    #[serde(borrow)]
    config: Option<&'a RawValue>,
    manifest: Option<String>,
}

#[derive(Deserialize)]
struct Info {
    description: Option<String>,
}

#[derive(Deserialize)]
struct PackedChart<'a> {
    metadata: Option<Chart>,
    #[serde(borrow)]
    values: Option<&'a RawValue>,
}

impl Release {
    /// The error quotes nothing of the release, and continues "its record ...".
    pub fn unpack(encoded: &[u8]) -> Result<Self, String> {
        let mut json = BASE64_STANDARD.decode(encoded).map_err(|_| "is not base64")?;
        if json.starts_with(&[0x1f, 0x8b]) {
            let packed = std::mem::take(&mut json);
            let mut unpacked = GzDecoder::new(&packed[..]).take((LARGEST_MIB << 20) + 1);
            unpacked.read_to_end(&mut json).map_err(|_| "is damaged: it cannot be unpacked")?;
            if unpacked.limit() == 0 {
                return Err(format!("unpacks to more than the limit of {LARGEST_MIB} MiB"));
            }
        }
        let packed: Packed = serde_json::from_slice(&json).map_err(|_| "is not a release of Helm 3 or 4")?;
        let objects = Objects::from_text("its manifest", &packed.manifest.unwrap_or_default())
            .map_err(|cause| format!("cannot be read: {cause}"))?;
        let description = packed.info.description.unwrap_or_default();
        let values = packed.config.map_or("", RawValue::get);
        let defaults = packed.chart.as_ref().and_then(|chart| chart.values).map_or("", RawValue::get);
        Ok(Self {
            chart: packed.chart.and_then(|chart| chart.metadata).unwrap_or_default(),
            description: excerpt(
                &without_secrets(&description, &packed.name, &[values, defaults], &objects),
                600,
            ),
            objects,
            values: (values.len() <= LARGEST_VALUES).then(|| values.to_owned()),
        })
    }
}

impl Chart {
    /// A leading `v` says nothing. Flux adds build metadata, which counts only if it is asked for.
    pub fn has_version(&self, wanted: &str) -> bool {
        let [own, wanted] = [&*self.version, wanted].map(|version| version.trim_start_matches('v'));
        own == wanted || own.split_once('+').is_some_and(|(version, _)| version == wanted)
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use flate2::Compression;
    use flate2::write::GzEncoder;
    use serde_json::json;

    use super::*;

    fn unpack(bytes: impl AsRef<[u8]>) -> Result<Release, String> {
        Release::unpack(BASE64_STANDARD.encode(bytes).as_bytes())
    }

    #[test]
    fn a_release_need_not_be_gzipped_and_may_declare_nothing() {
        let chart = json!({"metadata": {"name": "shop", "version": "2.4.0+1a2b"}});
        let release = unpack(json!({"name": "a", "info": {}, "chart": chart}).to_string()).unwrap();
        assert!(release.objects.items.is_empty());
        let is = |wanted| release.chart.has_version(wanted);
        assert!(is("2.4.0") && is("v2.4.0") && is("2.4.0+1a2b") && !is("2.4") && !is("2.4.0+3c"));
    }

    #[test]
    fn damage_is_named_and_not_quoted() {
        let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
        gzip.write_all(br#"{"name": "a", "info": "hunter2"}"#).unwrap();
        let packed = gzip.finish().unwrap();
        assert_eq!(unpack(&packed).err().unwrap(), "is not a release of Helm 3 or 4");
        assert_eq!(unpack(&packed[..20]).err().unwrap(), "is damaged: it cannot be unpacked");
        assert_eq!(Release::unpack(b"hunter2!").err().unwrap(), "is not base64");
    }
}
