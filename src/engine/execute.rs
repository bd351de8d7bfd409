//! Takes one statement from its text to its rows.

use std::sync::Arc;

use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::{Result, plan_err};
use datafusion::execution::{SendableRecordBatchStream, SessionState, TaskContext};
use datafusion::logical_expr::{self, DdlStatement, Expr, LogicalPlan, LogicalPlanBuilder};
use datafusion::physical_plan::common::collect;
use datafusion::physical_plan::execute_stream;
use datafusion::prelude::SessionContext;
use datafusion::sql::parser::Statement;
use datafusion::sql::sqlparser::ast;
use futures::future::BoxFuture;
use tracesql_readers::Feature;

use super::user::{UserFunctions, while_planning};
use super::{
    CopyTarget, Engine, Parameters, bind, file_tables, ignored, library, rewrite, size, statement,
    syntax,
};
use crate::plan::{Delivery, OnePass, Plan, demand_of, filling_a_table, has_assert};
use crate::sources::{Demand, Run, TraceFile};

/// What follows a query, which decides what its decodes keep.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) enum Sequel {
    /// Nothing is kept, and only what it reads is decoded.
    None,
    /// The traces are kept. If it reads no `args`, a later query that does decodes them again.
    Unknown,
    /// The traces are kept whole.
    #[default]
    Statements,
}

/// A statement that gives rows. It can be started any number of times.
#[derive(Debug)]
pub(crate) struct PlannedQuery {
    plan: LogicalPlan,
    /// Where a `COPY` wants the rows.
    pub copy_to: Option<CopyTarget>,
    pub is_explain: bool,
    /// What traces must hold for the built-in views that it names to be of use.
    pub needs: Vec<Feature>,
}

impl PlannedQuery {
    /// The names of the columns that its `ORDER BY` mentions.
    pub fn sort_columns(&self) -> Vec<String> {
        let mut plan = &self.plan;
        loop {
            plan = match plan {
                LogicalPlan::Limit(limit) => &*limit.input,
                LogicalPlan::Projection(projection) => &*projection.input,
                LogicalPlan::Sort(sort) => {
                    let columns = sort.expr.iter().flat_map(|key| key.expr.column_refs());
                    return columns.map(|column| column.name.clone()).collect();
                }
                _ => return Vec::new(),
            }
        }
    }
}

impl Engine {
    /// Plans a query. A statement without a result, such as `CREATE VIEW`, is run at once.
    pub async fn plan(
        &self,
        sql: &str,
        parameters: &Parameters,
        run: &Arc<Run>,
    ) -> Result<Option<PlannedQuery>> {
        let (mut statement, copy_to) = statement::parse(sql)?;
        if let Some(tree) = tree_of(&mut statement) {
            size::check_tree(tree)?;
            rewrite::rewrite(tree, parameters)?;
        }
        let is_built_in = |name: &str| self.public.is_only_built_in(name);
        let state = self.state_for(run);
        let tables = state.resolve_table_references(&statement).unwrap_or_default();
        let names = tables.iter().map(|table| table.table()).filter(|name| is_built_in(name));
        let needs = names.filter_map(library::view).flat_map(library::View::needs).collect();
        let is_explain = matches!(statement, Statement::Explain(_));
        let planning = while_planning(&state, self.run_unless_query(statement, state.clone()));
        let Some(plan) = file_tables::telling(run, Box::pin(planning)).await? else {
            return Ok(None);
        };
        Ok(Some(PlannedQuery { plan: json_values_as_text(plan)?, copy_to, is_explain, needs }))
    }

    /// Checks the types of a query too, and gives the columns that its rows will have.
    pub fn schema_of(&self, query: &PlannedQuery) -> Result<SchemaRef> {
        Ok(Arc::clone(self.context.state().optimize(&query.plan)?.schema().inner()))
    }

