//! The table functions whose arguments are tables or queries.
//!
//! Each sorts its arguments in a query of its own, which spills and runs on workers as any other
//! does, and then goes through the sorted rows once.

mod intervals;
mod sweep;
mod what_if;

use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::{DataType, SchemaRef};
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::{Result, internal_datafusion_err};
use datafusion::datasource::provider_as_source;
use datafusion::execution::{SendableRecordBatchStream, SessionState, TaskContext};
use datafusion::logical_expr::planner::{
    PlannedRelation, RelationPlanner, RelationPlannerContext, RelationPlanning,
};
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, TableType};
use datafusion::optimizer::AnalyzerRule;
use datafusion::optimizer::analyzer::type_coercion::TypeCoercion;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::streaming::{PartitionStream, StreamingTableExec};
use datafusion::physical_plan::{ExecutionPlan, execute_stream};
use datafusion::sql::sqlparser::ast::{
    self, FunctionArg, FunctionArgExpr, ObjectName, TableFactor,
};
use futures::stream::BoxStream;

use crate::error::Error;
use crate::plan::Delivery;
use crate::sources::{Attached, Demand, Run, Store};
use intervals::Intervals;
use sweep::Operation;
use what_if::WhatIf;

/// The call of each function, and what it gives.
pub(crate) const RELATION_FUNCTIONS: [(&str, &str); 4] = [
    (
        "what_if(changes)",
        "Each span of `step_spans`, replayed with the event `id` of each row of a table or query taking `factor` times as long: `trace_id`, `pid`, `step`, `dur`, `new_dur`, `saved_dur` and `speedup`.",
    ),
    (
        "interval_union(a, keys...)",
        "The longest stretches that the `ts` and `dur` of a table or query cover: the keys, `ts`, `dur`, and the `count` of rows joined.",
    ),
    (
        "interval_intersect(a, b, keys...)",
        "A row per pair of rows that overlap: the keys, `ts` and `dur` of the overlap, and the other columns of both, with `right_` before a name that is taken.",
    ),
    (
        "interval_subtract(a, b, keys...)",
        "A row per longest stretch of a row of `a` that no row of `b` covers: the keys, its `ts` and `dur`, and the other columns of `a`.",
    ),
];

/// How many of the first arguments of a table function are tables or queries.
pub(crate) fn relation_count(function: &ObjectName) -> usize {
    match &*function.to_string().to_lowercase() {
        "what_if" | "interval_union" => 1,
        "interval_intersect" | "interval_subtract" => 2,
        _ => 0,
    }
}

#[derive(Debug)]
pub(crate) struct RelationFunctions {
    pub attached: Arc<Attached>,
    pub store: Arc<Store>,
}

impl RelationPlanner for RelationFunctions {
    fn plan_relation(
        &self,
        relation: TableFactor,
        context: &mut dyn RelationPlannerContext,
    ) -> Result<RelationPlanning> {
        let (name, arguments, alias) = match relation {
            TableFactor::Table { name, args: Some(call), alias, .. }
                if relation_count(&name) > 0 =>
            {
                (name, call.args, alias)
            }
            other => return Ok(RelationPlanning::Original(Box::new(other))),
        };
        let (count, name) = (relation_count(&name), name.to_string().to_lowercase());
        let misused = || {
            let call = RELATION_FUNCTIONS.iter().find(|(call, _)| call.starts_with(&name));
            Error::new(format!("write {}", call.map_or("", |(call, _)| call)))
                .advise("give each table by its name or as a query in parentheses, and each key as a bare column name")
        };
        let (mut inputs, mut keys) = (Vec::new(), Vec::new());
        for argument in arguments {
            let FunctionArg::Unnamed(FunctionArgExpr::Expr(argument)) = argument else {
                return Err(misused().into());
            };
            match argument {
                ast::Expr::Subquery(subquery) if inputs.len() < count => {
                    let plan = context.plan(TableFactor::Derived {
                        lateral: false,
                        subquery,
                        alias: None,
                        sample: None,
                    })?;
                    let plan =
                        TypeCoercion::new().analyze(plan, context.context_provider().options())?;
                    inputs.push(Input { function: name.clone(), plan });
                }
                ast::Expr::Identifier(key) if inputs.len() == count => {
                    keys.push(context.normalize_ident(key))
                }
                _ => return Err(misused().into()),
            }
        }
        let rows: Arc<dyn Rows> = match (&*name, &inputs[..]) {
            ("what_if", [changes]) if keys.is_empty() => {
                Arc::new(WhatIf::new(changes, &self.attached, &self.store)?)
            }
            ("interval_union", [_]) => Arc::new(Intervals::new(Operation::Union, &inputs, &keys)?),
            ("interval_intersect", [_, _]) => {
                Arc::new(Intervals::new(Operation::Intersect, &inputs, &keys)?)
            }
            ("interval_subtract", [_, _]) => {
                Arc::new(Intervals::new(Operation::Subtract, &inputs, &keys)?)
            }
            _ => return Err(misused().into()),
        };
        let table = Arc::new(Call { rows, store: Arc::clone(&self.store) });
        let plan = LogicalPlanBuilder::scan(name, provider_as_source(table), None)?.build()?;
        Ok(RelationPlanning::Planned(Box::new(PlannedRelation::new(plan, alias))))
    }
}

