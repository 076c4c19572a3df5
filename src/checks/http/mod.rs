//! `http`: a GET gives the status and text that were asked for.

mod get;
mod ingress;
mod ingress_rules;
mod response;
mod service;
mod url;

use super::Check;
use crate::options::checks::http::{Http, HttpSubject};
use crate::probe::client::{Addresses, Service};

pub fn build(options: &Http, namespace: &str) -> Box<dyn Check> {
    let (subject, options) = (options.subject.clone(), options.clone());
    match subject {
        HttpSubject::Url(url) => Box::new(url::ByUrl { options, url, probes: Addresses::without_cluster() }),
        HttpSubject::Ingress(site) => Box::new(ingress::ByIngress {
            options,
            namespace: namespace.to_owned(),
            site,
            probes: Addresses::default(),
        }),
        HttpSubject::Service(service) => {
            Box::new(service::ByService { options, service: Service::new(&service, namespace) })
        }
    }
}
