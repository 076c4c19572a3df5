//! How many are ready or updated, against how many are wanted.

use serde_json::Value;

use super::words::{Words, among};
use super::{Indicator, Part, Weight, runs_to_an_end};
use crate::object::string;

/// What is counted. `availableAddresses` is spare capacity, and no measure of health.
const UNITS: &str =
    "replicas replica instances pods nodes members machines machine servers brokers shards workers";
const STAGES: &str = "ready available healthy online reconciled updated uptodate";
const WANTED: &str = "desired expected matched";
const FILLERS: &str = "number num count of scheduled";

/// A whole number, with its key taken apart: `readyReplicas` is what is `ready` of `replicas`.
struct Count<'a> {
    key: &'a str,
    qualifiers: Words,
    unit: String,
    value: i64,
}

fn counts(fields: &Value) -> Vec<Count<'_>> {
    let numbers = fields.as_object().into_iter().flatten();
    let numbers = Vec::from_iter(
        numbers.filter_map(|(key, value)| Some((key, Words::of(key).without(FILLERS), value.as_i64()?))),
    );
    // Whatever is desired is a unit too: `desiredProxyReplicas`.
    let subject =
        |words: &Words| Vec::from_iter(words.without(STAGES).without(WANTED).without(UNITS).iter()).join(" ");
    let desired = Vec::from_iter(numbers.iter().filter(|it| it.1.has("desired")).map(|it| subject(&it.1)));
    let counts = numbers.into_iter().map(|(key, words, value)| {
        let unit = subject(&words);
        if !unit.is_empty() && desired.contains(&unit) {
            return Count { key, qualifiers: words.without(&unit).without(UNITS), unit, value };
        }
        let unit = match words.iter().find(|word| among(word, UNITS)).unwrap_or_default() {
            "instances" | "pods" | "members" => "replicas",
            unit => unit,
        };
        Count { key, qualifiers: words.without(UNITS), unit: unit.trim_end_matches('s').to_owned(), value }
    });
    counts.collect()
}

impl Count<'_> {
    fn is_stage(&self) -> bool {
        self.qualifiers.has(STAGES)
            && self.qualifiers.iter().all(|word| word == "current" || among(word, STAGES))
    }

    fn is_total(&self) -> bool {
        self.qualifiers.first().is_empty()
    }

    /// Whether this is the number that a count in `unit` should reach.
    fn is_goal_of(&self, unit: &str) -> bool {
        let is_alike = unit.is_empty() || self.unit.is_empty() || self.unit == unit;
        let is_total = self.is_total() && !self.unit.is_empty();
        is_alike && (is_total || self.qualifiers.is(WANTED) || self.is_size(unit))
    }

    /// `size` and `total` are as often bytes or addresses.
    fn is_size(&self, unit: &str) -> bool {
        self.qualifiers.is("size total") && (!self.unit.is_empty() || ["", "replica"].contains(&unit))
    }
}

pub(super) fn indicators(part: &Part) -> Vec<Indicator> {
    let (spec, path) = (part.object.spec(), &part.path);
    let reported = counts(part.fields);
    let declared = if part.depth == 0 { counts(spec) } else { Vec::new() };
    // The controller's own goal knows of autoscalers. What merely exists is the last resort.
    let goal = |count: &Count| {
        let own = reported.iter().filter(|goal| goal.qualifiers.is(WANTED));
        let mut goals = own.chain(&declared).chain(&reported).filter(|goal| goal.is_goal_of(&count.unit));
        goals.find(|goal| !(goal.unit.is_empty() && goal.is_size("") && count.key == "available"))
    };
    let is_partial =
        [&spec["updateStrategy"], &spec["updateStrategy"]["rollingUpdate"]].iter().any(|strategy| {
            strategy["type"] == "OnDelete" || !(strategy["partition"].is_null() || strategy["partition"] == 0)
        });
    let has_readiness =
        reported.iter().any(|count| count.is_stage() && !count.qualifiers.has("updated uptodate"));

    let indicators = reported.iter().filter_map(|count| {
        let Count { key, value, .. } = count;
        let short =
            |weight, wanted| Indicator::new(weight, format!("its {path}{key} is {value} of {wanted}"));
        if count.qualifiers.is("unavailable unready unhealthy degraded failed fail") && *value > 0 {
            // Failures are often counted since the beginning.
            let weight = if count.qualifiers.has("failed fail") { Weight::Doubt } else { Weight::Progress };
            return Some(Indicator::new(weight, format!("its {path}{key} is {value}")));
        }
        if count.qualifiers.has("active running pending") && *value > 0 && runs_to_an_end(part.object) {
            return Some(Indicator::new(Weight::Doubt, format!("its {path}{key} is {value}")));
        }
        let is_update = count.qualifiers.has("updated uptodate");
        let Some(wanted) = goal(count).map(|goal| goal.value) else {
            // Where nothing says how many are wanted, the default is rarely none.
            let is_empty = part.depth == 0 && count.is_stage() && !is_update && count.unit == "replica";
            return (is_empty && *value == 0)
                .then(|| Indicator::new(Weight::Doubt, format!("its {key} is 0")));
        };
        if count.is_stage() && *value < wanted {
            (!(is_update && is_partial)).then(|| short(Weight::Progress, wanted))
        } else if count.is_stage() && !is_update {
            (wanted > 0).then(|| short(Weight::Good, wanted))
        } else if count.is_total() && !count.unit.is_empty() && *value < wanted {
            Some(short(Weight::Doubt, wanted))
        } else {
            // Go leaves a count of zero out.
            let is_of_units = among(&format!("{}s", count.unit), UNITS);
            let implies_one = count.is_stage() || (count.qualifiers.is(WANTED) && reported.len() <= 2);
            (implies_one && !has_readiness && wanted > 0 && is_of_units).then(|| {
                Indicator::new(
                    Weight::Doubt,
                    format!("its {path}{key} is {value}, but none is reported ready"),
                )
            })
        }
    });
    let [current, next] = ["currentRevision", "updateRevision"].map(|key| string(&part.fields[key]));
    let unfinished = (!is_partial && !current.is_empty() && !next.is_empty() && current != next)
        .then(|| Indicator::new(Weight::Doubt, format!("revision {next} is not the current one yet")));
    indicators.chain(fractions(part)).chain(unfinished).collect()
}

/// `ready: 1/3`, written for a column of `kubectl get`.
fn fractions<'a>(part: &'a Part) -> impl Iterator<Item = Indicator> + 'a {
    part.entries().filter(|(_, key, _)| key.has(STAGES) || key.has(UNITS)).filter_map(|(key, _, value)| {
        let (have, wanted) = value.as_str()?.split_once('/')?;
        let (have, wanted): (u32, u32) = (have.trim().parse().ok()?, wanted.trim().parse().ok()?);
        let weight = if have < wanted { Weight::Progress } else { Weight::Good };
        Some(Indicator::new(weight, format!("its {}{key} is {have} of {wanted}", part.path)))
    })
}
