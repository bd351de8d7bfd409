//! Whether a plan reaches a worker whole.
//!
//! DataFusion's wire format drops what it has no field for, such as a window's `FILTER`, and finds
//! functions again by name. So a plan is written, read back as a worker would, and compared with
//! itself. The comparison takes in every member of a step but those known to be harmless: a new
//! step, option or function stays on the client unless it survives the trip.

use std::sync::Arc;

use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::common::{Result, plan_err};
use datafusion::execution::SessionState;
use datafusion::logical_expr::ScalarUDF;
use datafusion::physical_expr::ScalarFunctionExpr;
use datafusion::physical_expr::expressions::{CastExpr, Column};
use datafusion::physical_plan::empty::EmptyExec;
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::repartition::RepartitionExec;
use datafusion::physical_plan::windows::{BoundedWindowAggExec, WindowAggExec};
use datafusion::physical_plan::{
    ChildrenPropertiesMode, ExecutionPlanProperties, PhysicalExpr, ReplaceChildrenOptions,
    displayable,
};
use datafusion_distributed::{
    DistributedCodec, DistributedLeafExec, NetworkBoundaryExt, NetworkCoalesceExec,
};
use datafusion_proto::bytes::{
    physical_plan_from_bytes_with_proto_converter, physical_plan_to_bytes_with_proto_converter,
};
use datafusion_proto::physical_plan::DeduplicatingProtoConverter;

use super::scans;
use crate::plan::{Plan, scans_of};
use crate::tables::Scan;

/// Members that follow from the others, or serve only for planning and display.
const HARMLESS: &[&str] = &[
    "cache",
    "properties",
    "can_repartition",
    "metadata",
    "metrics",
    "schema",
    "input_schema",
    "human_display",
    "eval_method",
    "random_state",
];

/// The time that `Debug` takes grows with the cube of an expression's depth.
const DEEPEST_EXPRESSION: usize = 64;

/// `worker` is a state with the built-in functions and settings only.
pub(super) fn part_travels_whole(plan: &Plan, worker: &SessionState) -> bool {
    let Some(run) = scans_of(plan).first().map(|scan| Arc::clone(&scan.run)) else { return false };
    scans::write(Arc::clone(plan))
        .and_then(|(bytes, files)| scans::read(&bytes, files, &run, worker.clone()))
        .and_then(|arrived| is_same(plan, &arrived))
        .unwrap_or(false)
}

/// Whether all the stages of the engine's plan do.
pub(super) fn stages_travel_whole(staged: &Plan, worker: &SessionState) -> bool {
    let is_broken = |step: &Plan| {
        let stage = step.as_network_boundary().and_then(|it| it.input_stage().local_plan());
        let Some(stage) = stage else { return Ok(false) };
        // The engine takes it off, and the stage would lack partitions that are asked for.
        let loses_its_top = step.is::<NetworkCoalesceExec>() && stage.is::<RepartitionExec>();
        Ok(loses_its_top || !stage_travels_whole(stage, worker)?)
    };
    matches!(staged.exists(is_broken), Ok(false))
}

fn stage_travels_whole(stage: &Plan, worker: &SessionState) -> Result<bool> {
    let sent = without_inputs(stage)?;
    let codec = DistributedCodec::new_combined_with_user(worker.config());
    let converter = DeduplicatingProtoConverter::default;
    let bytes =
        physical_plan_to_bytes_with_proto_converter(Arc::clone(&sent), &codec, &converter())?;
    let context = worker.task_ctx();
    let arrived =
        physical_plan_from_bytes_with_proto_converter(&bytes, &context, &codec, &converter())?;
    Ok(is_same(&sent, &arrived)? && !arrived.exists(|step| Ok(doubts_its_order(step)))?)
}

/// A window that was planned without a sort, as for a constant, fails once it has lost that knowledge.
fn doubts_its_order(step: &Plan) -> bool {
    let keys = (step.downcast_ref().map(WindowAggExec::partition_by_sort_keys))
        .or_else(|| step.downcast_ref().map(BoundedWindowAggExec::partition_by_sort_keys));
    keys.is_some_and(|keys| keys.is_err())
}

/// On a worker, nothing is known of the order or the values of what a stage is given.
fn without_inputs(step: &Plan) -> Result<Plan> {
    if step.is_network_boundary() || step.is::<DistributedLeafExec>() {
        let partitions = step.output_partitioning().partition_count();
        return Ok(Arc::new(EmptyExec::new(step.schema()).with_partitions(partitions)));
    }
    with_inputs(step, step.children().into_iter().map(without_inputs).collect::<Result<_>>()?)
}

