//! Every reason that the manual explains. docs/reasons.md is generated from this table.

use super::{Class, Reason};

macro_rules! reasons {
    ($($topic:literal { $($(#[doc = $meaning:literal])+ $name:ident = $word:literal: $class:ident,)* })*) => {
        $($($(#[doc = $meaning])+ pub const $name: Reason = Reason::Own($word);)*)*
        /// Our own reasons, and the common ones of Kubernetes.
        pub const KNOWN: &[(&str, Class)] = &[$($(($word, Class::$class),)*)*];
        /// The same by topic, with their meanings.
        pub const MANUAL: &[(&str, &[(&str, Class, &str)])] =
            &[$(($topic, &[$(($word, Class::$class, concat!($($meaning),+))),*])),*];
    };
}

reasons! {
    "Any check" {
        /// The object, or something that it needs, does not exist. Check the name and the namespace, and
        /// that it was applied.
        NOT_FOUND = "NotFound": Fault,
        /// The object is being deleted. If that lasts, check the controller that owns the finalizer named.
        TERMINATING = "Terminating": Progress,
        /// The cluster has no such kind. Install its CRD, or take the suggested spelling or version.
        KIND_NOT_SERVED = "KindNotServed": Fault,
        /// It is ready, but not yet for `stable_for`, or too late to be confirmed. Raise `timeout` if
        /// `timeline` shows that it came late.
        NOT_STABLE = "NotStable": Progress,
        /// It would pass with a warning, which `strict` refuses. Supply what is missing.
        NOT_VERIFIED = "NotVerified": Fault,
        /// The API server refuses the query. Correct the kind or the selectors.
        REQUEST_REJECTED = "RequestRejected": Fault,
        /// The user lacks a [right](rbac.md).
        FORBIDDEN = "Forbidden": Fault,
        /// The credentials are refused, or could not be had. Renew them.
        UNAUTHORIZED = "Unauthorized": Fault,
        /// The API server is down, silent or not trusted, or the kubeconfig never came.
        API_UNAVAILABLE = "ApiUnavailable": Fault,
        /// The API server's own checks fail. Read its log, and etcd's.
        API_NOT_READY = "ApiNotReady": Fault,
        /// The API server or the kubelet has another version. Check the upgrade and the restart.
        VERSION_MISMATCH = "VersionMismatch": Progress,
        /// The run ended before this check had an answer. Fix what ended it, or allow more time.
        NOT_CHECKED = "NotChecked": Progress,
        /// The check is still reading, or the run was interrupted or refused.
        NOT_CONCLUDED = "NotConcluded": Progress,
    }
    "Services and their backends" {
        /// No webhook configuration or CRD refers to it. Some operators register only once they run.
        NOT_REGISTERED = "NotRegistered": Fault,
        /// The Service does not exist. Apply it, or correct what refers to it.
        SERVICE_NOT_FOUND = "ServiceNotFound": Fault,
        /// The Service lacks the port, or its pods lack the named target port. Make them agree.
        SERVICE_PORT_MISMATCH = "ServicePortMismatch": Fault,
        /// The Service has no pod, or too few, and none is on its way. Check the workload and the selector.
        NO_ENDPOINTS = "NoEndpoints": Fault,
        /// The Service's pods are not ready yet.
        BACKEND_NOT_READY = "BackendNotReady": Progress,
        /// The selector also matches another workload's pod. Add the label named to the selector.
        FOREIGN_BACKEND = "ForeignBackend": Fault,
        /// The pod is Ready, but nothing listens. Read its log, and give it a readiness probe on that port.
        CONNECTION_REFUSED = "ConnectionRefused": Fault,
        /// The backend is silent or cannot be reached. Check its log, firewalls and NetworkPolicies.
        BACKEND_TIMEOUT = "BackendTimeout": Fault,
        /// A probe or a dry run is slow, but still within its time.
        AWAITING_ANSWER = "AwaitingAnswer": Progress,
        /// The endpoints have just changed, and kube-proxy may still use the old ones. This passes in about
        /// three seconds.
        ENDPOINTS_SETTLING = "EndpointsSettling": Progress,
        /// The backends are healthy, but the Service's address does not lead to them. Check kube-proxy on
        /// that node.
        SERVICE_NOT_ROUTED = "ServiceNotRouted": Fault,
        /// DNS does not know the host. Check the record, or use `ingress`, which needs none.
        NAME_NOT_RESOLVED = "NameNotResolved": Fault,
        /// The backend speaks plain HTTP, or TLS that its caller cannot. Check its TLS settings and the
        /// target port.
        TLS_HANDSHAKE_FAILED = "TlsHandshakeFailed": Fault,
        /// `caBundle` holds no certificate. Set it, or check its injector.
        CA_BUNDLE_MISSING = "CaBundleMissing": Fault,
        /// The CA does not vouch for the certificate served. Update the bundle, or restart the pod named.
        UNTRUSTED_CERTIFICATE = "UntrustedCertificate": Fault,
        /// The certificate lacks the name that is called. Issue it with that name.
        CERTIFICATE_NAME_MISMATCH = "CertificateNameMismatch": Fault,
        /// The certificate or its CA is expired or not valid yet. Renew it, and check the clocks.
        CERTIFICATE_EXPIRED = "CertificateExpired": Fault,
        /// The answer has the wrong status or content, or is cut off. Correct the path, and read the log.
        BAD_RESPONSE = "BadResponse": Fault,
        /// This host cannot see the backend at all. Run on a control-plane node, or grant the probe's
        /// rights.
        NO_ROUTE = "NoRoute": Fault,
        /// The LoadBalancer has another address than it asks for. Free that address, or remove the request.
        ADDRESS_MISMATCH = "AddressMismatch": Fault,
        /// The Ingress names a class that does not exist. Correct it, or install the controller.
        INGRESS_CLASS_NOT_FOUND = "IngressClassNotFound": Fault,
        /// MetalLB rejects its configuration. Correct what the message names.
        CONFIGURATION_REJECTED = "ConfigurationRejected": Fault,
    }
    "Objects" {
        /// Too few objects match. Check the selectors and the namespace.
        NO_MATCHES = "NoMatches": Fault,
        /// The status is blank or describes an older spec. Check the kind's controller.
        STALE_STATUS = "StaleStatus": Progress,
        /// A container with no readiness probe has only just started. This passes within seconds.
        JUST_STARTED = "JustStarted": Progress,
        /// The object was changed a moment ago, and its status may not show that yet. This passes within
        /// seconds.
        JUST_CHANGED = "JustChanged": Progress,
        /// Not every replica is updated and available yet.
        ROLLOUT_IN_PROGRESS = "RolloutInProgress": Progress,
        /// A condition, path, expression or phase does not match yet, or no address has been assigned.
        CONDITION_NOT_MET = "ConditionNotMet": Progress,
        /// The object's phase is still Pending.
        PENDING = "Pending": Progress,
        /// `fail_expression`, or `failed` of a health rule, is true.
        FAIL_CONDITION_MET = "FailConditionMet": Fault,
        /// An expression gives an error or no boolean, or is too costly. [Correct it](expressions.md).
        EXPRESSION_ERROR = "ExpressionError": Fault,
        /// It should be absent. Delete it, or release the finalizer named.
        STILL_PRESENT = "StillPresent": Progress,
        /// The rollout was paused half-way. Resume it.
        DEPLOYMENT_PAUSED = "DeploymentPaused": Fault,
        /// The Job is suspended. Resume it.
        JOB_SUSPENDED = "JobSuspended": Fault,
        /// The resource is suspended, and its status does not show it ready. Resume it.
        SUSPENDED = "Suspended": Fault,
        /// The Deployment made no progress in time. Fix the new pods, or undo the rollout.
        PROGRESS_DEADLINE_EXCEEDED = "ProgressDeadlineExceeded": Fault,
        /// Pods cannot be created. Check the quota or policy named.
        REPLICA_FAILURE = "ReplicaFailure": Fault,
        /// The same, as an event reports it.
        FAILED_CREATE = "FailedCreate": Fault,
        /// The DaemonSet runs on no node. Label one, or correct the selector or the tolerations.
        NO_MATCHING_NODE = "NoMatchingNode": Fault,
        /// The budget has fewer healthy pods than it requires.
        DISRUPTION_BUDGET_NOT_MET = "DisruptionBudgetNotMet": Progress,
        /// The Job has failed. Read its pods' logs, and create it again.
        JOB_FAILED = "JobFailed": Fault,
        /// The Job has failed too often.
        BACKOFF_LIMIT_EXCEEDED = "BackoffLimitExceeded": Fault,
        /// The Job has run for too long.
        DEADLINE_EXCEEDED = "DeadlineExceeded": Fault,
        /// The controller has [given up](operators.md). Fix the cause, and apply again.
        STALLED = "Stalled": Fault,
        /// The status says that it has failed. Fix the cause, and apply again.
        FAILED = "Failed": Fault,
        /// A claim or a pod does not have its new size yet.
        RESIZE_PENDING = "ResizePending": Progress,
        /// The storage or the node cannot give that size. Ask for less.
        RESIZE_INFEASIBLE = "ResizeInfeasible": Fault,
        /// No volume could be made for the claim. Check its storage class.
        PROVISIONING_FAILED = "ProvisioningFailed": Fault,
        /// The claim has lost its volume. Restore it.
        CLAIM_LOST = "ClaimLost": Fault,
        /// The volume could not be reclaimed. Check its storage.
        VOLUME_FAILED = "VolumeFailed": Fault,
    }
    "Pods" {
        /// A container is being created.
        CONTAINER_CREATING = "ContainerCreating": Progress,
        /// The pod waits for its init containers.
        POD_INITIALIZING = "PodInitializing": Progress,
        /// An init container has not finished.
        CONTAINERS_NOT_INITIALIZED = "ContainersNotInitialized": Progress,
        /// A container runs, but is not ready yet.
        CONTAINERS_NOT_READY = "ContainersNotReady": Progress,
        /// A container's probe does not pass yet.
        UNHEALTHY = "Unhealthy": Progress,
        /// No node can take the pod. The message says what is lacking.
        UNSCHEDULABLE = "Unschedulable": Fault,
        /// The image cannot be pulled. Check its name, the pull secret and the route to the registry.
        ERR_IMAGE_PULL = "ErrImagePull": Fault,
        /// The same, between attempts.
        IMAGE_PULL_BACK_OFF = "ImagePullBackOff": Fault,
        /// The image's name is not valid. Correct it.
        INVALID_IMAGE_NAME = "InvalidImageName": Fault,
        /// A Secret, ConfigMap or setting that the container needs is missing or wrong.
        CREATE_CONTAINER_CONFIG_ERROR = "CreateContainerConfigError": Fault,
        /// The runtime could not create the container.
        CREATE_CONTAINER_ERROR = "CreateContainerError": Fault,
        /// The runtime could not start the container. Check its command.
        RUN_CONTAINER_ERROR = "RunContainerError": Fault,
        /// The container's command could not be run.
        START_ERROR = "StartError": Fault,
        /// A volume cannot be mounted. Check what it refers to.
        FAILED_MOUNT = "FailedMount": Fault,
        /// A volume cannot be attached to the node.
        FAILED_ATTACH_VOLUME = "FailedAttachVolume": Fault,
        /// The pod got no network. Check the network plugin.
        FAILED_CREATE_POD_SAND_BOX = "FailedCreatePodSandBox": Fault,
        /// The container keeps ending. Read the log of the run that crashed.
        CRASH_LOOP_BACK_OFF = "CrashLoopBackOff": Fault,
        /// The container ended with an error. Read its log.
        ERROR = "Error": Fault,
        /// The container ran out of memory. Raise its limit.
        OOM_KILLED = "OOMKilled": Fault,
        /// The node evicted the pod. Free the resource named.
        EVICTED = "Evicted": Fault,
        /// The pod has failed for good. Read its log.
        POD_FAILED = "PodFailed": Fault,
    }
    "Nodes" {
        /// Nothing proves yet that the kubelet is alive and has checked its pods. Allow 30 seconds.
        AWAITING_KUBELET = "AwaitingKubelet": Progress,
        /// The kubelet does not answer, or has missed the renewal of its Lease. Read its log.
        KUBELET_NOT_RESPONDING = "KubeletNotResponding": Fault,
        /// The kubelet has stopped reporting the node's status. Read its log.
        NODE_STATUS_UNKNOWN = "NodeStatusUnknown": Fault,
        /// The pod is on a node that is not ready. Fix that node, or delete it.
        NODE_NOT_READY = "NodeNotReady": Fault,
        /// The node's network is not set up. Check the network plugin.
        NETWORK_UNAVAILABLE = "NetworkUnavailable": Fault,
        /// The node is short of disk space.
        DISK_PRESSURE = "DiskPressure": Fault,
        /// The node is short of memory.
        MEMORY_PRESSURE = "MemoryPressure": Fault,
        /// The node is short of process IDs.
        PID_PRESSURE = "PIDPressure": Fault,
        /// A start-up taint keeps pods off the node. Check the controller that removes it.
        STARTUP_TAINT = "StartupTaint": Progress,
        /// A PodDisruptionBudget, or a pod that does not end, would block a drain. Add a replica, fix the
        /// pods, or relax the budget.
        EVICTION_BLOCKED = "EvictionBlocked": Fault,
        /// A pod has no controller, so a drain would refuse it. Delete it, or run it in a Deployment.
        UNMANAGED_POD = "UnmanagedPod": Fault,
        /// Another control-plane node is down. Fix that one first.
        QUORUM_AT_RISK = "QuorumAtRisk": Fault,
        /// The node still takes new pods. Drain it.
        NOT_CORDONED = "NotCordoned": Fault,
        /// Pods or their volumes are still on the node.
        NOT_DRAINED = "NotDrained": Progress,
    }
    "Certificates" {
        /// It is being issued, and `grace` is not over.
        CERTIFICATE_ISSUING = "CertificateIssuing": Progress,
        /// `address` presents another certificate, or none. Check the ingress controller.
        NOT_SERVED_YET = "NotServedYet": Progress,
        /// An attempt to issue it has failed. Fix what cert-manager reports, and run `cmctl renew`.
        CERTIFICATE_FAILED = "CertificateFailed": Fault,
        /// `grace` is over. Follow the cause in the message, or raise `grace`.
        CERTIFICATE_TIMED_OUT = "CertificateTimedOut": Fault,
        /// The Ingress names no issuer, or its TLS entry is incomplete.
        CLUSTER_ISSUER_NOT_CONFIGURED = "ClusterIssuerNotConfigured": Fault,
        /// The issuer does not exist. Create it, or correct its name.
        CLUSTER_ISSUER_NOT_FOUND = "ClusterIssuerNotFound": Fault,
        /// The Ingress names another issuer than its Certificate has. Check that cert-manager runs.
        ISSUER_MISMATCH = "IssuerMismatch": Fault,
        /// The TLS Secret does not exist. Create it, or check cert-manager.
        SECRET_NOT_FOUND = "SecretNotFound": Fault,
    }
    "Dry runs, manifests and releases" {
        /// The API server's call to a webhook fails. A `webhook` check finds the cause.
        WEBHOOK_UNAVAILABLE = "WebhookUnavailable": Fault,
        /// An admission policy does not know its parameters yet. If that lasts, check that they exist.
        POLICY_NOT_READY = "PolicyNotReady": Progress,
        /// A webhook, policy or quota refuses the object. Change the object or the policy.
        DENIED = "Denied": Fault,
        /// A field is unknown, or its value is wrong. Correct it.
        INVALID = "Invalid": Fault,
        /// The change cannot be made in place. Delete the object, and create it again.
        IMMUTABLE_FIELD = "ImmutableField": Fault,
        /// The cluster does not match the manifest, chart version or revision yet. Check whatever applies
        /// it.
        NOT_APPLIED_YET = "NotAppliedYet": Progress,
        /// Helm is still at work. If it was interrupted, roll the release back.
        RELEASE_PENDING = "ReleasePending": Progress,
        /// The newest revision has failed. Fix what Helm describes and upgrade again, or roll back.
        RELEASE_FAILED = "ReleaseFailed": Fault,
        /// A newer revision, such as a rollback, has replaced the one asked for. Read `helm history`.
        REVISION_MISMATCH = "RevisionMismatch": Fault,
        /// Helm's record is damaged or too large. Wait for its objects with other checks.
        RELEASE_UNREADABLE = "ReleaseUnreadable": Fault,
    }
    "When a check passes" {
        /// The object is ready.
        READY = "Ready": Ready,
        /// The object exists.
        PRESENT = "Present": Ready,
        /// It is gone.
        ABSENT = "Absent": Ready,
        /// The condition, path or expression matches.
        CONDITION_MET = "ConditionMet": Ready,
        /// The backends answer. The message says what was verified.
        ANSWERING = "Answering": Ready,
        /// Nothing could be examined, and a warning says why.
        UNVERIFIED = "Unverified": Ready,
        /// The certificate is issued, current and valid.
        TLS_READY = "TLSReady": Ready,
        /// Every dry run was accepted.
        ACCEPTED = "Accepted": Ready,
        /// Everything that the check covers is ready.
        CONVERGED = "Converged": Ready,
        /// A drain would finish now.
        DRAINABLE = "Drainable": Ready,
        /// The node is cordoned and empty.
        DRAINED = "Drained": Ready,
    }
}
