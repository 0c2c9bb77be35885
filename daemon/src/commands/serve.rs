//! `loaderwatch serve`.

use anyhow::Result;

use crate::cli::Serve;
use crate::server::{Daemon, Mode, http, listener};
use crate::{ignored, platform, render, web};

pub fn serve(arguments: &Serve) -> Result<()> {
    let ignored = ignored::read(arguments.ignore.as_deref())?;
    let termination = platform::termination()?;
    let (listener, socket) = listener::bind(arguments.socket.as_deref())?;
    let http = http::bind(&arguments.listen)?;
    let daemon = Daemon::start(listener, Mode::Serve { megabytes: arguments.memory }, ignored);
    daemon.passes.open_at(http.local_addr()?);
    let routes = web::routes(daemon, &arguments.listen, &arguments.allow_host);
    render::note(&format!("listening on {}, with metrics at http://{}/metrics", socket.display(), http.local_addr()?));

    let (ended, end) = crossbeam_channel::bounded(2);
    let http_ended = ended.clone();
    std::thread::spawn(move || http_ended.send(http::serve(http, routes)));
    std::thread::spawn(move || {
        termination();
        ended.send(Ok(()))
    });
    let outcome = end.recv()?;
    listener::clear(&socket);
    outcome
}
