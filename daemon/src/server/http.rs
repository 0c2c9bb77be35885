//! HTTP connections, and the limits on them. What they are told is up to [`crate::web`].

use std::io::ErrorKind;
use std::net::TcpListener;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpStream;
use tokio::sync::Semaphore;
use tokio_io_timeout::TimeoutStream;

/// Further clients wait in the system's queue, where they cost us no descriptor.
const MOST_CONNECTIONS: usize = 128;
/// Browsers send us the cookies of every other program on localhost.
const MOST_HEADER_BYTES: usize = 32 << 10;
/// For a request's headers. Half of Prometheus's patience, so that a scrape outlasts a full house of stalled clients.
const REQUEST_LIMIT: Duration = Duration::from_secs(5);
/// For a client to take any more of its answer.
const READER_LIMIT: Duration = Duration::from_secs(10);

pub fn bind(address: &str) -> Result<TcpListener> {
    TcpListener::bind(address.trim()).map_err(|error| match error.kind() {
        ErrorKind::AddrInUse => anyhow!("cannot listen on {address}: the port is in use. Stop what uses it, perhaps another daemon, or choose another with --listen"),
        _ => anyhow!("cannot listen on {address}: {error}. --listen takes an address of this machine and a port, such as 127.0.0.1:10719"),
    })
}

pub fn serve(listener: TcpListener, routes: Router) -> Result<()> {
    listener.set_nonblocking(true)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(async {
        let mut listener = tokio::net::TcpListener::from_std(listener)?;
        let places = Arc::new(Semaphore::new(MOST_CONNECTIONS));
        loop {
            let place = places.clone().acquire_owned().await?;
            // This one rests after an error, and tries again.
            let (stream, _) = axum::serve::Listener::accept(&mut listener).await;
            let routes = routes.clone();
            tokio::spawn(async move {
                converse(stream, routes).await;
                drop(place);
            });
        }
    })
}

async fn converse(stream: TcpStream, routes: Router) {
    // Without it, answers are merely slower.
    let _ = stream.set_nodelay(true);
    let mut stream = TimeoutStream::new(stream);
    stream.set_write_timeout(Some(READER_LIMIT));
    // An error is the client's own, and ends only its connection.
    let _ = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(REQUEST_LIMIT)
        .max_buf_size(MOST_HEADER_BYTES)
        .serve_connection(TokioIo::new(Box::pin(stream)), TowerToHyperService::new(routes))
        .await;
}
