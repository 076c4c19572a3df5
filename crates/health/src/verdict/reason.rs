//! The one word of a verdict that playbooks may branch on.

use std::fmt;

#[derive(Clone, Debug)]
pub enum Reason {
    /// One of the constants below.
    Own(&'static str),
    /// A word of Kubernetes or of an operator.
    Quoted(Box<str>),
}

/// What a reason says about waiting. `fail_after` counts only faults.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Ready,
    /// Work is under way, however slowly.
    Progress,
    /// Something is wrong, though it may heal.
    Fault,
}

macro_rules! reasons {
    ($($name:ident = $word:literal: $class:ident,)*) => {
        $(pub const $name: Reason = Reason::Own($word);)*
        /// Our own reasons, and the common ones of Kubernetes.
        pub const KNOWN: &[(&str, Class)] = &[$(($word, Class::$class)),*];
    };
}

reasons! {
    // Any check
    API_NOT_READY = "ApiNotReady": Fault,
    API_UNAVAILABLE = "ApiUnavailable": Fault,
    FORBIDDEN = "Forbidden": Fault,
    KIND_NOT_SERVED = "KindNotServed": Fault,
    NOT_CHECKED = "NotChecked": Progress,
    NOT_CONCLUDED = "NotConcluded": Progress,
    NOT_FOUND = "NotFound": Fault,
    NOT_STABLE = "NotStable": Progress,
    NOT_VERIFIED = "NotVerified": Fault,
    REQUEST_REJECTED = "RequestRejected": Fault,
    TERMINATING = "Terminating": Progress,
    UNAUTHORIZED = "Unauthorized": Fault,

    // Backends
    AWAITING_ANSWER = "AwaitingAnswer": Progress,
    BACKEND_NOT_READY = "BackendNotReady": Progress,
    BACKEND_TIMEOUT = "BackendTimeout": Fault,
    BAD_RESPONSE = "BadResponse": Fault,
    CA_BUNDLE_MISSING = "CaBundleMissing": Fault,
    CERTIFICATE_EXPIRED = "CertificateExpired": Fault,
    CERTIFICATE_NAME_MISMATCH = "CertificateNameMismatch": Fault,
    CONNECTION_REFUSED = "ConnectionRefused": Fault,
    ENDPOINTS_SETTLING = "EndpointsSettling": Progress,
    FOREIGN_BACKEND = "ForeignBackend": Fault,
    NAME_NOT_RESOLVED = "NameNotResolved": Fault,
    NO_ENDPOINTS = "NoEndpoints": Fault,
    NO_ROUTE = "NoRoute": Fault,
    NOT_REGISTERED = "NotRegistered": Fault,
    SERVICE_NOT_FOUND = "ServiceNotFound": Fault,
    SERVICE_NOT_ROUTED = "ServiceNotRouted": Fault,
    SERVICE_PORT_MISMATCH = "ServicePortMismatch": Fault,
    TLS_HANDSHAKE_FAILED = "TlsHandshakeFailed": Fault,
    UNTRUSTED_CERTIFICATE = "UntrustedCertificate": Fault,

    // Objects
    CLAIM_LOST = "ClaimLost": Fault,
    CONDITION_NOT_MET = "ConditionNotMet": Progress,
    CONTAINERS_NOT_READY = "ContainersNotReady": Progress,
    CRASH_LOOP_BACK_OFF = "CrashLoopBackOff": Fault,
    DEPLOYMENT_PAUSED = "DeploymentPaused": Fault,
    ERROR = "Error": Fault,
    EXPRESSION_ERROR = "ExpressionError": Fault,
    FAIL_CONDITION_MET = "FailConditionMet": Fault,
    FAILED = "Failed": Fault,
    JOB_FAILED = "JobFailed": Fault,
    JOB_SUSPENDED = "JobSuspended": Fault,
    NETWORK_UNAVAILABLE = "NetworkUnavailable": Fault,
    NO_MATCHES = "NoMatches": Fault,
    PENDING = "Pending": Progress,
    POD_FAILED = "PodFailed": Fault,
    PROGRESS_DEADLINE_EXCEEDED = "ProgressDeadlineExceeded": Fault,
    REPLICA_FAILURE = "ReplicaFailure": Fault,
    ROLLOUT_IN_PROGRESS = "RolloutInProgress": Progress,
    STALE_STATUS = "StaleStatus": Progress,
    STALLED = "Stalled": Fault,
    STILL_PRESENT = "StillPresent": Progress,
    SUSPENDED = "Suspended": Fault,
    UNSCHEDULABLE = "Unschedulable": Fault,
    VOLUME_FAILED = "VolumeFailed": Fault,

    // Dependencies
    ADDRESS_MISMATCH = "AddressMismatch": Fault,
    CONFIGURATION_REJECTED = "ConfigurationRejected": Fault,
    DISRUPTION_BUDGET_NOT_MET = "DisruptionBudgetNotMet": Progress,
    INGRESS_CLASS_NOT_FOUND = "IngressClassNotFound": Fault,
    ISSUER_MISMATCH = "IssuerMismatch": Fault,
    JUST_CHANGED = "JustChanged": Progress,
    JUST_STARTED = "JustStarted": Progress,
    NO_ADDRESS = "NoAddress": Progress,
    NO_MATCHING_NODE = "NoMatchingNode": Fault,
    RESIZE_INFEASIBLE = "ResizeInfeasible": Fault,
    RESIZE_PENDING = "ResizePending": Progress,
    SECRET_NOT_FOUND = "SecretNotFound": Fault,

    // Nodes
    AWAITING_KUBELET = "AwaitingKubelet": Progress,
    DRAINABLE = "Drainable": Ready,
    DRAINED = "Drained": Ready,
    EVICTION_BLOCKED = "EvictionBlocked": Fault,
    KUBELET_NOT_RESPONDING = "KubeletNotResponding": Fault,
    NODE_NOT_READY = "NodeNotReady": Fault,
    NOT_CORDONED = "NotCordoned": Fault,
    NOT_DRAINED = "NotDrained": Progress,
    QUORUM_AT_RISK = "QuorumAtRisk": Fault,
    STARTUP_TAINT = "StartupTaint": Progress,
    UNMANAGED_POD = "UnmanagedPod": Fault,
    VERSION_MISMATCH = "VersionMismatch": Progress,

    // Certificates
    CERTIFICATE_FAILED = "CertificateFailed": Fault,
    CERTIFICATE_ISSUING = "CertificateIssuing": Progress,
    CERTIFICATE_TIMED_OUT = "CertificateTimedOut": Fault,
    CLUSTER_ISSUER_NOT_CONFIGURED = "ClusterIssuerNotConfigured": Fault,
    CLUSTER_ISSUER_NOT_FOUND = "ClusterIssuerNotFound": Fault,
    NOT_SERVED_YET = "NotServedYet": Progress,

    // Dry runs and manifests
    DENIED = "Denied": Fault,
    IMMUTABLE_FIELD = "ImmutableField": Fault,
    INVALID = "Invalid": Fault,
    NOT_APPLIED_YET = "NotAppliedYet": Progress,
    RELEASE_FAILED = "ReleaseFailed": Fault,
    RELEASE_PENDING = "ReleasePending": Progress,
    RELEASE_UNREADABLE = "ReleaseUnreadable": Fault,
    REVISION_MISMATCH = "RevisionMismatch": Progress,
    WEBHOOK_UNAVAILABLE = "WebhookUnavailable": Fault,

    // Quoted from Kubernetes
    IMAGE_PULL_BACK_OFF = "ImagePullBackOff": Fault,
    ERR_IMAGE_PULL = "ErrImagePull": Fault,
    ERR_IMAGE_NEVER_PULL = "ErrImageNeverPull": Fault,
    INVALID_IMAGE_NAME = "InvalidImageName": Fault,
    CREATE_CONTAINER_CONFIG_ERROR = "CreateContainerConfigError": Fault,
    CREATE_CONTAINER_ERROR = "CreateContainerError": Fault,
    RUN_CONTAINER_ERROR = "RunContainerError": Fault,
    START_ERROR = "StartError": Fault,
    OOM_KILLED = "OOMKilled": Fault,
    EVICTED = "Evicted": Fault,
    FAILED_MOUNT = "FailedMount": Fault,
    FAILED_ATTACH_VOLUME = "FailedAttachVolume": Fault,
    FAILED_CREATE = "FailedCreate": Fault,
    FAILED_CREATE_POD_SAND_BOX = "FailedCreatePodSandBox": Fault,
    PROVISIONING_FAILED = "ProvisioningFailed": Fault,
    BACKOFF_LIMIT_EXCEEDED = "BackoffLimitExceeded": Fault,
    DEADLINE_EXCEEDED = "DeadlineExceeded": Fault,
    CONTAINER_CREATING = "ContainerCreating": Progress,
    CONTAINERS_NOT_INITIALIZED = "ContainersNotInitialized": Progress,
    POD_INITIALIZING = "PodInitializing": Progress,
    UNHEALTHY = "Unhealthy": Progress,

    // Ready
    ABSENT = "Absent": Ready,
    ACCEPTED = "Accepted": Ready,
    ANSWERING = "Answering": Ready,
    CONDITION_MET = "ConditionMet": Ready,
    CONVERGED = "Converged": Ready,
    PRESENT = "Present": Ready,
    READY = "Ready": Ready,
    TLS_READY = "TLSReady": Ready,
    UNVERIFIED = "Unverified": Ready,
}

