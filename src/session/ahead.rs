//! Plans the sections of a report before any runs, so that they can share their decodes.

use std::sync::Arc;

use super::Interpreter;
use super::query::{CopyOptions, Prepared};
use crate::error::{ErrorKind, Result};
use crate::plan::{OnePass, Plan};
use crate::sources::Run;

/// A statement whose per-trace parts have run.
pub(super) struct Ahead {
    pub run: Arc<Run>,
    pub statement: Prepared,
    pub plan: Plan,
}

impl Interpreter<'_> {
    /// `None` where nothing is gained, or if something fails: each query then meets its own error.
    pub(super) fn run_ahead(&mut self, queries: &[&str]) -> Result<Option<Vec<Ahead>>> {
        let (session, parameters) = (self.session, self.parameters.clone());
        let is_kept = session.engine.attached.traces().iter().all(|file| file.is_in_memory());
        if is_kept || session.engine.store.has_workers() {
            return Ok(None);
        }
        let (pass, pass_run) = (Arc::<OnePass>::default(), session.engine.new_run());
        let work = async {
            let mut all = Vec::new();
            for sql in queries {
                let run = session.engine.new_run();
                let statement =
                    session.prepare(sql, &parameters, &run, CopyOptions::default()).await?;
                let Some(query) = statement.query.clone() else { return Ok(None) };
                let (pass, own_run) = (Arc::clone(&pass), Arc::clone(&run));
                let plan = session.on_engine(sql, |engine| async move {
                    engine.plan_for(&pass, &query, &own_run).await
                });
                all.push(Ahead { run, statement, plan: plan.await? });
            }
            let (pass, run) = (Arc::clone(&pass), Arc::clone(&pass_run));
            let ended = session.on_engine("", |engine| async move {
                pass.run(&run, engine.task_context(&run)).await
            });
            ended.await.map(|()| Some(all))
        };
        let outcome = self.wait(&pass_run, work);
        match self.conclude(&pass_run, outcome) {
            Err(error) if error.kind() != ErrorKind::Interrupted => Ok(None),
            outcome => outcome,
        }
    }
}
