//! The tree of the files that a unit includes.

use std::sync::Arc;

use super::numbering::Numbering;
use super::recursion::nest_kind;
use super::stacks::Stacks;
use super::{Groups, Nested};
use crate::model::{Kind, Trace};

/// Clang itself goes no deeper.
const MAX_INCLUDE_DEPTH: usize = 200;

#[derive(Clone, Copy)]
pub struct PathRules<'a> {
    /// Gives the one spelling of a path.
    pub resolve: &'a dyn Fn(&str) -> Arc<str>,
    /// Whether a resolved path is other people's code, rather than the user's own.
    pub is_library: fn(&str) -> bool,
}

pub struct Includes {
    pub list: Vec<Nested>,
    /// The includes, grouped by the resolved path of their file.
    pub paths: Groups<Arc<str>>,
    /// For each include, the number of the chain of files above it; `None` at the top.
    pub chain_of: Vec<Option<u32>>,
    /// The frames are groups of `paths`.
    chains: Stacks<u32>,
    origins: Vec<Origin>,
}

#[derive(Clone, Copy, Default)]
struct Origin {
    is_library: bool,
    is_under_library: bool,
    /// The nearest include of an own file, at or above it.
    own: Option<u32>,
}

impl Includes {
    pub fn new(trace: &Trace, rules: PathRules<'_>) -> Self {
        let list = nest_kind(trace, Kind::Source);
        let paths = Groups::new(trace, &list, rules.resolve);
        let (mut chains, mut chain_of) = (Numbering::new(), Vec::with_capacity(list.len()));
        let mut origins: Vec<Origin> = Vec::with_capacity(list.len());
        for (index, nested) in list.iter().enumerate() {
            let caller = nested.caller.map(|caller| caller as usize);
            chain_of.push(caller.map(|it| chains.number((chain_of[it], paths.members[it].group))));
            let above = caller.map_or_else(Origin::default, |caller| origins[caller]);
            let is_library = paths.key(index).is_some_and(|path| (rules.is_library)(path));
            origins.push(Origin {
                is_library,
                is_under_library: above.is_library || above.is_under_library,
                own: if is_library { above.own } else { Some(index as u32) },
            });
        }
        Self { list, paths, chain_of, chains: Stacks(chains.values), origins }
    }

    pub fn is_library(&self, index: usize) -> bool {
        self.origins[index].is_library
    }

    /// Whether it is a library's file with no other above it.
    pub fn is_outermost_library(&self, index: usize) -> bool {
        self.is_library(index) && !self.origins[index].is_under_library
    }

    /// Whether it is a library's file that an own file names.
    pub fn is_direct_library(&self, index: usize) -> bool {
        let caller = self.list[index].caller;
        self.is_library(index) && caller.is_none_or(|caller| !self.is_library(caller as usize))
    }

    /// The path of the nearest own header at or above an include.
    pub fn own_file(&self, index: usize) -> Option<&Arc<str>> {
        self.paths.key(self.origins[index].own? as usize)
    }

    /// The file names in a chain, outermost first.
    pub fn chain_text(&self, chain: u32) -> String {
        let file_name = |group: u32| self.paths.keys[group as usize].as_ref()?.rsplit('/').next();
        self.chains.text(chain, MAX_INCLUDE_DEPTH, |group| file_name(group).unwrap_or_default())
    }
}
