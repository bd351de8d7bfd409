//! Spells out named windows. DataFusion knows them only in a select list, and takes `(w ORDER BY ts)`
//! for `(ORDER BY ts)`.

use std::ops::ControlFlow;

use datafusion::sql::sqlparser::ast::{
    Expr, Function, Ident, NamedWindowDefinition, NamedWindowExpr, Query, Select, SetExpr,
    Statement, VisitorMut, WindowSpec, WindowType,
};

use crate::engine::walk::visit_mut;
use crate::error::{Error, Result};

pub(super) fn spell_out(statement: &mut Statement) -> Result<()> {
    visit_mut(statement, &mut Speller { levels: Vec::new() }).break_value().map_or(Ok(()), Err)
}

struct Speller {
    /// The windows of each query and select around the place that is visited.
    levels: Vec<Vec<NamedWindowDefinition>>,
}

fn named(name: &Ident, windows: &[NamedWindowDefinition]) -> Result<WindowSpec> {
    let is_named =
        |window: &NamedWindowDefinition| window.0.value.eq_ignore_ascii_case(&name.value);
    let Some(place) = windows.iter().position(is_named) else {
        return Err(Error::new(format!("there is no window {name}")).advise(format!(
            "define it before it is built on: WINDOW {name} AS (PARTITION BY ...)"
        )));
    };
    if windows[place + 1..].iter().any(is_named) {
        return Err(Error::new(format!("two windows are named {name}")).advise("rename one"));
    }
    match &windows[place].1 {
        NamedWindowExpr::NamedWindow(other) => named(other, &windows[..place]),
        NamedWindowExpr::WindowSpec(window) => completed(window.clone(), &windows[..place]),
    }
}

fn completed(mut window: WindowSpec, windows: &[NamedWindowDefinition]) -> Result<WindowSpec> {
    let Some(name) = window.window_name.take() else { return Ok(window) };
    let mut base = named(&name, windows)?;
    let overrides = |clause| {
        Err(Error::new(format!("a window that builds on {name} cannot replace its {clause}"))
            .advise("write the window out in full"))
    };
    if !window.partition_by.is_empty() && !base.partition_by.is_empty() {
        return overrides("PARTITION BY");
    } else if !window.order_by.is_empty() && !base.order_by.is_empty() {
        return overrides("ORDER BY");
    } else if window.window_frame.is_some() && base.window_frame.is_some() {
        return overrides("frame");
    }
    base.partition_by.append(&mut window.partition_by);
    base.order_by.append(&mut window.order_by);
    base.window_frame = base.window_frame.or(window.window_frame);
    Ok(base)
}

impl VisitorMut for Speller {
    type Break = Error;

    /// `ORDER BY` belongs to the query, and sees the windows of its select.
    fn pre_visit_query(&mut self, query: &mut Query) -> ControlFlow<Error> {
        self.levels.push(match &*query.body {
            SetExpr::Select(select) => select.named_window.clone(),
            _ => Vec::new(),
        });
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, _: &mut Query) -> ControlFlow<Error> {
        self.levels.pop();
        ControlFlow::Continue(())
    }

    fn pre_visit_select(&mut self, select: &mut Select) -> ControlFlow<Error> {
        self.levels.push(std::mem::take(&mut select.named_window));
        ControlFlow::Continue(())
    }

    fn post_visit_select(&mut self, _: &mut Select) -> ControlFlow<Error> {
        self.levels.pop();
        ControlFlow::Continue(())
    }

    /// After the function's own parts, or a window that mentions itself would never end.
    fn post_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<Error> {
        let Expr::Function(Function { over: Some(over), .. }) = expr else {
            return ControlFlow::Continue(());
        };
        let windows = self.levels.last().map_or(&[][..], Vec::as_slice);
        let window = match over {
            WindowType::NamedWindow(name) => named(name, windows),
            WindowType::WindowSpec(window) if window.window_name.is_some() => {
                completed(window.clone(), windows)
            }
            WindowType::WindowSpec(_) => return ControlFlow::Continue(()),
        };
        match window {
            Ok(window) => *over = WindowType::WindowSpec(window),
            Err(error) => return ControlFlow::Break(error),
        }
        ControlFlow::Continue(())
    }
}
