//! The `Host` check. A web site can point its own name at our address, and its scripts then count as ours to the
//! browser (DNS rebinding). They still send that name, so we answer only to names that no stranger controls.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;

use super::Refusal;

pub struct Hosts(Vec<String>);

/// Without the port, which a tunnel changes.
fn name_in(authority: &str) -> Option<String> {
    let authority: Authority = authority.parse().ok().filter(|_| !authority.contains('@'))?;
    Some(authority.host().trim_end_matches('.').to_ascii_lowercase())
}

/// Reads a value of `--allow-host`.
pub fn host_name(text: &str) -> Result<String, &'static str> {
    name_in(text.trim())
        .filter(|name| !name.is_empty() && !name.contains('*'))
        .ok_or("give one whole host name, such as jvms.example.com, with no scheme, path or wildcard")
}

impl Hosts {
    pub fn new(listen: &str, allowed: &[String]) -> Hosts {
        Hosts(allowed.iter().cloned().chain(name_in(listen.trim())).chain(["localhost".into()]).collect())
    }

    fn allows(&self, host: &str) -> bool {
        name_in(host)
            .is_some_and(|name| self.0.contains(&name) || name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok())
    }
}

pub async fn check(State(hosts): State<Arc<Hosts>>, request: Request, next: Next) -> Result<Response, Refusal> {
    let host = request.headers().get(header::HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
    if !hosts.allows(host) {
        let advice = "Use localhost or an IP address, or start the daemon with --allow-host NAME";
        return Err(Refusal(
            StatusCode::FORBIDDEN,
            format!("the daemon does not answer to the host {host:?}. {advice}"),
        ));
    }
    Ok(next.run(request).await)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_addresses_and_whole_known_names_pass() {
        let hosts = Hosts::new("pod-7:10719", &[host_name("JVMs.example").unwrap()]);
        for host in ["localhost", "LOCALHOST.:9", "127.0.0.1:1", "[::1]:80", "192.0.2.1", "pod-7", "jvms.example:443"] {
            assert!(hosts.allows(host), "{host}");
        }
        for host in ["", "localhost.example", "127.0.0.1.example", "a.jvms.example", "a@localhost", "localhost/"] {
            assert!(!hosts.allows(host), "{host}");
        }
        assert!(["", "*.example", "http://a.example", "a b"].iter().all(|name| host_name(name).is_err()));
    }
}
