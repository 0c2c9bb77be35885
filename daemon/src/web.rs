//! What the daemon serves over HTTP: metrics for anyone, the [`page`], and its [`api`] for holders of a token.

mod api;
mod hosts;
pub mod page;
mod passes;

use std::sync::Arc;

use axum::extract::State;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router, middleware};
use loaderwatch_protocol::now;

use self::hosts::Hosts;
pub use self::hosts::host_name;
pub use self::passes::Passes;
use crate::metrics;
use crate::server::Daemon;

pub fn routes(daemon: Arc<Daemon>, listen: &str, allowed_hosts: &[String]) -> Router {
    let hosts = Arc::new(Hosts::new(listen, allowed_hosts));
    let page = || async { ([(header::CONTENT_SECURITY_POLICY, page::live_policy())], Html(page::live())) };
    Router::new()
        .route("/", get(page))
        .nest("/api/v1", api::routes(daemon.clone()))
        .fallback(Refusal(StatusCode::NOT_FOUND, "there is no such path. The web page is at /".into()))
        .layer(middleware::from_fn_with_state(hosts, hosts::check))
        // Scrapers and probes come by any name of the host or pod.
        .route("/metrics", get(scrape).with_state(daemon))
        .route("/healthz", get("ok\n"))
        .layer(middleware::map_response(confine))
}

/// Why a request gets nothing.
#[derive(Clone)]
struct Refusal(StatusCode, String);

impl Refusal {
    fn our_fault(error: impl ToString) -> Refusal {
        Refusal(StatusCode::INTERNAL_SERVER_ERROR, error.to_string())
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let challenge = (self.0 == StatusCode::UNAUTHORIZED).then_some([(header::WWW_AUTHENTICATE, "Bearer")]);
        (self.0, challenge, Json(serde_json::json!({ "error": self.1 }))).into_response()
    }
}

/// Keeps an answer out of caches, frames and other sites.
async fn confine(mut response: Response) -> Response {
    for (name, value) in [
        ("cache-control", "no-store"),
        ("content-security-policy", "default-src 'none'; frame-ancestors 'none'; sandbox"),
        ("cross-origin-opener-policy", "same-origin"),
        ("cross-origin-resource-policy", "same-origin"),
        ("referrer-policy", "no-referrer"),
        ("x-content-type-options", "nosniff"),
    ] {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

async fn scrape(State(daemon): State<Arc<Daemon>>) -> Result<impl IntoResponse, Refusal> {
    let text = metrics::render(&daemon.current().model, now()).map_err(Refusal::our_fault)?;
    Ok(([(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text))
}
