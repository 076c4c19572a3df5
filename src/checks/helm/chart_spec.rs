//! What a k3s HelmChart and its HelmChartConfig ask for, and what their Job was made for. Nothing here does I/O.

use jiff::Timestamp;
use serde_json::Value;

use super::release::Release;
use super::storage::{CONFIG_HASH, Revision};
use health::object::{Object, items, string};
use text::yaml;

/// A HelmChart or a HelmChartConfig. Its values may be secret, so it is not `Debug`.
#[derive(Clone, PartialEq)]
pub struct ChartSpec {
    /// Without the chart's archive.
    spec: Value,
    /// Only a chart from a repository has the version that the spec names.
    is_from_repository: bool,
    pub target_namespace: String,
    pub job_name: String,
    /// When its spec was last written, unless a HelmChart still has its first.
    pub edited: Option<Timestamp>,
}

impl ChartSpec {
    pub fn of(value: &Value) -> Self {
        let (object, mut spec) = (Object(value), value["spec"].clone());
        let archive = spec.as_object_mut().and_then(|spec| spec.remove("chartContent")).unwrap_or_default();
        let is_edit = object.kind() == "HelmChartConfig" || object.generation() > Some(1);
        let target = Some(string(&spec["targetNamespace"])).filter(|target| !target.is_empty());
        Self {
            is_from_repository: string(&archive).is_empty() && !string(&spec["chart"]).starts_with("http"),
            target_namespace: target.unwrap_or(object.namespace()).to_owned(),
            job_name: string(&object.status()["jobName"]).to_owned(),
            edited: object.spec_written().filter(|_| is_edit),
            spec,
        }
    }
}

/// The Job that runs Helm.
#[derive(Clone, PartialEq)]
pub struct InstallJob {
    pub created: Option<Timestamp>,
    pub failed: Option<Timestamp>,
    /// The label that it gives the release. Older versions of k3s give none.
    hash: Option<String>,
    is_hash_required: bool,
}

impl InstallJob {
    pub fn of(value: &Value) -> Self {
        let (job, template) = (Object(value), &value["spec"]["template"]);
        let variables = items(&template["spec"]["containers"][0]["env"]);
        let variable = variables.iter().find(|variable| variable["name"] == "CONFIG_HASH");
        let variable = variable.and_then(|variable| variable["value"].as_str());
        // The annotation is SHA256=HASH, of which a label holds 63 characters.
        let annotated = Object(template).annotation(CONFIG_HASH).and_then(|text| text.split_once('='));
        let failure = job.true_condition("Failed").or_else(|| job.true_condition("FailureTarget"));
        Self {
            created: job.created(),
            failed: failure.and_then(|failure| failure.since()),
            hash: variable.or(annotated.map(|(_, hash)| hash.get(..63).unwrap_or(hash))).map(str::to_owned),
            is_hash_required: variable.is_some(),
        }
    }

    /// Whether this Job has made the revision, if that can be told.
    pub fn has_made(&self, revision: &Revision) -> Option<bool> {
        let is_labelled = self.is_hash_required || (self.hash.is_some() && revision.config_hash.is_some());
        is_labelled.then(|| self.hash == revision.config_hash)
    }
}

/// A HelmChart with the HelmChartConfig of the same name.
pub struct Configuration {
    pub chart: ChartSpec,
    pub config: Option<ChartSpec>,
}

impl Configuration {
    /// The one that overrides comes last.
    fn specs(&self) -> impl Iterator<Item = &Value> {
        [&self.chart].into_iter().chain(&self.config).map(|each| &each.spec)
    }

    pub fn edited(&self) -> Option<Timestamp> {
        self.chart.edited.max(self.config.as_ref().and_then(|config| config.edited))
    }

    pub fn gives_up_on_failure(&self) -> bool {
        let policies = self.specs().map(|spec| string(&spec["failurePolicy"]));
        policies.filter(|policy| !policy.is_empty()).last() == Some("abort")
    }

    /// What the release lacks, as it follows "it". No value is quoted.
    pub fn difference(&self, release: &Release) -> Option<String> {
        let name = string(&self.chart.spec["chart"]).rsplit('/').next().unwrap_or_default();
        if self.chart.is_from_repository && text::is_word(name, "-") && name != release.chart.name {
            return Some(format!("has the chart {}, not {name}", text::excerpt(&release.chart.name, 64)));
        }
        let wanted = string(&self.chart.spec["version"]);
        let numbers = wanted.trim_start_matches('v').split('.').filter(|part| part.parse::<u64>().is_ok());
        let is_exact = numbers.count() == 3 && wanted.split('.').count() == 3;
        if self.chart.is_from_repository && is_exact && !release.chart.has_version(wanted) {
            return Some(format!("has chart version {}, not {wanted}", release.chart.version));
        }
        let installed = serde_json::from_str(release.values.as_ref()?).unwrap_or_default();
        Some(format!("does not have the wanted value of {}", self.missing_value(&installed)?))
    }

