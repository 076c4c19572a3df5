//! `http`: a GET gives the status and text that were asked for.

mod get;
mod ingress;
mod ingress_rules;
mod response;
mod service;
mod url;

use super::Check;
use super::reach::{Attempts, Service};
use crate::options::checks::http::{Http, HttpSubject};

pub fn build(options: &Http, namespace: &str) -> Box<dyn Check> {
    let (subject, options, attempts) = (options.subject.clone(), options.clone(), Attempts::default());
    match subject {
        HttpSubject::Url(url) => Box::new(url::ByUrl { options, url, attempts }),
        HttpSubject::Ingress(site) => {
            Box::new(ingress::ByIngress { options, namespace: namespace.to_owned(), site, attempts })
        }
        HttpSubject::Service(name, port) => {
            Box::new(service::ByService { options, service: Service::new(&name, &port, namespace) })
        }
    }
}