    pub fn has_assert(&self, query: &PlannedQuery) -> Result<bool> {
        has_assert(&self.context.state().optimize(&query.plan)?)
    }

    pub async fn start(
        &self,
        query: &PlannedQuery,
        run: &Arc<Run>,
        sequel: Sequel,
        delivery: Delivery,
    ) -> Result<SendableRecordBatchStream> {
        let state = delivery.set_in(self.state_for(run));
        let plan = state.create_physical_plan(&query.plan).await?;
        // The descriptions of other formats are not whole without their `args`.
        let may_defer = |file: &TraceFile| matches!(file.format(), None | Some("trace-event"));
        match sequel {
            Sequel::None => run.set_demand(demand_of(&plan)),
            Sequel::Unknown if self.attached.has_only(may_defer) => {
                run.set_demand(Demand { keeps_traces: true, ..demand_of(&plan) });
            }
            Sequel::Unknown | Sequel::Statements => {}
        }
        execute_stream(plan, state.task_ctx())
    }

    /// A plan that can be executed once `pass` has run.
    pub async fn plan_for(
        &self,
        pass: &Arc<OnePass>,
        query: &PlannedQuery,
        run: &Arc<Run>,
    ) -> Result<Plan> {
        pass.planner(&self.state_for(run)).create_physical_plan(&query.plan).await
    }

    pub fn task_context(&self, run: &Arc<Run>) -> Arc<TaskContext> {
        self.state_for(run).task_ctx()
    }

    /// Decodes, in parallel, the traces that have not been decoded yet.
    pub async fn read_all(&self, run: &Arc<Run>) -> Result<()> {
        let sql = "SELECT max(event_count) FROM builtin.traces";
        if let Some(query) = self.plan(sql, &Parameters::default(), run).await? {
            collect(self.start(&query, run, Sequel::Statements, Delivery::Collected).await?)
                .await?;
        }
        Ok(())
    }

    fn state_for(&self, run: &Arc<Run>) -> SessionState {
        let mut state = self.context.state();
        state.config_mut().set_extension(Arc::clone(run));
        state
    }

    async fn run_unless_query(
        &self,
        statement: Statement,
        state: SessionState,
    ) -> Result<Option<LogicalPlan>> {
        use ast::Statement as Tree;
        let Statement::Statement(tree) = statement else {
            return self.run_plan(plan_statement(statement, &state).await?, state).await;
        };
        let _turn = match *tree {
            Tree::Insert(_) | Tree::Delete(_) | Tree::Update(_) | Tree::Truncate(_) => {
                Some(self.changing_rows.lock().await)
            }
            _ => None,
        };
        if let Tree::Insert(ast::Insert { table: ast::TableObject::TableName(name), .. }) = &*tree {
            self.table_to_change(name, &state).await?;
        }
        let has_declared_columns =
            matches!(&*tree, Tree::CreateTable(new) if !new.columns.is_empty());
        let done = match *tree {
            Tree::CreateView(view) => self.create_view(view, &state).await,
            Tree::CreateFunction(function) => self.create_function(function, &state).await,
            Tree::CreateMacro { name, args, definition, .. } => {
                self.create_macro(&name, args.unwrap_or_default(), definition, &state).await
            }
            Tree::DropFunction(function) => self.drop_function(&function),
            Tree::Delete(delete) => self.delete(delete, state).await,
            Tree::Update(update) => self.update(update, state).await,
            Tree::Truncate(truncate) => self.truncate(truncate, state).await,
            other => match plan_tree(other, &state).await? {
                LogicalPlan::Ddl(DdlStatement::CreateMemoryTable(table)) => {
                    self.create_table(table, has_declared_columns, state).await
                }
                LogicalPlan::Ddl(DdlStatement::DropTable(table)) => {
                    self.drop_table(&table.name, false, table.if_exists, &state).await
                }
                LogicalPlan::Ddl(DdlStatement::DropView(view)) => {
                    self.drop_table(&view.name, true, view.if_exists, &state).await
                }
                plan => return self.run_plan(plan, state).await,
            },
        };
        done.map(|()| None)
    }

