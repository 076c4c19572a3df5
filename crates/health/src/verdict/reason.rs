//! The one word of a verdict that playbooks may branch on.

use std::fmt;

#[derive(Clone, Debug)]
pub enum Reason {
    /// One of the constants below.
    Own(&'static str),
    /// A word of Kubernetes or of an operator.
    Quoted(Box<str>),
}

/// A test holds docs/reasons.md to this list.
macro_rules! reasons {
    ($($name:ident = $word:literal,)*) => {
        $(pub const $name: Reason = Reason::Own($word);)*
        pub const ALL: &[&str] = &[$($word),*];
    };
}

reasons! {
    // Any check
    API_NOT_READY = "ApiNotReady",
    API_UNAVAILABLE = "ApiUnavailable",
    FORBIDDEN = "Forbidden",
    KIND_NOT_SERVED = "KindNotServed",
    NOT_CHECKED = "NotChecked",
    NOT_CONCLUDED = "NotConcluded",
    NOT_FOUND = "NotFound",
    NOT_STABLE = "NotStable",
    NOT_VERIFIED = "NotVerified",
    REQUEST_REJECTED = "RequestRejected",
    TERMINATING = "Terminating",
    UNAUTHORIZED = "Unauthorized",

    // Backends
    AWAITING_ANSWER = "AwaitingAnswer",
    BACKEND_NOT_READY = "BackendNotReady",
    BACKEND_TIMEOUT = "BackendTimeout",
    BAD_RESPONSE = "BadResponse",
    CA_BUNDLE_MISSING = "CaBundleMissing",
    CERTIFICATE_EXPIRED = "CertificateExpired",
    CERTIFICATE_NAME_MISMATCH = "CertificateNameMismatch",
    CONNECTION_REFUSED = "ConnectionRefused",
    ENDPOINTS_SETTLING = "EndpointsSettling",
    FOREIGN_BACKEND = "ForeignBackend",
    NAME_NOT_RESOLVED = "NameNotResolved",
    NO_ENDPOINTS = "NoEndpoints",
    NO_ROUTE = "NoRoute",
    NOT_REGISTERED = "NotRegistered",
    SERVICE_NOT_FOUND = "ServiceNotFound",
    SERVICE_NOT_ROUTED = "ServiceNotRouted",
    SERVICE_PORT_MISMATCH = "ServicePortMismatch",
    TLS_HANDSHAKE_FAILED = "TlsHandshakeFailed",
    UNTRUSTED_CERTIFICATE = "UntrustedCertificate",

    // Objects
    CLAIM_LOST = "ClaimLost",
    CONDITION_NOT_MET = "ConditionNotMet",
    CONTAINERS_NOT_READY = "ContainersNotReady",
    CRASH_LOOP_BACK_OFF = "CrashLoopBackOff",
    DEPLOYMENT_PAUSED = "DeploymentPaused",
    ERROR = "Error",
    EXPRESSION_ERROR = "ExpressionError",
    FAIL_CONDITION_MET = "FailConditionMet",
    FAILED = "Failed",
    JOB_FAILED = "JobFailed",
    JOB_SUSPENDED = "JobSuspended",
    NETWORK_UNAVAILABLE = "NetworkUnavailable",
    NO_MATCHES = "NoMatches",
    PENDING = "Pending",
    POD_FAILED = "PodFailed",
    PROGRESS_DEADLINE_EXCEEDED = "ProgressDeadlineExceeded",
    REPLICA_FAILURE = "ReplicaFailure",
    ROLLOUT_IN_PROGRESS = "RolloutInProgress",
    STALE_STATUS = "StaleStatus",
    STALLED = "Stalled",
    STILL_PRESENT = "StillPresent",
    SUSPENDED = "Suspended",
    UNSCHEDULABLE = "Unschedulable",
    VOLUME_FAILED = "VolumeFailed",

    // Dependencies
    ADDRESS_MISMATCH = "AddressMismatch",
    CONFIGURATION_REJECTED = "ConfigurationRejected",
    DISRUPTION_BUDGET_NOT_MET = "DisruptionBudgetNotMet",
    INGRESS_CLASS_NOT_FOUND = "IngressClassNotFound",
    ISSUER_MISMATCH = "IssuerMismatch",
    JUST_CHANGED = "JustChanged",
    JUST_STARTED = "JustStarted",
    NO_ADDRESS = "NoAddress",
    NO_MATCHING_NODE = "NoMatchingNode",
    RESIZE_INFEASIBLE = "ResizeInfeasible",
    RESIZE_PENDING = "ResizePending",
    SECRET_NOT_FOUND = "SecretNotFound",

    // Nodes
    AWAITING_KUBELET = "AwaitingKubelet",
    DRAINABLE = "Drainable",
    DRAINED = "Drained",
    EVICTION_BLOCKED = "EvictionBlocked",
    KUBELET_NOT_RESPONDING = "KubeletNotResponding",
    NODE_NOT_READY = "NodeNotReady",
    NOT_CORDONED = "NotCordoned",
    NOT_DRAINED = "NotDrained",
    QUORUM_AT_RISK = "QuorumAtRisk",
    STARTUP_TAINT = "StartupTaint",
    UNMANAGED_POD = "UnmanagedPod",
    VERSION_MISMATCH = "VersionMismatch",

    // Certificates
    CERTIFICATE_FAILED = "CertificateFailed",
    CERTIFICATE_ISSUING = "CertificateIssuing",
    CERTIFICATE_TIMED_OUT = "CertificateTimedOut",
    CLUSTER_ISSUER_NOT_CONFIGURED = "ClusterIssuerNotConfigured",
    CLUSTER_ISSUER_NOT_FOUND = "ClusterIssuerNotFound",
    NOT_SERVED_YET = "NotServedYet",

    // Dry runs and manifests
    DENIED = "Denied",
    IMMUTABLE_FIELD = "ImmutableField",
    INVALID = "Invalid",
    NOT_APPLIED_YET = "NotAppliedYet",
    RELEASE_FAILED = "ReleaseFailed",
    RELEASE_PENDING = "ReleasePending",
    RELEASE_UNREADABLE = "ReleaseUnreadable",
    REVISION_MISMATCH = "RevisionMismatch",
    WEBHOOK_UNAVAILABLE = "WebhookUnavailable",

    // Ready
    ABSENT = "Absent",
    ACCEPTED = "Accepted",
    ANSWERING = "Answering",
    CONDITION_MET = "ConditionMet",
    CONVERGED = "Converged",
    PRESENT = "Present",
    READY = "Ready",
    TLS_READY = "TLSReady",
    UNVERIFIED = "Unverified",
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
