//! Which proxy leads to the API server.

use http::Uri;
use http::header::{AUTHORIZATION, USER_AGENT};

use super::ProxyHeaders;
use super::environment::Environment;
use super::options::Options;
use super::profile::Cluster;
use crate::net::{Proxy, basic_authorization, is_exempt, secret_header};

pub fn choose(
    server: &Uri,
    cluster: &Cluster,
    options: &Options,
    environment: &Environment,
    warnings: &mut Vec<String>,
) -> Result<Option<Proxy>, String> {
    let proxy = named(server, cluster, options, environment, warnings)?;
    proxy.map(|proxy| with_headers(proxy, &options.proxy_headers)).transpose()
}

fn with_headers(mut proxy: Proxy, headers: &ProxyHeaders) -> Result<Proxy, String> {
    let login = |text: &String| {
        let (user, password) = text.split_once(':').unwrap_or((text, ""));
        (user.to_owned(), password.to_owned())
    };
    proxy.login = headers.proxy_basic_auth.as_ref().map(login).or(proxy.login);
    let basic = headers.basic_auth.as_ref().map(|text| basic_authorization(&login(text)));
    for (name, value) in [(AUTHORIZATION, &basic), (USER_AGENT, &headers.user_agent)] {
        if let Some(value) = value {
            let value = secret_header(value).ok_or("proxy_headers holds a control character")?;
            proxy.extra_headers.insert(name, value);
        }
    }
    Ok(proxy)
}

fn named(
    server: &Uri,
    cluster: &Cluster,
    options: &Options,
    environment: &Environment,
    warnings: &mut Vec<String>,
) -> Result<Option<Proxy>, String> {
    if options.no_proxy.as_deref().is_some_and(|list| is_exempt(list, server)) {
        return Ok(None);
    }
    for (setting, url) in [("proxy", &options.proxy), ("proxy-url", &cluster.proxy)] {
        if let Some(url) = url {
            return Proxy::parse(url).map(Some).map_err(|problem| format!("{setting} {problem}"));
        }
    }
    let from_variables = Proxy::from_variables(server, |name| environment.get(name).map(str::to_owned));
    Ok(from_variables.map_err(|warning| warnings.push(warning)).unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::client::Connection;
    use crate::net::UriExt;

    fn proxy_for(server: &str, in_kubeconfig: Option<&str>, variables: &[(&str, &str)]) -> Option<String> {
        let environment =
            Environment::new("/nowhere", variables.iter().map(|&(name, value)| (name.into(), value.into())));
        let cluster = Cluster { proxy: in_kubeconfig.map(str::to_owned), ..Cluster::default() };
        let (server, connection) = (server.parse().unwrap(), Connection::default());
        choose(&server, &cluster, &Options::new(&connection, &environment), &environment, &mut Vec::new())
            .unwrap()
            .map(|proxy| proxy.url.address())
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
