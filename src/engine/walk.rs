//! Walks over syntax trees, in place of sqlparser's.
//!
//! Its walk is compiled anew for each type of visitor, and covers the whole SQL grammar. Here all
//! visitors hide behind one type, so the program holds the walk twice and not forty times.
#![expect(clippy::disallowed_methods)]

use std::ops::ControlFlow;

use datafusion::sql::sqlparser::ast::{
    Expr, ObjectName, Query, Select, Statement, TableFactor, ValueWithSpan, Visit, VisitMut,
    Visitor, VisitorMut,
};

pub(super) fn visit<V: Visitor>(tree: &impl Visit, visitor: &mut V) -> ControlFlow<V::Break> {
    let mut keeper = Keeper { visitor, outcome: ControlFlow::Continue(()) };
    let _ = tree.visit(&mut Hidden(&mut keeper as &mut dyn Visitor<Break = ()>));
    keeper.outcome
}

pub(super) fn visit_mut<V: VisitorMut>(
    tree: &mut impl VisitMut,
    visitor: &mut V,
) -> ControlFlow<V::Break> {
    let mut keeper = Keeper { visitor, outcome: ControlFlow::Continue(()) };
    let _ = tree.visit(&mut Hidden(&mut keeper as &mut dyn VisitorMut<Break = ()>));
    keeper.outcome
}

/// Each expression comes before its parts.
pub(super) fn visit_expressions<B>(
    tree: &impl Visit,
    look: impl FnMut(&Expr) -> ControlFlow<B>,
) -> ControlFlow<B> {
    visit(tree, &mut Expressions(look))
}

/// Each expression comes after its parts.
pub(super) fn visit_expressions_mut<B>(
    tree: &mut impl VisitMut,
    change: impl FnMut(&mut Expr) -> ControlFlow<B>,
) -> ControlFlow<B> {
    visit_mut(tree, &mut Expressions(change))
}

struct Expressions<F>(F);

impl<B, F: FnMut(&Expr) -> ControlFlow<B>> Visitor for Expressions<F> {
    type Break = B;

    fn pre_visit_expr(&mut self, expr: &Expr) -> ControlFlow<B> {
        self.0(expr)
    }
}

impl<B, F: FnMut(&mut Expr) -> ControlFlow<B>> VisitorMut for Expressions<F> {
    type Break = B;

    fn post_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<B> {
        self.0(expr)
    }
}

/// Keeps the reason for which a visitor stops, since the one walk cannot know its type.
struct Keeper<'a, V, B> {
    visitor: &'a mut V,
    outcome: ControlFlow<B>,
}

struct Hidden<'a, V: ?Sized>(&'a mut V);

macro_rules! pass_on {
    ($($hook:ident $node:ty,)*) => {
        pass_on!(Visitor; $($hook &$node,)*);
        pass_on!(VisitorMut; $($hook &mut $node,)*);
    };
    ($visitor:ident; $($hook:ident $node:ty,)*) => {
        #[deny(clippy::missing_trait_methods)]
        impl<V: $visitor> $visitor for Keeper<'_, V, V::Break> {
            type Break = ();

            $(fn $hook(&mut self, node: $node) -> ControlFlow<()> {
                let outcome = self.visitor.$hook(node);
                outcome.map_break(|reason| self.outcome = ControlFlow::Break(reason))
            })*
        }

        impl $visitor for Hidden<'_, dyn $visitor<Break = ()> + '_> {
            type Break = ();

            $(fn $hook(&mut self, node: $node) -> ControlFlow<()> {
                self.0.$hook(node)
            })*
        }
    };
}

pass_on! {
    pre_visit_statement Statement,
    post_visit_statement Statement,
    pre_visit_query Query,
    post_visit_query Query,
    pre_visit_select Select,
    post_visit_select Select,
    pre_visit_table_factor TableFactor,
    post_visit_table_factor TableFactor,
    pre_visit_relation ObjectName,
    post_visit_relation ObjectName,
    pre_visit_expr Expr,
    post_visit_expr Expr,
    pre_visit_value ValueWithSpan,
    post_visit_value ValueWithSpan,
}
