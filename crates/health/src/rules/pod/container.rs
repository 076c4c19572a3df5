//! Which container holds a pod back, and how.

use serde_json::Value;

use super::explained;
use crate::object::{Object, integer, items, quoting, string};
use crate::verdict::{Culprit, Reason, Verdict, reason};
use text::count;
use text::secret::{Secrets, WITHHELD};

/// How much a container's state tells, from least to most.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Weight {
    WaitsForOthers,
    Starting,
    /// By SIGTERM or SIGKILL, as the others are when one container ends a pod.
    Stopped,
    Broken,
}

#[derive(Clone, Copy)]
pub struct Container<'a> {
    pod: Object<'a>,
    is_init: bool,
    spec: &'a Value,
    pub status: &'a Value,
}

pub fn containers(pod: Object<'_>) -> impl Iterator<Item = Container<'_>> {
    let lists =
        [(true, "initContainers", "initContainerStatuses"), (false, "containers", "containerStatuses")];
    lists.into_iter().flat_map(move |(is_init, specs, statuses)| {
        items(&pod.status()[statuses]).iter().map(move |status| {
            let spec = items(&pod.spec()[specs]).iter().find(|spec| spec["name"] == status["name"]);
            Container { pod, is_init, spec: spec.unwrap_or(&Value::Null), status }
        })
    })
}

pub fn trouble(pod: Object) -> Option<Verdict> {
    let has_ended = |each: Container| each.is_init || each.status["state"]["terminated"].is_object();
    let is_over = pod.phase() == "Failed" || (!restarts_always(pod) && containers(pod).all(has_ended));
    // Sidecars are shut down once the pod's work has ended, whatever they then exit with.
    let suspects = containers(pod).filter(|each| !(is_over && each.is_sidecar()));
    let troubles = suspects.filter_map(|container| Some((container, container.state()?)));
    let (container, (_, reason, state)) = troubles.min_by(|(_, a), (_, b)| b.0.cmp(&a.0))?;

    let role = if container.is_init { "init container" } else { "container" };
    // The status may hold a digest, or the image that ran before.
    let image = container.spec["image"].as_str().unwrap_or(string(&container.status["image"]));
    let mut verdict = explained(reason, format!("{role} {} (image {image}) {state}", container.name()));
    if let Some(hint) = container.remedy() {
        verdict = verdict.hint(hint);
    }
    let is_previous = container.status["state"]["waiting"].is_object();
    verdict.culprit =
        (!is_previous || container.last_run().is_object()).then(|| container.culprit(is_previous));
    Some(verdict.detail("container", container.name()).detail("image", image))
}

fn restarts_always(pod: Object) -> bool {
    !matches!(string(&pod.spec()["restartPolicy"]), "Never" | "OnFailure")
}

impl<'a> Container<'a> {
    pub fn name(self) -> &'a str {
        string(&self.status["name"])
    }

    pub fn last_run(self) -> &'a Value {
        &self.status["lastState"]["terminated"]
    }

    pub fn restarts(self) -> usize {
        integer(&self.status["restartCount"]).and_then(|n| n.try_into().ok()).unwrap_or(0)
    }

    pub fn culprit(self, is_previous: bool) -> Box<Culprit> {
        let [namespace, pod, container] =
            [self.pod.namespace(), self.pod.name(), self.name()].map(str::to_owned);
        Box::new(Culprit { namespace, pod, container, is_previous, log: None })
    }

    pub fn is_unfixable(self) -> bool {
        let waiting = &self.status["state"]["waiting"];
        let is_refused = match string(&waiting["reason"]) {
            "InvalidImageName" => true,
            "CreateContainerConfigError" => string(&waiting["message"]).contains("runAsNonRoot"),
            _ => false,
        };
        // The image of a pod can be corrected, and the status then lags.
        is_refused && self.status["image"] == self.spec["image"]
    }

    fn is_sidecar(self) -> bool {
        self.is_init && self.spec["restartPolicy"] == "Always"
    }

    /// An init container that is at work. It has no readiness probe.
    fn is_preparing(self) -> bool {
        self.is_init && !self.is_sidecar() && self.status["state"]["running"].is_object()
    }

    fn is_meant_to_stay(self) -> bool {
        let stays = if self.is_init { self.is_sidecar() } else { restarts_always(self.pod) };
        stays && self.pod.phase() != "Failed"
    }

    fn state(self) -> Option<(Weight, Reason, String)> {
        let (waiting, ended) = (&self.status["state"]["waiting"], &self.status["state"]["terminated"]);
        let restarts = count(self.restarts(), "restart");
        let history = match self.last_run() {
            last @ Value::Object(_) if self.restarts() > 0 => {
                format!(" after {restarts}, and last {}", self.exit(last))
            }
            _ => String::new(),
        };
        if waiting.is_object() {
            let reason = Reason::quoted(string(&waiting["reason"])).unwrap_or(reason::CONTAINERS_NOT_READY);
            let weight = match reason.as_str() {
                "PodInitializing" => Weight::WaitsForOthers,
                "ContainerCreating" => Weight::Starting,
                _ => Weight::Broken,
            };
            return Some((
                weight,
                reason,
                quoting(format!("is waiting{history}"), string(&waiting["message"])),
            ));
        }
        if !ended.is_object() {
            let state = if self.is_preparing() { "has not finished" } else { "is running but not ready" };
            let state = format!("{state}{history}");
            return (self.status["ready"] != true).then_some((
                Weight::Starting,
                reason::CONTAINERS_NOT_READY,
                state,
            ));
        }
        if ended["exitCode"] == 0 && !self.is_meant_to_stay() {
            return None;
        }
        let is_plain = matches!(string(&ended["reason"]), "" | "Error" | "Completed");
        let is_stopped = is_plain && matches!(integer(&ended["exitCode"]), Some(137 | 143));
        let weight = if is_stopped { Weight::Stopped } else { Weight::Broken };
        // The kubelet alternates between this state and waiting, which is one and the same fault.
        if is_plain && self.restarts() > 0 && self.pod.phase() != "Failed" {
            return Some((
                weight,
                reason::CRASH_LOOP_BACK_OFF,
                format!("has had {restarts}, and {}", self.exit(ended)),
            ));
        }
        let reason = Reason::quoted(string(&ended["reason"])).filter(|_| !is_plain).unwrap_or(reason::ERROR);
        Some((weight, reason, self.exit(ended)))
    }

    /// Where its role, or the way that its last run ended, says more than its reason does.
    fn remedy(self) -> Option<&'static str> {
        if self.is_preparing() {
            return Some("Its log should say what it works on, or waits for.");
        }
        let ended =
            [&self.status["state"]["terminated"], self.last_run()].into_iter().find(|run| run.is_object())?;
        let is_looping = self.status["state"]["waiting"]["reason"] == "CrashLoopBackOff";
        if !is_looping && !self.status["state"]["terminated"].is_object() {
            return None;
        }
        match string(&ended["reason"]) {
            reason @ ("OOMKilled" | "StartError" | "ContainerCannotRun") => super::remedy(reason),
            _ if ended["exitCode"] == 0 => {
                Some("Its command must keep running. Work that ends belongs in a Job.")
            }
            _ => None,
        }
    }

    /// How a run ended, in words that follow the container's name.
    pub fn exit(self, ended: &Value) -> String {
        let (code, message) = (integer(&ended["exitCode"]).unwrap_or_default(), string(&ended["message"]));
        let claim = match string(&ended["reason"]) {
            // The runtime wrote this message. Otherwise it is the program's own, which may hold anything.
            reason @ ("StartError" | "ContainerCannotRun") => {
                return quoting(format!("could not start ({reason})"), message);
            }
            "" | "Error" | "Completed" => format!("exited with code {code}"),
            reason => format!("exited with code {code} ({reason})"),
        };
        if message.trim().is_empty() {
            return claim;
        }
        // The values of its Secrets are read only at the end of the run, which then fills in its words.
        if self.secrets().next().is_some() {
            return format!("{claim}, saying \"{WITHHELD}\"");
        }
        format!("{claim}, saying \"{}\"", Secrets::of(self.spec).last_words(message))
    }

    /// The Secrets that it has in variables or mounts.
    pub fn secrets(self) -> impl Iterator<Item = &'a str> {
        let variables =
            items(&self.spec["env"]).iter().map(|each| &each["valueFrom"]["secretKeyRef"]["name"]);
        let whole = items(&self.spec["envFrom"]).iter().map(|each| &each["secretRef"]["name"]);
        let is_mounted = move |volume: &&Value| {
            items(&self.spec["volumeMounts"]).iter().any(|it| it["name"] == volume["name"])
        };
        let mounted = items(&self.pod.spec()["volumes"]).iter().filter(is_mounted).flat_map(|volume| {
            let projected = items(&volume["projected"]["sources"]).iter().map(|each| &each["secret"]["name"]);
            projected.chain([&volume["secret"]["secretName"]])
        });
        variables.chain(whole).chain(mounted).filter_map(Value::as_str)
    }
}
