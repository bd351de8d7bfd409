//! Turns a session into the client of a cluster.

use std::sync::Arc;

use datafusion::common::Result;

use super::access::Token;
use super::link::Links;
use super::part::FindParts;
use super::placement::Place;
use super::retry::RetryingPlanner;
use super::roster::Cluster;
use super::summaries;
use crate::engine::Engine;
use crate::plan::rebuilding;
use crate::sources::Run;

/// Makes `engine` run its scans on the workers, each of which must answer now.
pub(crate) async fn connect(engine: &Engine, addresses: &[String]) -> Result<()> {
    let cluster = Cluster::greet(Links::new(addresses, &Token::from_environment()?)?).await?;
    engine.store.leave_decoding_to_workers();

    let mut state = engine.context.state();
    let worker_state = Arc::new(state.clone());
    state.config_mut().set_extension(Arc::clone(&cluster));
    let options = state.config_mut().options_mut();
    // Over one partition DataFusion plans no repartition and no merge, and so the engine no stage.
    options.execution.target_partitions = cluster.most_threads().max(2);
    // Such filters pass from step to step through memory.
    options.set("datafusion.optimizer.enable_dynamic_filter_pushdown", "false")?;

    let mut rules = state.physical_optimizers().to_vec();
    let (own_cluster, own_state) = (Arc::clone(&cluster), Arc::clone(&worker_state));
    rules.insert(0, Arc::new(FindParts { cluster: own_cluster, worker_state: own_state }));
    // The last rule adds steps that cannot travel.
    rules.insert(rules.len() - 1, Arc::new(Place { cluster: Arc::clone(&cluster), worker_state }));
    *engine.context.state_ref().write() = rebuilding(&state)
        .with_physical_optimizer_rules(rules)
        .with_query_planner(Arc::new(RetryingPlanner(cluster)))
        .build();
    Ok(())
}

/// Tells a run that has failed or was left early what the workers found in its files.
pub(crate) async fn catch_up(engine: &Engine, run: &Arc<Run>) {
    let cluster = engine.context.state_ref().read().config().get_extension::<Cluster>();
    if let Some(cluster) = cluster {
        // A fault here would only repeat the run's own, or concern rows that nobody has read.
        drop(summaries::catch_up(&cluster, run, &engine.task_context(run)).await);
    }
}