/// An argument that is a table or a query.
struct Input {
    function: String,
    plan: LogicalPlan,
}

impl Input {
    fn place_of(&self, column: &str) -> Result<usize, Error> {
        let names = || self.plan.schema().fields().iter().map(|field| field.name());
        let is_like = |name: &&String| name.eq_ignore_ascii_case(column);
        let fault = match (names().filter(is_like).count(), names().position(|name| is_like(&name)))
        {
            (1, Some(place)) => return Ok(place),
            (0, _) => "no column",
            _ => "more than one column",
        };
        Err(Error::new(format!("{} is given a table that has {fault} {column}", self.function)))
    }

    fn column(&self, place: usize) -> Expr {
        Expr::from(self.plan.schema().qualified_field(place))
    }

    fn data_type(&self, place: usize) -> &DataType {
        self.plan.schema().field(place).data_type()
    }

    /// The place of a column that must be of some sort, such as "an integer".
    fn place_of_sort(
        &self,
        column: &str,
        sort: &str,
        is_of_sort: fn(&DataType) -> bool,
    ) -> Result<usize, Error> {
        let place = self.place_of(column)?;
        if is_of_sort(self.data_type(place)) || self.data_type(place).is_null() {
            return Ok(place);
        }
        Err(Error::new(format!(
            "the column {column} that {} is given must be {sort}",
            self.function
        ))
        .advise("cast it in a query"))
    }
}

/// The result of one call.
trait Rows: fmt::Debug + Send + Sync {
    fn schema(&self) -> SchemaRef;

    /// The columns that are not `wanted` may hold NULL.
    fn start(
        self: Arc<Self>,
        state: SessionState,
        wanted: Option<Vec<usize>>,
    ) -> BoxStream<'static, Result<RecordBatch>>;
}

async fn run(plan: &LogicalPlan, state: &SessionState) -> Result<SendableRecordBatchStream> {
    let state = Delivery::Inner.set_in(state.clone());
    execute_stream(state.create_physical_plan(plan).await?, state.task_ctx())
}

#[derive(Debug)]
struct Call {
    rows: Arc<dyn Rows>,
    store: Arc<Store>,
}

#[async_trait]
impl TableProvider for Call {
    fn schema(&self) -> SchemaRef {
        self.rows.schema()
    }

    fn table_type(&self) -> TableType {
        TableType::Temporary
    }

    async fn scan(
        &self,
        session: &dyn Session,
        projection: Option<&Vec<usize>>,
        _: &[Expr],
        limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let state = session.as_any().downcast_ref::<SessionState>();
        let state =
            state.ok_or_else(|| internal_datafusion_err!("a session of another sort"))?.clone();
        // The statement's plan does not show what the inner queries read.
        Run::of(session, &self.store).set_demand(Demand { keeps_traces: true, needs_args: true });
        let (rows, schema, wanted) = (Arc::clone(&self.rows), self.schema(), projection.cloned());
        let source: Arc<dyn PartitionStream> = Arc::new(Source { rows, schema, state, wanted });
        Ok(Arc::new(StreamingTableExec::try_new(
            self.schema(),
            vec![source],
            projection,
            [],
            false,
            limit,
        )?))
    }
}

#[derive(Debug)]
struct Source {
    rows: Arc<dyn Rows>,
    schema: SchemaRef,
    state: SessionState,
    wanted: Option<Vec<usize>>,
}

impl PartitionStream for Source {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn execute(&self, _: Arc<TaskContext>) -> SendableRecordBatchStream {
        let batches = Arc::clone(&self.rows).start(self.state.clone(), self.wanted.clone());
        Box::pin(RecordBatchStreamAdapter::new(Arc::clone(&self.schema), batches))
    }
}
