//! Which of the user's own templates and files cause the instantiations of a unit.

use std::sync::Arc;

use super::numbering::Numbering;
use super::{Includes, Instantiations, PathRules, add_dur};
use crate::model::{Event, Trace};

/// What a library's names start with, for traces that do not say where a template is declared.
const LIBRARY_PREFIXES: [&str; 3] = ["std::", "boost::", "__"];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Culprit {
    /// An own template.
    Template { pattern: Option<Arc<str>>, file: Option<Arc<str>> },
    /// Plain code in an own header.
    Header(Arc<str>),
    /// Plain code in the unit's source file.
    Unit,
}

/// The time in ns in a culprit's own instantiations, and in those of libraries that it causes.
#[derive(Debug)]
pub struct Blame {
    pub culprit: Culprit,
    pub own_dur: Option<i64>,
    pub library_dur: Option<i64>,
}

pub fn template_blame(trace: &Trace, all: &Instantiations, paths: PathRules<'_>) -> Vec<Blame> {
    let includes = Includes::new(trace, paths);
    let mut reading = Reading { trace, includes: &includes, next: 0, innermost: None };
    let (patterns, has_files) = (all.by_pattern(trace), trace.args.may_have_key("file"));
    let (mut culprits, mut culprit_of, mut sums) = (Numbering::new(), Vec::new(), Vec::new());
    for (index, nested) in all.list.iter().enumerate() {
        let event = trace.event(nested.id);
        let file = has_files.then(|| event.text_arg("file")).flatten();
        let file = file.filter(|file| !file.is_empty()).map(|file| (paths.resolve)(&file));
        let is_library = file.as_deref().map_or_else(|| has_library_name(event), paths.is_library);
        let culprit = match nested.caller {
            _ if !is_library => {
                culprits.number(Culprit::Template { pattern: patterns.key(index).cloned(), file })
            }
            Some(caller) => culprit_of[caller as usize],
            None => culprits.number(reading.own_file_at(event.ts())),
        };
        culprit_of.push(culprit);
        sums.resize(culprits.values.len(), [None; 2]);
        add_dur(&mut sums[culprit as usize][usize::from(is_library)], nested.own_dur);
    }
    let blame =
        |(culprit, [own_dur, library_dur]): (_, [_; 2])| Blame { culprit, own_dur, library_dur };
    culprits.values.into_iter().zip(sums).map(blame).collect()
}

fn has_library_name(event: Event<'_>) -> bool {
    event.detail().is_some_and(|name| LIBRARY_PREFIXES.iter().any(|start| name.starts_with(start)))
}

/// Follows the compiler through its includes.
struct Reading<'a> {
    trace: &'a Trace,
    includes: &'a Includes,
    next: usize,
    innermost: Option<usize>,
}

impl Reading<'_> {
    /// `ts` must not fall from one call to the next.
    fn own_file_at(&mut self, ts: i64) -> Culprit {
        let list = &self.includes.list;
        let event = |index: usize| self.trace.event(list[index].id);
        while self.next < list.len() && event(self.next).ts() <= ts {
            self.innermost = Some(self.next);
            self.next += 1;
        }
        while let Some(ended) = self.innermost.filter(|&index| event(index).end() <= ts) {
            self.innermost = list[ended].caller.map(|caller| caller as usize);
        }
        let header = self.innermost.and_then(|index| self.includes.own_file(index));
        header.cloned().map_or(Culprit::Unit, Culprit::Header)
    }
}
