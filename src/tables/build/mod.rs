//! Private tables for the build views.

mod blame;
mod clang;
mod links;
mod names;
mod ninja;
mod units;

use super::definition::Table;

pub(super) fn tables() -> Vec<Table> {
    let topics = [clang::tables(), units::tables(), blame::tables(), ninja::tables()];
    topics.into_iter().flatten().chain([links::table()]).collect()
}
