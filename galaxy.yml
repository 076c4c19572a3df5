---
# The whole repository is the collection: an install from git cannot follow a link that leads out of it.
namespace: converge
name: k8s
version: 0.3.0
readme: README.md
authors: [The kube-converge contributors]
description: Wait until a Kubernetes cluster really works
license: [Apache-2.0]
tags: [infrastructure, kubernetes, k3s, metallb, webhook]
# Galaxy requires this key. scripts/package --repository URL fills it in.
repository: unpublished
build_ignore: [".*", "Cargo.*", "*.toml", ansible, crates, dist, fuzz, molecule, scripts, src, target, "tests/[!s]*"]
