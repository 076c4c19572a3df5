//! CloudNativePG, Elastic Cloud on Kubernetes, Strimzi and RabbitMQ.

use super::{Row, idle, operated, optional_status, requires_ready};
use crate::object::{Object, integer, items, string};
use crate::rule_builder::RuleBuilder;
use crate::verdict::{Verdict, reason};

const POSTGRES: &[&str] = &["postgresql.cnpg.io"];
const ELASTIC: &[&str] = &[".k8s.elastic.co"];
const RABBITMQ: &[&str] = &["rabbitmq.com"];

/// The annotation that asks for it, and the condition that reports it.
const HIBERNATION: &str = "cnpg.io/hibernation";

/// As CloudNativePG has worded it over time.
const UNRECOVERABLE: &[&str] = &[
    "Cluster is unrecoverable and needs manual intervention",
    "Cluster is in an unrecoverable state, needs manual intervention",
];

pub const ROWS: &[Row] = &[
    operated(POSTGRES, &["Cluster"], |object, _| postgres(object)),
    operated(POSTGRES, &["Backup"], |object, _| {
        RuleBuilder::of(object).fails_in("phase", &["failed"]).is("phase", &["completed"]).verdict()
    }),
    operated(POSTGRES, &["ScheduledBackup", "ImageCatalog", "ClusterImageCatalog"], optional_status),
    operated(ELASTIC, &["Elasticsearch"], |object, _| elasticsearch(object)),
    operated(
        ELASTIC,
        &["Kibana", "ApmServer", "EnterpriseSearch", "Beat", "Agent", "Logstash"],
        |object, _| elastic_application(object),
    ),
    operated(
        &["kafka.strimzi.io"],
        &[
            "Kafka",
            "KafkaTopic",
            "KafkaUser",
            "KafkaConnect",
            "KafkaConnector",
            "KafkaBridge",
            "KafkaMirrorMaker2",
        ],
        |object, _| strimzi(object),
    ),
    operated(RABBITMQ, &["RabbitmqCluster"], |object, _| rabbitmq(object)),
    operated(RABBITMQ, &[], requires_ready),
];

fn postgres(object: Object) -> Verdict {
    if object.true_condition(HIBERNATION).is_some() && object.annotation(HIBERNATION) == Some("on") {
        return idle("hibernated");
    }
    // It says the same while its pods are all pending or restarting, and recovers from that.
    let may_recover = string(&object.status()["phaseReason"]).starts_with("No pods are active");
    RuleBuilder::of(object)
        .fails_in("phase", if may_recover { &[] } else { UNRECOVERABLE })
        .is("phase", &["Cluster in healthy state"])
        .counts("readyInstances", integer(&object.spec()["instances"]).unwrap_or(object.count("instances")))
        .requires_if_set("Ready")
        .requires_if_set("ContinuousArchiving")
        // The Backup itself fails, and only the next one can clear this.
        .warns_without("LastBackupSucceeded")
        .verdict()
}

fn elasticsearch(object: Object) -> Verdict {
    let counts = items(&object.spec()["nodeSets"]).iter().filter_map(|set| integer(&set["count"]));
    RuleBuilder::of(object)
        .fails_in("phase", &["Invalid"])
        .is("phase", &["Ready"])
        .is("health", &["green"])
        .counts("availableNodes", counts.fold(0, i64::saturating_add))
        .requires_if_set("ReconciliationComplete")
        .verdict()
}

fn elastic_application(object: Object) -> Verdict {
    let count = integer(&object.spec()["count"]);
    let builder = RuleBuilder::of(object).is("health", &["green"]);
    let builder = builder.counts("availableNodes", count.unwrap_or(object.count("expectedNodes")));
    // It is green all through an upgrade, while its version is the lowest that runs.
    // A Beat or an Agent has no count, and with `OnDelete` may keep old pods for good.
    match count.and(object.spec()["version"].as_str()) {
        Some(version) => builder.if_set_is("version", &[version]).verdict(),
        None => builder.verdict(),
    }
}

