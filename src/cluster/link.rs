//! The connection to one worker, from a client or from another worker.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use datafusion::arrow::array::RecordBatch;
use datafusion::common::{DataFusionError, Result};
use datafusion::execution::TaskContext;
use datafusion::physical_plan::metrics::ExecutionPlanMetricsSet;
use datafusion_distributed::grpc::{BoxCloneSyncChannel, create_worker_client};
use datafusion_distributed::{
    ChannelResolver, CoordinatorToWorkerMsg, ExecuteTaskRequest, GetWorkerInfoRequest,
    GetWorkerInfoResponse, SetPlanRequest, WorkerChannel, WorkerToCoordinatorMsg,
};
use futures::stream::BoxStream;
use futures::{StreamExt, TryFutureExt, TryStreamExt};
use serde::{Deserialize, Serialize};
use tonic::body::Body;
use tonic::codegen::http::{HeaderMap, Request};
use tonic::transport::Endpoint;
use tower::ServiceExt;
use url::Url;

use super::access::Token;
use super::fault::{Fault, no_answer};
use crate::error::Error;
use crate::sources::remote::Network;

/// A worker that does not accept a connection or answer a ping for so long counts as lost.
const PATIENCE: Duration = Duration::from_secs(4);
const PING_INTERVAL: Duration = Duration::from_secs(1);
/// A partition is made to pause when this much of it is on its way.
pub(super) const BUFFER_BYTES: u32 = 512 << 10;

/// What a worker tells of itself.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Greeting {
    pub threads: usize,
    /// As URLs.
    pub peers: Vec<String>,
}

/// Its channel connects again after a fault, so a restarted worker serves the next query.
#[derive(Clone)]
pub(super) struct Link {
    pub address: Arc<str>,
    pub url: Url,
    channel: BoxCloneSyncChannel,
}

impl fmt::Debug for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.address)
    }
}

impl Link {
    pub fn new(address: &str, token: &Token) -> Result<Self, Error> {
        let no_address = || {
            Error::usage(format!("{address:?} is no worker's address")).advise("write HOST:PORT")
        };
        let has_port =
            address.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
        let url = Url::parse(&format!("http://{address}"))
            .ok()
            .filter(|url| has_port && url.path() == "/");
        let url = url.ok_or_else(no_address)?;
        let endpoint = Endpoint::from_shared(url.to_string()).map_err(|_| no_address())?;
        // On threads that a query keeps busy, the answer to a ping would be read too late.
        let _context = Network::get()?.handle().enter();
        let channel = endpoint
            .connect_timeout(PATIENCE)
            .http2_keep_alive_interval(PING_INTERVAL)
            .keep_alive_timeout(PATIENCE)
            .initial_stream_window_size(BUFFER_BYTES)
            // Partitions that nobody reads yet must not use up the room of the others.
            .initial_connection_window_size(i32::MAX as u32)
            .connect_lazy();
        let headers = token.headers().into_headers();
        let channel = channel.map_request(move |mut request: Request<Body>| {
            request.headers_mut().extend(headers.clone());
            request
        });
        Ok(Self { address: address.into(), url, channel: BoxCloneSyncChannel::new(channel) })
    }

    pub async fn greet(&self) -> Result<Greeting, Error> {
        let ask = || async { self.clone().get_worker_info(GetWorkerInfoRequest {}).await };
        // The first may still be given a connection that has just broken.
        let answer = tokio::time::timeout(PATIENCE, ask().or_else(|_| ask()));
        let answer = answer.await.map_err(|_| no_answer(&self.address, "timed out"))?;
        let answer = answer.map_err(|error| Fault::of_call(&self.address, &error).to_error())?;
        serde_json::from_str(&answer.version).map_err(|_| {
            Error::input(format!("worker {}: it runs another build of tracesql", self.address))
                .advise("install one version on all machines")
        })
    }

    fn client(&self) -> Box<dyn WorkerChannel> {
        create_worker_client(self.channel.clone())
    }

    fn naming(&self) -> impl Fn(DataFusionError) -> DataFusionError + use<> {
        let address = Arc::clone(&self.address);
        move |error| Fault::of_call(&address, &error).into()
    }
}

#[async_trait]
impl WorkerChannel for Link {
    async fn coordinator_channel(
        &mut self,
        headers: HeaderMap,
        request: SetPlanRequest,
        messages: BoxStream<'static, CoordinatorToWorkerMsg>,
        metrics: ExecutionPlanMetricsSet,
        context: &Arc<TaskContext>,
    ) -> Result<BoxStream<'static, Result<WorkerToCoordinatorMsg>>> {
        let mut client = self.client();
        let answers = client.coordinator_channel(headers, request, messages, metrics, context);
        Ok(answers.await.map_err(self.naming())?.map_err(self.naming()).boxed())
    }

    /// A request for each partition. The engine would give them one buffer, and a merge that waits
    /// for one partition while another has filled it would wait for ever.
    async fn execute_task(
        &mut self,
        headers: HeaderMap,
        request: ExecuteTaskRequest,
        metrics: ExecutionPlanMetricsSet,
        context: &Arc<TaskContext>,
    ) -> Result<Vec<BoxStream<'static, Result<RecordBatch>>>> {
        let (mut client, mut partitions) = (self.client(), Vec::new());
        for partition in request.target_partition_start..request.target_partition_end {
            let request = ExecuteTaskRequest {
                task_key: request.task_key,
                target_partition_start: partition,
                target_partition_end: partition + 1,
                producer_head: request.producer_head.clone(),
            };
            let rows = client.execute_task(headers.clone(), request, metrics.clone(), context);
            let rows = rows.await.map_err(self.naming())?.into_iter();
            partitions.extend(rows.map(|rows| rows.map_err(self.naming()).boxed()));
        }
        Ok(partitions)
    }

    async fn get_worker_info(
        &mut self,
        request: GetWorkerInfoRequest,
    ) -> Result<GetWorkerInfoResponse> {
        self.client().get_worker_info(request).await.map_err(self.naming())
    }
}

/// The only workers that this process connects to, whatever a plan says.
#[derive(Clone, Debug)]
pub(super) struct Links(pub Arc<[Link]>);

impl Links {
    pub fn new(addresses: &[String], token: &Token) -> Result<Self, Error> {
        addresses
            .iter()
            .map(|address| Link::new(address, token))
            .collect::<Result<_, _>>()
            .map(Self)
    }
}

#[async_trait]
impl ChannelResolver for Links {
    async fn get_worker_client_for_url(&self, url: &Url) -> Result<Box<dyn WorkerChannel>> {
        match self.0.iter().find(|link| link.url == *url) {
            Some(link) => Ok(Box::new(link.clone())),
            None => Err(Error::input(format!("{} is not among the --peers", url.authority()))
                .advise("give every worker the client's list of --workers")
                .into()),
        }
    }
}
