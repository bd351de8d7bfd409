//! How the template instantiations of a unit nest and repeat.

use std::sync::{Arc, OnceLock};

use super::groups::group_members;
use super::numbering::Numbering;
use super::recursion::nest_kind;
use super::{GroupMember, Groups, Nested};
use crate::model::{Event, Kind, Trace};

/// Each grouping is made only when it is asked for. Every method must be given the same trace.
pub struct Instantiations {
    pub list: Vec<Nested>,
    pattern_of: fn(&str) -> Arc<str>,
    /// Returns the start of its argument.
    template_of: fn(&str) -> &str,
    by_pattern: OnceLock<Groups<Arc<str>>>,
    repeats: OnceLock<Repeats>,
    extern_durs: OnceLock<Vec<Option<i64>>>,
    /// Indexed by string: the length of the template's name in that string.
    name_lengths: OnceLock<Vec<OnceLock<u32>>>,
}

/// Instantiations grouped by their name and `detail`: those of the very same class or function.
pub struct Repeats {
    pub members: Vec<GroupMember>,
    /// Indexed by group: the time of its members that lie inside no other member.
    totals: Vec<i64>,
}

impl Repeats {
    /// The time of the group that the instantiation at `index` belongs to.
    pub fn total(&self, index: usize) -> i64 {
        self.totals[self.members[index].group as usize]
    }
}

impl Instantiations {
    pub fn new(
        trace: &Trace,
        pattern_of: fn(&str) -> Arc<str>,
        template_of: fn(&str) -> &str,
    ) -> Self {
        Self {
            list: nest_kind(trace, Kind::Instantiation),
            pattern_of,
            template_of,
            by_pattern: OnceLock::new(),
            repeats: OnceLock::new(),
            extern_durs: OnceLock::new(),
            name_lengths: OnceLock::new(),
        }
    }

    pub fn by_pattern(&self, trace: &Trace) -> &Groups<Arc<str>> {
        self.by_pattern.get_or_init(|| Groups::new(trace, &self.list, self.pattern_of))
    }

    /// The name of the template that `event` instantiates, worked out once per distinct `detail`.
    pub fn template<'a>(&self, trace: &Trace, event: Event<'a>) -> Option<&'a str> {
        let lengths = self.name_lengths.get_or_init(|| vec![OnceLock::new(); trace.string_count()]);
        let (detail, id) = (event.detail()?, event.detail_id()?);
        let length = lengths[id.index()].get_or_init(|| (self.template_of)(detail).len() as u32);
        Some(&detail[..*length as usize])
    }

    pub fn repeats(&self, trace: &Trace) -> &Repeats {
        self.repeats.get_or_init(|| {
            let event = |nested: &Nested| trace.event(nested.id);
            let mut groups = Numbering::new();
            let members = group_members(&self.list, |nested| {
                groups.number((event(nested).detail_id(), event(nested).label().name))
            });
            let mut totals = vec![0i64; groups.values.len()];
            for (member, nested) in
                members.iter().zip(&self.list).filter(|(member, _)| member.recursion == 0)
            {
                let total = &mut totals[member.group as usize];
                *total = total.saturating_add(event(nested).dur().unwrap_or(0));
            }
            Repeats { members, totals }
        })
    }

    /// For a function that `extern template` can name: the time of its group in [`Self::repeats`],
    /// less that of the nearest such functions inside. These times may be added up.
    pub fn extern_dur(&self, trace: &Trace, index: usize) -> Option<i64> {
        let repeats = self.repeats(trace);
        let durs = self.extern_durs.get_or_init(|| self.extern_durs_by_group(trace, repeats));
        durs[repeats.members[index].group as usize]
    }

    fn extern_durs_by_group(&self, trace: &Trace, repeats: &Repeats) -> Vec<Option<i64>> {
        let mut by_group = vec![None; repeats.totals.len()];
        // For each instantiation: the nearest nameable function at or above it, and what is left.
        let (mut nearest, mut left) = (Vec::<Option<usize>>::new(), vec![0i64; self.list.len()]);
        for (index, (nested, member)) in self.list.iter().zip(&repeats.members).enumerate() {
            let event = trace.event(nested.id);
            let group = &mut by_group[member.group as usize];
            if member.is_first && is_nameable_function(event) {
                *group = Some(0i64);
            }
            let above = nested.caller.and_then(|caller| nearest[caller as usize]);
            nearest.push(if group.is_some() { Some(index) } else { above });
            if group.is_some() {
                left[index] = event.dur().unwrap_or(0);
                if let Some(above) = above {
                    left[above] = (left[above] - left[index]).max(0);
                }
            }
        }
        for (member, dur) in repeats.members.iter().zip(left) {
            let group = &mut by_group[member.group as usize];
            *group = group.map(|sum| sum.saturating_add(dur));
        }
        by_group
    }
}

fn is_nameable_function(event: Event<'_>) -> bool {
    let is_unnamed = |name: &str| {
        memchr::memchr_iter(b'(', name.as_bytes()).any(|at| {
            ["lambda", "anonymous", "unnamed"].iter().any(|word| name[at + 1..].starts_with(word))
        })
    };
    event.name() != Some("InstantiateClass") && event.detail().is_some_and(|it| !is_unnamed(it))
}
