//! Whether an event lies inside another like it, found in one pass however deep the trees are.

use foldhash::HashMap;

use crate::model::{Derive, Event, Extension, Trace, vec_bytes};

/// Indexed by event: whether an ancestor has its label and `detail`.
#[derive(Debug)]
pub struct InsideNamesake(pub Vec<bool>);

impl Derive for InsideNamesake {
    fn derive(trace: &Trace) -> Self {
        // By label and `detail`, the last descendant of the events so far.
        let mut reach = HashMap::default();
        let is_inside = |event: Event<'_>| {
            let key = (event.label_index(), event.detail_id());
            let is_inside = reach.get(&key).is_some_and(|&last| last >= event.id);
            if !is_inside && event.last_descendant() > event.id {
                reach.insert(key, event.last_descendant());
            }
            is_inside
        };
        Self(trace.events().map(is_inside).collect())
    }
}

impl Extension for InsideNamesake {
    fn heap_bytes(&self) -> usize {
        vec_bytes(&self.0)
    }
}
