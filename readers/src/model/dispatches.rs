//! Kernel launches for which a profiler read the hardware's counters.

use super::{EventId, Extension, Feature, StrId, Trace, drop_spare_room, vec_bytes};
use crate::problem::{Code, ReadError, Result};

#[derive(Debug, Default)]
pub struct Dispatches {
    /// In file order.
    pub all: Vec<Dispatch>,
    pub counter_names: Vec<String>,
    /// By dispatch and then by counter, once [`Self::attach`] has run.
    pub values: Vec<CounterValue>,
    /// Per compute unit of an AMD GPU.
    pub lds_banks: i64,
    /// The lanes of a wave; only the formulas for RDNA ask.
    pub wave_size: Option<i64>,
}

#[derive(Clone, Copy, Debug)]
pub struct Dispatch {
    /// Until [`Dispatches::attach`], the place of its record in the draft.
    pub event: EventId,
    pub dispatch_id: Option<i64>,
    /// The start. The event always has one, but here it is `None` if the file gave none.
    pub ts: Option<i64>,
    pub grid_size: Option<i64>,
    pub workgroup_size: Option<i64>,
    /// That of an AMD GPU, such as `gfx942`.
    pub arch: Option<StrId>,
}

/// `dispatch` and `counter` are places in [`Dispatches`].
#[derive(Clone, Copy, Debug)]
pub struct CounterValue {
    pub dispatch: u32,
    pub counter: u32,
    pub value: f64,
}

impl Dispatches {
    /// Each dispatch that has values, with them.
    pub fn of_each(&self) -> impl Iterator<Item = (&Dispatch, &[CounterValue])> {
        let groups = self.values.chunk_by(|a, b| a.dispatch == b.dispatch);
        groups.map(|values| (&self.all[values[0].dispatch as usize], values))
    }

    /// Adds to what the dispatch has for that counter: the hardware reports each of its instances.
    pub(crate) fn add_value(&mut self, dispatch: usize, counter: usize, value: f64) {
        let (dispatch, counter) = (dispatch as u32, counter as u32);
        match self.values.last_mut() {
            Some(last) if (last.dispatch, last.counter) == (dispatch, counter) => {
                last.value += value;
            }
            _ => self.values.push(CounterValue { dispatch, counter, value }),
        }
    }

    /// The memory that a reader must count while it collects them.
    pub(crate) fn bytes_held(&self) -> usize {
        size_of_val(&*self.all) + size_of_val(&*self.values) + 128 * self.counter_names.len()
    }

    /// Keeps them with the trace that their records have become.
    pub(crate) fn attach(mut self, trace: &mut Trace) -> Result<()> {
        if self.values.len() > u32::MAX as usize {
            let message = "the run has over 4 billion counter values; profile fewer dispatches";
            return Err(ReadError::new(Code::TooLarge, message));
        }
        if self.all.is_empty() {
            return Ok(());
        }
        let key = |value: &CounterValue| (value.dispatch, value.counter);
        self.values.sort_by_key(key);
        self.values.dedup_by(|later, first| {
            let is_repeat = key(later) == key(first);
            first.value += if is_repeat { later.value } else { 0.0 };
            is_repeat
        });
        drop_spare_room(&mut self.values);
        let ids = trace.ids_by_position();
        self.all.iter_mut().for_each(|dispatch| dispatch.event = ids[dispatch.event.index()]);
        trace.info.features |= Feature::HardwareCounters | Feature::Costs | Feature::MeasuredPoints;
        trace.store(self);
        Ok(())
    }
}

impl Extension for Dispatches {
    fn heap_bytes(&self) -> usize {
        vec_bytes(&self.all)
            + size_of_val(&*self.values)
            + vec_bytes(&self.counter_names)
            + self.counter_names.iter().map(String::capacity).sum::<usize>()
    }
}

/// Numbers the names of counters as they are met.
#[derive(Default)]
pub(crate) struct CounterIndex(foldhash::HashMap<String, usize>);

impl CounterIndex {
    pub fn get(&self, name: &str) -> Option<usize> {
        self.0.get(name).copied()
    }

    /// The place of `name` among the counters of `dispatches`, to which it is added if new.
    pub fn place(&mut self, name: &str, dispatches: &mut Dispatches) -> usize {
        self.get(name).unwrap_or_else(|| {
            dispatches.counter_names.push(name.into());
            self.0.insert(name.into(), self.0.len());
            self.0.len() - 1
        })
    }
}
