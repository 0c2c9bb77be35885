//! `/metrics` and `/healthz`.

use std::io::ErrorKind;
use std::net::TcpListener;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use axum::Router;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use loaderwatch_protocol::now;

use super::Daemon;
use crate::metrics;

pub fn bind(address: &str) -> Result<TcpListener> {
    TcpListener::bind(address.trim()).map_err(|error| match error.kind() {
        ErrorKind::AddrInUse => anyhow!("cannot listen on {address}: the port is in use. Stop what uses it, perhaps another daemon, or choose another with --listen"),
        _ => anyhow!("cannot listen on {address}: {error}. --listen takes an address of this machine and a port, such as 127.0.0.1:10719"),
    })
}

pub fn serve(listener: TcpListener, daemon: Arc<Daemon>) -> Result<()> {
    listener.set_nonblocking(true)?;
    let routes = Router::new().route("/metrics", get(scrape)).route("/healthz", get("ok\n")).with_state(daemon);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(async { Ok(axum::serve(tokio::net::TcpListener::from_std(listener)?, routes).await?) })
}

async fn scrape(State(daemon): State<Arc<Daemon>>) -> Response {
    match metrics::render(&daemon.current().model, now()) {
        Ok(text) => ([(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text).into_response(),
        Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response(),
    }
}