/// Words that only say "not yet", which a more telling one replaces.
const NOT_YET: [&str; 9] = [
    "ConditionNotMet",
    "ContainerCreating",
    "ContainersNotInitialized",
    "ContainersNotReady",
    "PodInitializing",
    "RolloutInProgress",
    "StaleStatus",
    "Terminating",
    "Unhealthy",
];

/// An operator's reason with one of these in it tells of a fault.
const TROUBLE: &str = "fail err invalid backoff denied forbidden unauthorized rejected refused missing notfound \
    degraded exceeded insufficient conflict unreachable unsupported timeout timedout stalled lost crash cannot unable";

impl Reason {
    /// None for a sentence, which some controllers write where a CamelCase word belongs.
    pub fn quoted(text: &str) -> Option<Self> {
        let is_word = text.len() <= 64
            && text.starts_with(|c: char| c.is_ascii_uppercase())
            && text.chars().all(|c| c.is_ascii_alphanumeric());
        is_word.then(|| Self::Quoted(text.into()))
    }

    pub fn as_str(&self) -> &str {
        match self {
            Self::Own(word) => word,
            Self::Quoted(word) => word,
        }
    }

    pub fn class(&self) -> Class {
        if let Some((_, class)) = KNOWN.iter().find(|(word, _)| *word == self.as_str()) {
            return *class;
        }
        let lower = self.as_str().to_ascii_lowercase();
        // Only at the start of a word: `Deferred` holds no error.
        let mut words = self.as_str().match_indices(char::is_uppercase).map(|(at, _)| &lower[at..]);
        let is_trouble = words.any(|rest| TROUBLE.split(' ').any(|trouble| rest.starts_with(trouble)));
        if is_trouble { Class::Fault } else { Class::Progress }
    }

    pub fn is_fault(&self) -> bool {
        self.class() == Class::Fault
    }

    /// Whether it says more than "not yet".
    pub fn is_telling(&self) -> bool {
        !NOT_YET.contains(&self.as_str())
    }
}

/// A word is the same whoever said it.
impl PartialEq for Reason {
    fn eq(&self, other: &Self) -> bool {
        self.as_str() == other.as_str()
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl serde::Serialize for Reason {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_operators_reason_is_progress_unless_it_names_trouble() {
        let is_fault = |word| Reason::quoted(word).unwrap().is_fault();
        assert!(["ReconcileError", "UpgradeFailed", "IssuerNotFound", "Evicted"].into_iter().all(is_fault));
        assert!(!["Provisioning", "Deferred", "Transferring", "ContainerCreating"].into_iter().any(is_fault));
    }
}
