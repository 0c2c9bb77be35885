//! `/api/v1`. Each request becomes the query that a command would send, and is answered by the same code.

use std::cell::RefCell;
use std::io::ErrorKind;
use std::sync::Arc;

use axum::extract::{self, FromRequestParts};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use loaderwatch_protocol::socket::User;
use serde::Deserialize;
use serde_json::json;
use tokio::sync::{Semaphore, oneshot};

use super::{Refusal, page};
use crate::api::{Ask, Query, Reply};
use crate::class_path::which::Whereabouts;
use crate::report::Report;
use crate::server::Daemon;
use crate::server::clients::{Client, Freshness};
use crate::timeline::Event;

/// Each takes a thread, and may hold a whole report.
static QUERIES_AT_ONCE: Semaphore = Semaphore::const_new(32);
const HISTORY: Ask = Ask::Events { follow: false, classes: false };

pub fn routes(daemon: Arc<Daemon>) -> Router {
    Router::new()
        .route("/report", get(|call: Call| call.answer(vec![Ask::Report], report)))
        .route("/report.html", get(|call: Call| call.answer(vec![Ask::Report, HISTORY], saved_page)))
        .route("/check", post(|call: Call| call.answer(vec![Ask::Check { deep: false }], report)))
        .route("/events", get(|call: Call| call.answer(vec![HISTORY], events)))
        .route("/classes", get(classes))
        .route("/revision", get(revision))
        .with_state(daemon)
}

fn report(replies: Replies) -> Result<Response, Refusal> {
    Ok(Json(replies.report).into_response())
}

fn saved_page(replies: Replies) -> Result<Response, Refusal> {
    let page = page::saved(&replies.report, Some(&replies.events)).map_err(Refusal::our_fault)?;
    Ok(([(header::CONTENT_DISPOSITION, "attachment; filename=loaderwatch.html")], Html(page)).into_response())
}

fn events(replies: Replies) -> Result<Response, Refusal> {
    Ok(Json(json!({ "events": replies.events })).into_response())
}

async fn classes(mut call: Call) -> Result<Response, Refusal> {
    let name = call.parameters.name.take().filter(|name| !name.trim().is_empty());
    let name =
        name.ok_or(Refusal(StatusCode::BAD_REQUEST, "give a class, such as ?name=a.b.C or ?name=a.b.*".into()))?;
    let found = |replies: Replies| Ok(Json(json!({ "jvms": replies.whereabouts })).into_response());
    call.answer(vec![Ask::Which(name)], found).await
}

async fn revision(call: Call) -> Response {
    Json(json!({ "revision": call.daemon.hub().revision })).into_response()
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Parameters {
    jvm: Option<String>,
    name: Option<String>,
    catch_up: Option<bool>,
}

/// A request with a valid token.
struct Call {
    daemon: Arc<Daemon>,
    user: User,
    parameters: Parameters,
}

impl FromRequestParts<Arc<Daemon>> for Call {
    type Rejection = Refusal;

    async fn from_request_parts(request: &mut Parts, daemon: &Arc<Daemon>) -> Result<Call, Refusal> {
        // Never from a cookie, which a browser would add to another site's request.
        let credentials =
            request.headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        let token =
            credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, token)| token.trim());
        let user = token.and_then(|token| daemon.passes.holder(token)).ok_or_else(|| {
            let cause = match token {
                Some(_) => "this token is wrong, or has ended with a restart or a reset",
                None => "this needs the header \"Authorization: Bearer TOKEN\"",
            };
            Refusal(StatusCode::UNAUTHORIZED, format!("{cause}. `loaderwatch ui` prints a link with a token"))
        })?;
        let extract::Query(parameters) = extract::Query::try_from_uri(&request.uri)
            .map_err(|rejection| Refusal(StatusCode::BAD_REQUEST, rejection.body_text()))?;
        Ok(Call { daemon: daemon.clone(), user, parameters })
    }
}

#[derive(Default)]
struct Replies {
    report: Option<Report>,
    events: Vec<Event>,
    whereabouts: Vec<Whereabouts>,
    failure: Option<String>,
}

impl Replies {
    fn add(&mut self, reply: Reply) {
        match reply {
            Reply::Report(report) => self.report = Some(report),
            Reply::Events(events) => self.events.extend(events),
            Reply::Which(found) => self.whereabouts.push(found),
            Reply::Failed(cause) => self.failure = Some(cause),
            _ => {}
        }
    }
}

impl Call {
    /// Asks and renders on another thread, since the first waits for agents and the second can take megabytes.
    async fn answer(
        self,
        asks: Vec<Ask>,
        render: fn(Replies) -> Result<Response, Refusal>,
    ) -> Result<Response, Refusal> {
        let turn = QUERIES_AT_ONCE.try_acquire().map_err(|_| {
            Refusal(StatusCode::SERVICE_UNAVAILABLE, "the daemon is at work on too many queries. Try again".into())
        })?;
        let (respond, response) = oneshot::channel();
        tokio::task::spawn_blocking(move || {
            let outcome = self.gather(asks, || respond.is_closed()).and_then(render);
            drop(turn);
            drop(respond.send(outcome));
        });
        response.await.map_err(Refusal::our_fault)?
    }

    fn gather(self, asks: Vec<Ask>, has_gone: impl Fn() -> bool) -> Result<Replies, Refusal> {
        let (Parameters { jvm, catch_up, .. }, replies) = (self.parameters, RefCell::new(Replies::default()));
        let collect = |reply| {
            replies.borrow_mut().add(reply);
            if has_gone() { Err(ErrorKind::BrokenPipe.into()) } else { Ok(()) }
        };
        let client = Client { daemon: &self.daemon, user: self.user, replies: &collect };
        let jvms = client.select(jvm.as_deref()).map_err(|cause| Refusal(StatusCode::NOT_FOUND, cause))?;
        let mut freshness = if catch_up == Some(false) { Freshness::AsKnown } else { Freshness::CaughtUp };
        for ask in asks {
            client.answer(Query { jvm: jvm.clone(), ask }, &jvms, freshness).map_err(Refusal::our_fault)?;
            freshness = Freshness::AsKnown;
        }
        let mut replies = replies.into_inner();
        replies.failure.take().map_or(Ok(replies), |cause| Err(Refusal(StatusCode::BAD_GATEWAY, cause)))
    }
}
