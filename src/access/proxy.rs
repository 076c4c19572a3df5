//! Which proxy to use, by the rules of Go's `ProxyFromEnvironment`.

use std::net::IpAddr;

use ipnet::IpNet;

use super::environment::Environment;
use super::options::Options;
use super::profile::Cluster;
use super::url::Url;

const SCHEMES: &[&str] = &["http", "https", "socks5", "socks5h"];

pub fn choose(
    server: &Url,
    cluster: &Cluster,
    options: &Options,
    environment: &Environment,
    warnings: &mut Vec<String>,
) -> Result<Option<Url>, String> {
    if options.no_proxy.as_deref().is_some_and(|list| exempts(list, server)) {
        return Ok(None);
    }
    for (setting, url) in [("proxy", &options.proxy), ("proxy-url", &cluster.proxy)] {
        if let Some(url) = url {
            return Url::parse(url, SCHEMES).map(Some).map_err(|problem| format!("{setting} {problem}"));
        }
    }
    Ok(from_variables(server, environment).and_then(|(variable, url)| {
        let ignore = |problem| warnings.push(format!("{variable} {problem}, and is ignored"));
        Url::parse(url, SCHEMES).map_err(ignore).ok()
    }))
}

fn from_variables<'a>(server: &Url, environment: &'a Environment) -> Option<(&'static str, &'a str)> {
    let is_local =
        server.host == "localhost" || server.ip().is_some_and(|ip| ip.to_canonical().is_loopback());
    if is_local || environment.first_of(&["NO_PROXY", "no_proxy"]).is_some_and(|list| exempts(list, server)) {
        return None;
    }
    let names = if server.is_tls() { ["HTTPS_PROXY", "https_proxy"] } else { ["HTTP_PROXY", "http_proxy"] };
    names.into_iter().find_map(|name| Some((name, environment.get(name)?)))
}

fn exempts(list: &str, server: &Url) -> bool {
    list.split(',').any(|entry| matches(&entry.trim().to_ascii_lowercase(), server))
}

fn matches(entry: &str, server: &Url) -> bool {
    if entry == "*" {
        return true;
    }
    if let Ok(network) = entry.parse::<IpNet>() {
        return server.ip().is_some_and(|ip| network.contains(&ip));
    }
    let host = match entry.rsplit_once(':') {
        Some((host, port)) if entry.parse::<IpAddr>().is_err() => {
            if !port.is_empty() && port.parse() != Ok(server.port()) {
                return false;
            }
            host.trim_matches(['[', ']'])
        }
        _ => entry,
    };
    if let Some(ip) = server.ip() {
        return host.parse() == Ok(ip);
    }
    let name = server.host.to_ascii_lowercase();
    match host.strip_prefix("*.").or(host.strip_prefix('.')) {
        Some(domain) => name.ends_with(&format!(".{domain}")),
        None => !host.is_empty() && (name == host || name.ends_with(&format!(".{host}"))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::request::connection::Connection;

    fn proxy_for(server: &str, in_kubeconfig: Option<&str>, variables: &[(&str, &str)]) -> Option<String> {
        let environment =
            Environment::new("/nowhere", variables.iter().map(|&(name, value)| (name.into(), value.into())));
        let cluster = Cluster { proxy: in_kubeconfig.map(str::to_owned), ..Cluster::default() };
        let (server, connection) = (Url::parse(server, SCHEMES).unwrap(), Connection::default());
        choose(&server, &cluster, &Options::new(&connection, &environment), &environment, &mut Vec::new())
            .unwrap()
            .map(|url| url.address())
    }

    #[test]
    fn no_proxy_follows_go() {
        for (server, list, exempt) in [
            ("https://10.1.2.3:6443", "x, 10.0.0.0/8", true),
            ("https://10.1.2.3:6443", "10.1.2.3:6443", true),
            ("https://10.1.2.3:6443", "10.1.2.3:443,.3,10.*,,", false),
            ("https://[fd00::1]:6443", "fd00::1", true),
            ("https://[fd00::1]:6443", "[fd00::1]:6443", true),
            ("https://[fd00::1]:6443", "fd00::/8", true),
            ("https://api.corp.test", "CORP.test", true),
            ("https://api.corp.test", "*.corp.test:443", true),
            ("https://corp.test", ".corp.test", false),
            ("https://mycorp.test", "corp.test", false),
            ("https://corp.test", "*", true),
            ("https://127.0.0.2:6443", "", true),
            ("https://[::1]:6443", "", true),
            ("https://localhost:6443", "", true),
        ] {
            let proxy = proxy_for(server, None, &[("https_proxy", "proxy:3128"), ("no_proxy", list)]);
            assert_eq!(proxy.is_none(), exempt, "{server} with {list}");
        }
    }

    #[test]
    fn the_nearest_setting_wins() {
        let variables = [("HTTPS_PROXY", "upper:1"), ("https_proxy", "lower:1"), ("HTTP_PROXY", "plain:1")];
        assert_eq!(proxy_for("https://api", None, &variables).unwrap(), "upper:1");
        assert_eq!(proxy_for("http://api", None, &variables).unwrap(), "plain:1");
        assert_eq!(proxy_for("https://api", None, &variables[2..]), None);
        assert_eq!(
            proxy_for("https://127.0.0.1", Some("socks5://own"), &[("NO_PROXY", "*")]).unwrap(),
            "own:1080"
        );
        assert_eq!(
            proxy_for("https://api", Some("own"), &[("K8S_AUTH_PROXY", "option")]).unwrap(),
            "option:80"
        );
        assert_eq!(proxy_for("https://api", Some("own"), &[("K8S_AUTH_NO_PROXY", "api")]), None);
    }
}