    /// Leaves a statement to DataFusion, and gives a query back.
    async fn run_plan(
        &self,
        plan: LogicalPlan,
        state: SessionState,
    ) -> Result<Option<LogicalPlan>> {
        use logical_expr::Statement::Execute;
        if let LogicalPlan::Ddl(DdlStatement::CreateExternalTable(table)) = &plan {
            file_tables::protect_locations(&table.locations, &state, &self.store).await;
        }
        // The run's state is a copy that shares the catalog, but not the settings.
        let context = match &plan {
            LogicalPlan::Statement(Execute(_)) => SessionContext::new_with_state(state),
            LogicalPlan::Statement(_) => self.context.clone(),
            LogicalPlan::Ddl(_) => SessionContext::new_with_state(state),
            LogicalPlan::Dml(_) => {
                SessionContext::new_with_state(filling_a_table(state, &self.store))
            }
            _ => return Ok(Some(plan)),
        };
        let changes_rows = matches!(plan, LogicalPlan::Dml(_));
        let frame = context.execute_logical_plan(plan).await?;
        self.adopt_new_schemas()?;
        if changes_rows {
            return frame.collect().await.map(|_| None);
        }
        // Of the other statements only `EXECUTE` has a result.
        Ok(Some(frame.into_unoptimized_plan()).filter(|plan| !plan.schema().fields().is_empty()))
    }
}

/// The part that sqlparser has parsed, inside any `EXPLAIN`.
fn tree_of(statement: &mut Statement) -> Option<&mut ast::Statement> {
    match statement {
        Statement::Explain(explain) => tree_of(&mut explain.statement),
        Statement::Statement(tree) => Some(tree),
        _ => None,
    }
}

/// All that the user writes is planned here: statements, views, and the queries behind `UPDATE`.
/// Boxed, or the compiler would prove each syntax tree `Send` anew for every caller.
pub(super) fn plan_tree(
    tree: ast::Statement,
    state: &SessionState,
) -> BoxFuture<'_, Result<LogicalPlan>> {
    Box::pin(plan_statement(Statement::Statement(Box::new(tree)), state))
}

async fn plan_statement(mut statement: Statement, state: &SessionState) -> Result<LogicalPlan> {
    let is_explain = matches!(statement, Statement::Explain(_));
    if let Some(tree) = tree_of(&mut statement) {
        if is_explain
            && matches!(
                tree,
                ast::Statement::Delete(_) | ast::Statement::Update(_) | ast::Statement::Truncate(_)
            )
        {
            return plan_err!("EXPLAIN takes a query, not a change to a table");
        }
        if let Some(functions) = state.config().get_extension::<UserFunctions>() {
            functions.expand(tree)?;
        }
        syntax::rewrite_tree(tree)?;
        let state = bind::bind(tree, state).await?;
        ignored::refuse_ignored(tree, &state)?;
        return state.statement_to_plan(statement).await;
    }
    state.statement_to_plan(statement).await
}

/// `->` yields a union, which no file format can hold. In a result it becomes its JSON text.
fn json_values_as_text(plan: LogicalPlan) -> Result<LogicalPlan> {
    let is_json = |data_type| data_type == &*datafusion_functions_json::JSON_UNION_DATA_TYPE;
    if !plan.schema().fields().iter().any(|field| is_json(field.data_type())) {
        return Ok(plan);
    }
    let columns: Vec<_> = (plan.schema().iter())
        .map(|(table, field)| match Expr::from((table, field)) {
            column if is_json(field.data_type()) => {
                datafusion_functions_json::udfs::json_union_to_text_udf()
                    .call(vec![column])
                    .alias(field.name())
            }
            column => column,
        })
        .collect();
    LogicalPlanBuilder::from(plan).project(columns)?.build()
}
