//! A compiled unit as a whole: its times, and the precompiled files that it reads and writes.

use crate::model::{Derive, Event, EventId, Extension, Kind, Trace, vec_bytes};

/// Events of one sort, some of which may lie inside others.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub count: i64,
    /// In ns; `None` if no event has a length.
    pub dur: Option<i64>,
    last_inside: Option<EventId>,
}

impl Tally {
    fn add(&mut self, event: Event<'_>) {
        self.count += 1;
        add_dur(&mut self.dur, event.dur());
    }

    /// Counts every event, but takes the time of only those inside no other.
    fn add_outermost(&mut self, event: Event<'_>) {
        if Some(event.id) <= self.last_inside {
            self.count += 1;
        } else {
            self.add(event);
            self.last_inside = Some(event.last_descendant());
        }
    }
}

/// Adds as SQL's `sum` does: unknown lengths are left out, and a sum of none is unknown.
pub fn add_dur(sum: &mut Option<i64>, dur: Option<i64>) {
    if let Some(dur) = dur {
        *sum = Some(sum.unwrap_or(0).saturating_add(dur));
    }
}

#[derive(Debug, Default)]
pub struct CompileUnit {
    pub start_ts: Option<i64>,
    /// The first `OptModule`, whose `detail` is the source file.
    pub module: Option<EventId>,
    pub whole: Tally,
    pub frontend: Tally,
    pub backend: Tally,
    pub instantiations: Tally,
    pub includes: Tally,
    pub ast_reading: Tally,
    pub ast_writing: Tally,
    /// The `ReadAST` and `WriteAST` events, whose `detail` is the precompiled file.
    pub reads: Vec<EventId>,
    pub writes: Vec<EventId>,
}

impl Extension for CompileUnit {
    fn heap_bytes(&self) -> usize {
        vec_bytes(&self.reads) + vec_bytes(&self.writes)
    }
}

impl Derive for CompileUnit {
    fn derive(trace: &Trace) -> Self {
        let mut unit = Self::default();
        for event in trace.events() {
            match event.kind() {
                Kind::Instantiation => unit.instantiations.add_outermost(event),
                Kind::Source => unit.includes.add_outermost(event),
                _ => unit.add_by_name(event, trace),
            }
        }
        unit
    }
}

impl CompileUnit {
    fn add_by_name(&mut self, event: Event<'_>, trace: &Trace) {
        match event.name().unwrap_or_default() {
            "ExecuteCompiler" => {
                self.whole.add(event);
                self.start_ts = self.start_ts.into_iter().chain([event.ts()]).min();
            }
            "Frontend" => self.frontend.add(event),
            "Backend" => self.backend.add(event),
            "OptModule" if self.module.is_none_or(|first| event.ts() < trace.event(first).ts()) => {
                self.module = Some(event.id);
            }
            "ReadAST" => {
                self.ast_reading.add_outermost(event);
                self.reads.push(event.id);
            }
            "WriteAST" => {
                self.ast_writing.add(event);
                self.writes.push(event.id);
            }
            _ => {}
        }
    }
}
