//! Wait until a Kubernetes cluster really works.

mod request;

mod text;

mod verdict;

mod yaml;
