//! What needs a whole trace or a walk of its trees, and only some queries need: a file for each.
//!
//! Most are [`Derive`](crate::model::Derive) types, which `trace.derive()` works out at first use
//! and keeps. Those that take a key function are made by whoever has the function.

mod allocations;
mod annotations;
mod attribution;
mod blocks;
mod call_stacks;
mod categories;
mod collectives;
pub mod diagnosis;
mod enclosure;
mod flows;
mod frames;
mod graphs;
mod groups;
mod held_work;
mod holding;
mod includes;
mod instantiations;
mod iterations;
mod launched;
mod marks;
mod numbering;
mod outer_ops;
mod overlong;
mod recursion;
mod shapes;
mod stacks;
mod steps;
mod tracks;
mod windows;
mod work;

pub(crate) use allocations::ALLOCATION_NAME;
pub use allocations::Allocations;
pub use annotations::{Amount, Annotation, Annotations, Chains, Ranges};
pub use attribution::{Cause, Modules, Ops, module_class};
pub use blocks::{AllocationCauses, Blocks, Lifetime};
pub use call_stacks::CallStacks;
pub use categories::Categories;
pub(crate) use categories::OwnCategories;
pub use collectives::{Collective, Collectives};
pub use enclosure::{InsideNamesake, InsideOwnKind};
pub use flows::{Flow, Flows};
pub use frames::{Frame, FunctionTime, ShortStacks, function_times};
pub use graphs::{Donor, Graphs, Loan, Loans, Piece, Replay, is_graph_launch};
pub use groups::{GroupMember, Groups};
pub use holding::last_held;
pub(crate) use holding::{Sweep, for_each_held_in};
pub use includes::Includes;
pub use instantiations::{Instantiations, Repeats};
pub use iterations::{IterationKernel, Iterations};
pub use marks::{EngineStep, EngineSteps, Mark};
pub use outer_ops::{OuterOps, outer_name, shape_of};
pub(crate) use overlong::overlong_work;
pub use recursion::Nested;
pub(crate) use shapes::has_shape;
pub use shapes::{Shape, Shapes};
pub(crate) use stacks::stack_text;
pub(crate) use steps::STEP_KEY;
pub use steps::{StepsOfWork, step_number, steps};
pub use tracks::{Track, Tracks};
pub use windows::{Window, Windows};
pub use work::Work;
