//! `loaderwatch ui`.

use anyhow::Result;

use crate::api::{Ask, Pass, Query, Reply};
use crate::cli::Connection;
use crate::{client, render};

pub fn ui(connection: &Connection, reset: bool) -> Result<()> {
    client::ask(connection.socket.as_deref(), &Query { jvm: None, ask: Ask::Pass { reset } }, |reply| {
        let Reply::Pass(Pass { origin, token }) = reply else { return Ok(()) };
        // A browser never sends the fragment, so the token reaches no proxy's log.
        let link = format!("{origin}/#token={token}");
        match connection.json {
            true => render::print_json(&serde_json::json!({ "link": link, "origin": origin, "token": token })),
            false => render::print_bytes(format!("{link}\n").as_bytes()),
        }
    })
}