fn strimzi(object: Object) -> Verdict {
    // Strimzi puts either condition in the place of Ready.
    if let Some(aside) =
        ["ReconciliationPaused", "Unmanaged"].iter().find_map(|name| object.true_condition(name))
    {
        let warning = format!("{} is True, so Strimzi neither updates nor checks it", aside.name());
        return Verdict::ready(reason::READY, "it exists").warning(warning);
    }
    // A connector stays Ready for a while after its tasks have failed.
    RuleBuilder::of(object).forbids(&["NotReady"]).requires("Ready").forbids_errors().verdict()
}

fn rabbitmq(object: Object) -> Verdict {
    if object.spec()["replicas"] == 0 {
        return idle("scaled to zero");
    }
    let builder = RuleBuilder::of(object).requires_if_set("ReconcileSuccess").requires("AllReplicasReady");
    builder.requires("ClusterAvailable").warns_without("NoWarnings").verdict()
}

#[cfg(test)]
mod tests {
    use crate::testing::{cases, statuses};

    #[test]
    fn postgres_needs_its_phase_and_its_instances() {
        statuses(
            "postgresql.cnpg.io/v1 Cluster",
            &[
                ("phase: Cluster in healthy state, readyInstances: 1", "Ready=True", "ready"),
                ("phase: Cluster in healthy state, instances: 1", "Ready=True", "pending RolloutInProgress"),
                (
                    "phase: Cluster in healthy state, readyInstances: 1",
                    "Ready=True ContinuousArchiving=False/ContinuousArchivingFailing",
                    "pending ContinuousArchivingFailing",
                ),
                ("phase: Upgrading cluster, readyInstances: 1", "Ready=True", "pending"),
                ("phase: Cluster is unrecoverable and needs manual intervention", "", "failed"),
                (
                    "phase: Cluster is unrecoverable and needs manual intervention, phaseReason: No pods are active",
                    "",
                    "pending",
                ),
            ],
        );
        cases(
            "{apiVersion: postgresql.cnpg.io/v1, kind: Cluster, spec: {instances: 1},
              status: {phase: Cluster in healthy state, conditions: [{type: cnpg.io/hibernation, status: 'True'}]}}",
            &[
                ("metadata: {annotations: {cnpg.io/hibernation: 'on'}}", "ready Ready: it is hibernated"),
                ("metadata: {annotations: {cnpg.io/hibernation: 'off'}}", "pending"),
            ],
        );
    }

    #[test]
    fn elastic_must_be_green() {
        cases(
            "{apiVersion: elasticsearch.k8s.elastic.co/v1, kind: Elasticsearch, spec: {nodeSets: [{count: 3}]},
              status: {phase: Ready, health: green, availableNodes: 3}}",
            &[
                ("{}", "ready"),
                ("status: {health: yellow}", "pending ConditionNotMet: its health is yellow"),
                ("status: {phase: ApplyingChanges}", "pending"),
                ("spec: {nodeSets: [{count: 3}, {count: 2}]}", "pending RolloutInProgress"),
                ("status: {phase: Invalid}", "failed"),
            ],
        );
        cases(
            "{apiVersion: kibana.k8s.elastic.co/v1, kind: Kibana, spec: {count: 1, version: 9.1.0},
              status: {health: green, availableNodes: 1, version: 9.1.0}}",
            &[
                ("{}", "ready"),
                ("status: {health: red}", "pending"),
                ("status: {version: 9.0.0}", "pending ConditionNotMet: its version is 9.0.0"),
            ],
        );
    }

    #[test]
    fn brokers_go_by_their_conditions() {
        statuses(
            "kafka.strimzi.io/v1beta2 KafkaConnector",
            &[
                ("", "Warning=True/DeprecatedFields Ready=True", "ready"),
                ("", "Unmanaged=True", "ready Ready: it exists"),
                ("", "ReconciliationPaused=True", "ready Ready: it exists"),
                ("", "NotReady=True/TimeoutException", "pending TimeoutException"),
                ("connectorStatus: {tasks: [{id: 0, state: FAILED}]}", "Ready=True", "pending"),
            ],
        );
        statuses(
            "rabbitmq.com/v1beta1 RabbitmqCluster",
            &[
                (
                    "",
                    "AllReplicasReady=True ClusterAvailable=True NoWarnings=False ReconcileSuccess=True",
                    "ready",
                ),
                (
                    "",
                    "AllReplicasReady=False/NotAllPodsReady ClusterAvailable=True",
                    "pending NotAllPodsReady",
                ),
            ],
        );
    }
}
