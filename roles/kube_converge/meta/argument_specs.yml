---
argument_specs:
  main:
    short_description: Wait until a Kubernetes cluster really works
    description:
      - Provides the module C(kube_converge), and runs it when O(kube_converge_checks) is set.
      - The module's result is registered as C(kube_converge_result).
    author: The kube-converge contributors
    options:
      kube_converge_checks:
        description: The module's C(checks), a list. Without it the role does nothing.
        type: raw
      kube_converge_namespace:
        description: The namespace of checks that name none.
        type: str
      kube_converge_timeout:
        description: One deadline for everything, in seconds or as V(5m). The module's default is 300.
        type: raw
      kube_converge_stable_for:
        description: How long everything must stay ready.
        type: raw
      kube_converge_fail_after:
        description: Fail a check that has shown a fault for this long.
        type: raw
      kube_converge_fail_on:
        description: Only these reasons count as faults. Without O(kube_converge_fail_after), they fail at once.
        type: list
        elements: str
      kube_converge_progress:
        description: Whether to print what the run is waiting for. The module's default is true.
        type: bool
      kube_converge_strict:
        description: Do not pass with a warning, or with anything unverified.
        type: bool
      kube_converge_logs:
        description: How many log lines to return for a container at fault.
        type: int
      kube_converge_health_rules:
        description: Rules by kind that replace the built-in ones.
        type: raw
      kube_converge_kubeconfig:
        description: The path of a kubeconfig on the host, or its content as a mapping.
        type: raw
        no_log: true
      kube_converge_context:
        description: The kubeconfig context to use.
        type: str
      kube_converge_binary:
        description: Your own build, on the controller, to use instead of the role's. Applies to every task of the module.
        type: path
      kube_converge_cache_dir:
        description: The directory on the host under which the binary is kept. Applies to every task of the module.
        type: path