    fn missing_value(&self, installed: &Value) -> Option<String> {
        let set = Vec::from_iter(self.chart.spec["set"].as_object().into_iter().flatten());
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        // Helm reads lists, escapes and `null` in these, and k3s fills in its own variables.
        let is_plain = |text: &str| !text.contains(['[', '{', '\\']) && !text.eq_ignore_ascii_case("null");
        let is_missing = |(key, wanted): &&(&String, &Value)| {
            let found = key.split('.').fold(installed, |value, key| &value[key]);
            is_plain(key) && is_plain(&text(wanted)) && !text(found).eq_ignore_ascii_case(&text(wanted))
        };
        if let Some((key, _)) = set.iter().find(is_missing) {
            return Some((*key).clone());
        }
        // Values in Secrets override the others, and are not read.
        if self.specs().any(|spec| !items(&spec["valuesSecrets"]).is_empty()) {
            return None;
        }
        let mut wanted = Value::Null;
        for spec in self.specs() {
            match &yaml::documents(string(&spec["valuesContent"])).ok()?[..] {
                [] => {}
                [only] => merge(&mut wanted, &only.value),
                _ => return None,
            }
            merge(&mut wanted, &spec["values"]);
        }
        let mut missing = Vec::new();
        compare(&wanted, installed, "", &mut missing);
        let overrides = |key: &str, path: &str| {
            let key = key.replace('\\', "");
            key.starts_with(path) || path.starts_with(&key)
        };
        missing.into_iter().find(|path| !set.iter().any(|(key, _)| overrides(key, path)))
    }
}

/// As Helm merges files of values: maps key by key, and all else by replacing it.
fn merge(base: &mut Value, other: &Value) {
    for (key, value) in other.as_object().into_iter().flatten() {
        match &mut base[key] {
            inner if inner.is_object() && value.is_object() => merge(inner, value),
            inner => *inner = value.clone(),
        }
    }
}

/// Collects the paths of the wanted values that are not installed.
fn compare(wanted: &Value, installed: &Value, path: &str, missing: &mut Vec<String>) {
    let is_installed = match (wanted, installed) {
        (Value::Null, _) => true,
        (Value::Object(fields), _) => {
            let dot = if path.is_empty() { "" } else { "." };
            return fields.iter().for_each(|(key, inner)| {
                compare(inner, &installed[key], &format!("{path}{dot}{key}"), missing)
            });
        }
        (Value::Array(wanted), Value::Array(installed)) if wanted.len() == installed.len() => {
            return wanted
                .iter()
                .zip(installed)
                .for_each(|(wanted, installed)| compare(wanted, installed, path, missing));
        }
        // Helm keeps every number as a float.
        (Value::Number(wanted), Value::Number(installed)) => wanted.as_f64() == installed.as_f64(),
        _ => wanted == installed,
    };
    if !is_installed {
        missing.push(path.to_owned());
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use health::testing::object;

    fn configuration(chart: &str, config: &str) -> Configuration {
        let spec = |spec: &str| ChartSpec::of(&object(&format!("spec: {spec}")));
        Configuration { chart: spec(chart), config: Some(spec(config)) }
    }

    #[test]
    fn the_release_must_have_the_values_that_win() {
        let installed = object("{image: {tag: b, pull: true}, replicas: 2.0, args: [x, {y: 1}], port: 80}");
        let cases = [
            ("{}", "{}", None),
            ("{valuesContent: 'image: {tag: a, pull: yes}'}", "{valuesContent: 'image: {tag: b}'}", None),
            ("{valuesContent: 'image: {tag: b}'}", "{valuesContent: 'image: {tag: c}'}", Some("image.tag")),
            ("{values: {replicas: 2, args: [x, {y: 1}], gone: null, empty: {}}}", "{}", None),
            ("{values: {args: [x]}}", "{}", Some("args")),
            ("{}", "{values: {added: false}}", Some("added")),
            ("{set: {image.tag: b, image.pull: 'True', port: 80}}", "{values: {image: {tag: c}}}", None),
            ("{set: {port: 81}}", "{}", Some("port")),
            ("{set: {'args[0]': x}, values: {args: [z]}}", "{}", None),
            ("{values: {port: 81}}", "{valuesSecrets: [{name: more}]}", None),
        ];
        for (chart, config, missing) in cases {
            let found = configuration(chart, config).missing_value(&installed);
            assert_eq!(found.as_deref(), missing, "{chart} {config}");
        }
    }

    #[test]
    fn the_config_overrides_the_failure_policy() {
        assert!(configuration("{failurePolicy: abort}", "{}").gives_up_on_failure());
        assert!(!configuration("{failurePolicy: abort}", "{failurePolicy: retry}").gives_up_on_failure());
        assert!(!configuration("{}", "{}").gives_up_on_failure());
    }
}
