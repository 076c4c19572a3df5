//! Wait until a Kubernetes cluster really works.

mod access;

mod health;

mod request;

mod text;

mod tls;

mod verdict;

mod yaml;