/// The step stays as it was planned for its real inputs.
fn with_inputs(step: &Plan, inputs: Vec<Plan>) -> Result<Plan> {
    if inputs.is_empty() {
        return Ok(Arc::clone(step));
    }
    Arc::clone(step)
        .replace_children(inputs, ReplaceChildrenOptions::new(ChildrenPropertiesMode::Keep))
}

fn is_same(sent: &Plan, arrived: &Plan) -> Result<bool> {
    let (sent, arrived) = (below_labels(sent), below_labels(arrived));
    if let Some((sent, arrived)) = Scan::of(sent).zip(Scan::of(arrived)) {
        let [sent, arrived] =
            [sent, arrived].map(|scan| scan.filters.iter().map(|filter| &filter.expr));
        return Ok(sent.eq(arrived));
    }
    let (children, arrived_children) = (sent.children(), arrived.children());
    if children.len() != arrived_children.len() || Step::of(sent)? != Step::of(arrived)? {
        return Ok(false);
    }
    let mut pairs = children.into_iter().zip(arrived_children);
    pairs.try_fold(true, |so_far, (sent, arrived)| Ok(so_far && is_same(sent, arrived)?))
}

/// Passes over steps that change no value, but only a column's name or whether it may be NULL.
/// A union puts such steps above its inputs, and does so again when it is read.
fn below_labels(plan: &Plan) -> &Plan {
    let Some(projection) = plan.downcast_ref::<ProjectionExec>() else { return plan };
    let (before, after) = (projection.input().schema(), plan.schema());
    let is_kept = |index: usize| {
        let expr = &projection.expr()[index].expr;
        let expr = expr.downcast_ref::<CastExpr>().map_or(expr, CastExpr::expr);
        expr.downcast_ref::<Column>().is_some_and(|column| column.index() == index)
            && before.field(index).data_type() == after.field(index).data_type()
    };
    let width = after.fields().len();
    let keeps_all = width == before.fields().len() && (0..width).all(is_kept);
    if keeps_all { below_labels(projection.input()) } else { plan }
}

/// One step of a plan, without its inputs. DataFusion has no equality of plans.
#[derive(PartialEq)]
struct Step {
    /// As in `EXPLAIN`, with the types of the result.
    line: String,
    /// Sorted, since some are hash tables.
    members: Vec<String>,
    /// Each with its time zone. `Debug` shows only a function's name.
    functions: Vec<(ScalarUDF, Option<String>)>,
}

impl Step {
    fn of(plan: &Plan) -> Result<Self> {
        let mut functions = Vec::new();
        plan.apply_expressions(&mut |root: &Arc<dyn PhysicalExpr>| {
            if depth(root) > DEEPEST_EXPRESSION {
                return plan_err!("an expression is too deep to be compared");
            }
            root.apply(|expr| {
                if let Some(call) = expr.downcast_ref::<ScalarFunctionExpr>() {
                    let time_zone = call.config_options().execution.time_zone.clone();
                    functions.push((call.fun().clone(), time_zone));
                }
                Ok(TreeNodeRecursion::Continue)
            })
        })?;
        let mut members = members(plan)?;
        members.sort_unstable();
        let line = displayable(&**plan).set_show_schema(true).one_line().to_string();
        Ok(Self { line, members, functions })
    }
}

fn depth(expr: &Arc<dyn PhysicalExpr>) -> usize {
    1 + expr.children().into_iter().map(depth).max().unwrap_or(0)
}

/// The lines of the step's `Debug` form, less the harmless members.
fn members(plan: &Plan) -> Result<Vec<String>> {
    // The partitions of a part that is not yet optimised depend on the machine that reads it.
    let empty = |input: &Plan| Arc::new(EmptyExec::new(input.schema())) as Plan;
    let emptied = with_inputs(plan, plan.children().into_iter().map(empty).collect())?;
    let text = format!("{emptied:#?}");
    let (mut lines, mut skipped_indent) = (Vec::new(), None);
    for line in text.lines() {
        let content = line.trim_start();
        let indent = line.len() - content.len();
        let is_end = content.starts_with(['}', ']', ')']);
        if skipped_indent.is_some_and(|skipped| indent > skipped || indent == skipped && is_end) {
            continue;
        }
        let is_harmless =
            content.split_once(": ").is_some_and(|(name, _)| HARMLESS.contains(&name));
        skipped_indent = is_harmless.then_some(indent);
        lines.extend((!is_harmless).then(|| line.to_owned()));
    }
    Ok(lines)
}
