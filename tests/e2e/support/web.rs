//! A client of the daemon's HTTP API.

use std::process::Command;

use ureq::http::{Request, Response};

use super::{Daemon, Host, PATIENCE, Value, assert_has, outcome};

pub fn send(method: &str, url: &str, headers: &[(&str, &str)], body: &str) -> Result<Response<String>, ureq::Error> {
    let config = ureq::Agent::config_builder().proxy(None).http_status_as_error(false).timeout_global(Some(PATIENCE));
    let request = headers
        .iter()
        .fold(Request::builder().method(method).uri(url), |request, (name, value)| request.header(*name, *value));
    let (head, mut body) = config.build().new_agent().run(request.body(body)?)?.into_parts();
    Ok(Response::from_parts(head, body.with_config().read_to_string()?))
}

pub struct Api {
    pub link: String,
    pub origin: String,
    pub token: String,
}

impl Api {
    pub fn of(daemon: &Daemon) -> Api {
        Api::from_ui(&mut daemon.command(&["ui"]))
    }

    pub fn from_ui(command: &mut Command) -> Api {
        let printed = outcome(command);
        let link = printed.stdout.trim_end();
        let (origin, token) = link.split_once("/#token=").unwrap_or_else(|| panic!("{printed:?}"));
        Api { link: link.into(), origin: origin.into(), token: token.into() }
    }

    /// With just these headers, and so without the token.
    pub fn request(&self, method: &str, path: &str, headers: &[(&str, &str)]) -> Response<String> {
        send(method, &format!("{}{path}", self.origin), headers, "").unwrap()
    }

    pub fn call(&self, method: &str, path: &str) -> Response<String> {
        self.request(method, &format!("/api/v1/{path}"), &[("Authorization", &format!("Bearer {}", self.token))])
    }

    #[track_caller]
    pub fn json(&self, method: &str, path: &str) -> Value {
        let response = self.call(method, path);
        assert_eq!(response.status(), 200, "{response:?}");
        serde_json::from_str(response.body()).unwrap()
    }
}

impl Host {
    /// Makes this many loaders that each define a class, and stay.
    pub fn crowd(&mut self, loaders: usize) -> &mut Host {
        for name in (0..loaders).map(|number| number.to_string()) {
            assert_has(self.open(&name).plugin(&name, "absent", "-"), &["NoSuchMethodException"]);
        }
        self
    }
}
