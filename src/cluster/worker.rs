//! A worker: it listens, and gives the engine a session for each task that a client sends.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use datafusion::common::Result;
use datafusion::common::runtime::SpawnedTask;
use datafusion::execution::SessionState;
use datafusion::execution::object_store::{
    DefaultObjectStoreRegistry, ObjectStoreRegistry, ObjectStoreUrl,
};
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion_distributed::{
    DistributedConfig, DistributedExt, Worker, WorkerPlanRewriteEvent,
    WorkerPlanRewriteEventResponse, WorkerQueryContext,
};
use futures::StreamExt;
use http_body_util::{BodyStream, StreamBody};
use object_store::memory::InMemory;
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;
use tonic::body::Body;
use tonic::codegen::http::Request;
use tonic::service::InterceptorLayer;
use tonic::transport::Server;
use tonic::transport::server::TcpIncoming;
use tower::ServiceExt;

use super::access::Token;
use super::fault::to_json;
use super::files::Files;
use super::link::{Greeting, Links};
use super::share::ShareCodec;
use super::task::Task;
use crate::engine::Engine;
use crate::error::Error;
use crate::plan::rebuilding;
use crate::sources::remote::Network;

/// A client that is silent for so long has gone, and its tasks end.
const CLIENT_PATIENCE: Duration = Duration::from_secs(60);
/// A query that ends early cancels a request for each partition at once, which is no attack.
const MOST_CANCELLED_REQUESTS: usize = 1 << 20;

tokio::task_local! {
    /// Cancelled when the request is closed. A client holds the one with the plan open until its
    /// query ends.
    static CLOSED: CancellationToken;
}

pub(super) struct Service {
    pub engine: Arc<Engine>,
    pub files: Files,
    /// The engine's, but without any object store.
    pub state: SessionState,
    peers: Links,
}

/// Runs until the process is ended. Queries run on `compute` and the network on threads of its own,
/// so that a busy worker still answers pings. `announce` is told the address once it is bound.
pub(crate) fn serve(
    address: &str,
    roots: &[PathBuf],
    peers: &[String],
    engine: Arc<Engine>,
    compute: Handle,
    announce: impl FnOnce(&str),
) -> Result<(), Error> {
    let token = Token::from_environment()?;
    let (files, peers) = (Files::below(roots)?, Links::new(peers, &token)?);
    let state = without_stores(&engine.context.state()).map_err(Error::new)?;
    let urls = peers.0.iter().map(|peer| peer.url.to_string()).collect();
    let greeting =
        to_json(&Greeting { threads: engine.threads, peers: urls }).map_err(Error::new)?;
    let environment = Arc::clone(state.runtime_env());
    let service = Arc::new(Service { engine, files, state, peers });
    let session = move |query| std::future::ready(session_for(&service, query));
    let worker = Worker::from_session_builder(session).with_runtime_env(environment);
    let server = worker.with_version(greeting).into_worker_server();

    // The engine starts a task's steps on the runtime that serves its request.
    let answer = tower::service_fn(move |request: Request<Body>| {
        let closed = CancellationToken::new();
        let request = request.map(|body| watched(body, closed.clone()));
        let is_ping = request.uri().path().ends_with("/GetWorkerInfo");
        let _context = (!is_ping).then(|| compute.enter());
        SpawnedTask::spawn(CLOSED.scope(closed, server.clone().oneshot(request)))
    });
    let answer = answer.map_response(|response| response.unwrap_or_else(|never| match never {}));

    let failed =
        |error: &dyn fmt::Display| Error::input(format!("cannot listen on {address}: {error}"));
    Network::get()?.block_on(async {
        let listener =
            tokio::net::TcpListener::bind(address).await.map_err(|error| failed(&error))?;
        announce(&listener.local_addr().map_err(|error| failed(&error))?.to_string());
        Server::builder()
            .http2_keepalive_interval(Some(CLIENT_PATIENCE))
            .http2_keepalive_timeout(Some(CLIENT_PATIENCE))
            .http2_max_pending_accept_reset_streams(Some(MOST_CANCELLED_REQUESTS))
            .http2_max_local_error_reset_streams(Some(MOST_CANCELLED_REQUESTS))
            .layer(InterceptorLayer::new(token))
            .serve_with_incoming(answer, TcpIncoming::from(listener).with_nodelay(Some(true)))
            .await
            .map_err(|error| failed(&error))
    })
}

/// Cancels `closed` when the body ends. It is read on the network's threads, since the query that is
/// to be stopped may keep all the others busy.
fn watched(body: Body, closed: CancellationToken) -> Body {
    let (sender, frames) = futures::channel::mpsc::unbounded();
    tokio::spawn(async move {
        let _at_the_end = closed.drop_guard();
        let mut body = BodyStream::new(body);
        while let Some(frame) = body.next().await {
            // A broken body gives its error again and again.
            let is_broken = frame.is_err();
            if sender.unbounded_send(frame).is_err() || is_broken {
                break;
            }
        }
    });
    Body::new(StreamBody::new(frames))
}

/// Through a real store, a plan could read or write any file or object as CSV or Parquet. The scans
/// of traces ask for the local one, but do not use it.
fn without_stores(state: &SessionState) -> Result<SessionState> {
    let stores = Arc::new(DefaultObjectStoreRegistry::new());
    stores.register_store(ObjectStoreUrl::local_filesystem().as_ref(), Arc::new(InMemory::new()));
    let environment = RuntimeEnvBuilder::from_runtime_env(state.runtime_env());
    let environment = environment.with_object_store_registry(stores).build_arc()?;
    Ok(rebuilding(state).with_runtime_env(environment).build())
}

/// Our functions and settings, with what the engine has put into the task's configuration.
fn session_for(service: &Arc<Service>, mut query: WorkerQueryContext) -> Result<SessionState> {
    let task = Task { service: Arc::clone(service), ended: CLOSED.get() };
    let mut config = query.builder.config().take().unwrap_or_default();
    let has_metrics = DistributedConfig::from_config_options(config.options())?.collect_metrics;
    let extensions = config.options().extensions.clone();
    *config.options_mut() =
        service.state.config_options().as_ref().clone().with_extensions(extensions);
    let own_task = task.clone();
    let watch = move |event: WorkerPlanRewriteEvent<'_>| {
        own_task.watched(event.plan, has_metrics).map(WorkerPlanRewriteEventResponse::new)
    };
    let mut state = service.state.clone();
    *state.config_mut() = config
        .with_distributed_user_codec(ShareCodec(Some(task)))
        .with_distributed_channel_resolver(service.peers.clone())
        .with_distributed_worker_plan_rewrite_handler(watch);
    Ok(state)
}
