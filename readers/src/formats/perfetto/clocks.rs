//! Converts times to the trace's clock, through snapshots that read several clocks at one moment.

use std::collections::VecDeque;

use foldhash::HashMap;

use crate::protobuf::{Fields, Malformed, Parsed, Value};

const UNIX_TIME: u32 = 1;
const BOOT_TIME: u32 = 6;
/// The clocks of which each sequence has its own.
const OWN_CLOCKS: std::ops::Range<u32> = 64..128;
/// A snapshot of more clocks does not parse, and a time that takes more steps is not converted.
const MOST_CLOCKS: usize = 64;
const MOST_STEPS: usize = 16;

/// A clock and its time in ns.
type Reading = (u32, i64);

#[derive(Clone, Copy)]
struct Clock {
    id: u32,
    /// In ns.
    time: i64,
    unit_ns: i64,
    is_incremental: bool,
}

pub(super) struct Snapshot {
    clocks: Vec<Clock>,
    primary: Option<u32>,
}

impl Snapshot {
    pub fn parse(bytes: &[u8]) -> Parsed<Self> {
        let mut snapshot = Self { clocks: Vec::new(), primary: None };
        for field in Fields(bytes) {
            match field? {
                (1, Value::Bytes(clock)) if snapshot.clocks.len() < MOST_CLOCKS => {
                    let [id, value, is_incremental, unit] =
                        Fields(clock).integers()?.map(|it| it.unwrap_or(0));
                    let (id, is_incremental) = (id as u32, is_incremental != 0);
                    let unit_ns = i64::try_from(unit.max(1)).map_err(|_| Malformed::Invalid)?;
                    let time = value.cast_signed().checked_mul(unit_ns);
                    // Only a clock of one sequence can count from the packet before.
                    let time = time.filter(|_| !is_incremental || OWN_CLOCKS.contains(&id));
                    snapshot.clocks.push(Clock {
                        id,
                        time: time.ok_or(Malformed::Invalid)?,
                        unit_ns,
                        is_incremental,
                    });
                }
                (1, Value::Bytes(_)) => return Err(Malformed::Invalid),
                (2, Value::Varint(primary @ 1..)) => snapshot.primary = Some(primary as u32),
                _ => {}
            }
        }
        Ok(snapshot)
    }

    fn shared_clocks(&self) -> impl Iterator<Item = &Clock> {
        self.clocks.iter().filter(|clock| !OWN_CLOCKS.contains(&clock.id))
    }
}

/// A step towards the trace's clock.
#[derive(Clone)]
struct Step {
    to: u32,
    /// The number of steps from here, this one included.
    distance: usize,
    /// Equal moments on this clock and the next, in order.
    pairs: Vec<(i64, i64)>,
}

/// The clocks that all sequences share.
#[derive(Clone, Default)]
pub(super) struct Clocks {
    primary: Option<u32>,
    has_snapshots: bool,
    snapshots: Vec<Vec<Reading>>,
    reading_count: usize,
    /// Those that are not 1 ns.
    units: HashMap<u32, i64>,
    /// Worked out at first use.
    steps: Option<HashMap<u32, Step>>,
    /// Whether some time has depended on which clock is the trace's, or on its unit.
    was_used: bool,
    /// Whether a later snapshot may have changed a time that was already given out.
    pub is_stale: bool,
    /// Set once all snapshots of the file are in.
    is_complete: bool,
}

impl Clocks {
    fn trace_clock(&self) -> u32 {
        self.primary.unwrap_or(BOOT_TIME)
    }

    pub fn add(&mut self, snapshot: &Snapshot) {
        if self.is_complete {
            return;
        }
        let (trace_clock, had_snapshots) = (self.trace_clock(), self.has_snapshots);
        (self.primary, self.has_snapshots) = (self.primary.or(snapshot.primary), true);
        let mut has_changed = self.trace_clock() != trace_clock;
        for clock in snapshot.shared_clocks().filter(|clock| clock.unit_ns != 1) {
            has_changed |= self.units.insert(clock.id, clock.unit_ns) != Some(clock.unit_ns);
        }
        let readings: Vec<_> =
            snapshot.shared_clocks().map(|clock| (clock.id, clock.time)).collect();
        let adds_steps = readings.len() > 1 || !had_snapshots;
        self.is_stale |= self.was_used && has_changed || self.steps.is_some() && adds_steps;
        if readings.len() > 1 || readings.iter().any(|&(id, _)| id == UNIX_TIME) {
            self.reading_count += readings.len();
            self.snapshots.push(readings);
        }
    }

    /// For the next pass.
    pub fn completed(self) -> Self {
        Self { steps: None, is_stale: false, is_complete: true, ..self }
    }

    pub fn bytes_held(&self) -> usize {
        64 * self.reading_count
    }

    /// Unix time at 0 on the trace's clock.
    pub fn base_time_ns(&self) -> Option<i64> {
        self.snapshots.iter().find_map(|snapshot| {
            time_in(snapshot, UNIX_TIME)?.checked_sub(time_in(snapshot, self.trace_clock())?)
        })
    }

    /// Searches outwards from the trace's clock, so that each clock gets its fewest steps.
    fn steps(&mut self) -> &HashMap<u32, Step> {
        let (trace_clock, snapshots) = (self.trace_clock(), &self.snapshots);
        self.steps.get_or_insert_with(|| {
            let mut holders = HashMap::<_, Vec<_>>::default();
            for snapshot in snapshots {
                snapshot
                    .iter()
                    .for_each(|&(id, time)| holders.entry(id).or_default().push((time, snapshot)));
            }
            let (mut steps, mut queue) = (HashMap::default(), VecDeque::from([(trace_clock, 1)]));
            while let Some((to, distance)) =
                queue.pop_front().filter(|&(_, distance)| distance <= MOST_STEPS)
            {
                for &(target_time, snapshot) in holders.get(&to).into_iter().flatten() {
                    for &(id, time) in snapshot.iter().filter(|&&(id, _)| id != trace_clock) {
                        let step = steps.entry(id).or_insert_with(|| {
                            queue.push_back((id, distance + 1));
                            Step { to, distance, pairs: Vec::new() }
                        });
                        step.pairs.extend((step.to == to).then_some((time, target_time)));
                    }
                }
            }
            steps.values_mut().for_each(|step| step.pairs.sort_by_key(|&(time, _)| time));
            steps
        })
    }

    /// `time` is in ns. Each step takes the latest snapshot that is not after it, else the earliest.
    #[inline]
    fn convert(&mut self, (mut clock, mut time): Reading) -> Option<i64> {
        let (trace_clock, has_snapshots) = (self.trace_clock(), self.has_snapshots);
        self.was_used = true;
        while clock != trace_clock {
            let Some(Step { to, pairs, .. }) = self.steps().get(&clock) else {
                return (!has_snapshots && clock < OWN_CLOCKS.start).then_some(time);
            };
            let (from, onto) =
                pairs[pairs.partition_point(|&(at, _)| at <= time).saturating_sub(1)];
            (clock, time) = (*to, time.checked_sub(from)?.checked_add(onto)?);
        }
        Some(time)
    }

    /// Of the readings of one snapshot, that of the clock nearest to the trace's.
    fn nearest(&mut self, readings: &[Reading]) -> Option<Reading> {
        let trace_clock = self.trace_clock();
        self.was_used = true;
        time_in(readings, trace_clock).map(|time| (trace_clock, time)).or_else(|| {
            let steps = self.steps();
            let reachable = readings
                .iter()
                .filter_map(|&reading| Some((steps.get(&reading.0)?.distance, reading)));
            Some(reachable.min_by_key(|&(distance, _)| distance)?.1)
        })
    }
}

fn time_in(readings: &[Reading], clock: u32) -> Option<i64> {
    Some(readings.iter().find(|&&(id, _)| id == clock)?.1)
}

struct OwnClock {
    /// As its latest snapshot has it.
    clock: Clock,
    /// The time of the latest packet, if the clock is incremental.
    now: i64,
    /// The shared clocks in that snapshot.
    anchors: Vec<Reading>,
}

/// The clocks of one sequence.
#[derive(Default)]
pub(super) struct OwnClocks(Vec<OwnClock>);

impl OwnClocks {
    /// Returns the memory that this has added.
    pub fn add(&mut self, snapshot: &Snapshot) -> usize {
        let count = self.0.len();
        for &clock in snapshot.clocks.iter().filter(|clock| OWN_CLOCKS.contains(&clock.id)) {
            self.0.retain(|known| known.clock.id != clock.id);
            let anchors = snapshot.shared_clocks().map(|clock| (clock.id, clock.time)).collect();
            self.0.push(OwnClock { clock, now: clock.time, anchors });
        }
        (self.0.len() - count)
            * (size_of::<OwnClock>() + size_of::<Reading>() * snapshot.clocks.len())
    }

    /// Counts a packet's timestamp, and gives its time in ns unless it cannot be known. Packets of no
    /// interest must come here too.
    #[inline]
    pub fn advance(&mut self, clock: Option<u32>, timestamp: u64) -> Option<Time> {
        let timestamp = i64::try_from(timestamp).ok()?;
        let Some(id) = clock.filter(|id| OWN_CLOCKS.contains(id)) else {
            return Some(Time::Shared(clock, timestamp));
        };
        let place = self.0.iter().position(|own| own.clock.id == id)?;
        let OwnClock { clock, now, .. } = &mut self.0[place];
        let time = timestamp.checked_mul(clock.unit_ns)?;
        *now = if clock.is_incremental { now.checked_add(time)? } else { time };
        Some(Time::Own(place, now.checked_sub(clock.time)?))
    }

    /// The time on the trace's clock.
    #[inline]
    pub fn resolve(&self, time: Time, shared: &mut Clocks) -> Option<i64> {
        let reading = match time {
            Time::Shared(None, time) => return Some(time),
            Time::Shared(Some(clock), time) => {
                (clock, time.checked_mul(shared.units.get(&clock).copied().unwrap_or(1))?)
            }
            Time::Own(place, elapsed) => {
                let (clock, time) = shared.nearest(&self.0.get(place)?.anchors)?;
                (clock, time.checked_add(elapsed)?)
            }
        };
        shared.convert(reading)
    }
}

#[derive(Clone, Copy)]
pub(super) enum Time {
    /// A timestamp on a clock, or with `None` on the trace's.
    Shared(Option<u32>, i64),
    /// A place among a sequence's clocks, and the ns since its snapshot.
    Own(usize, i64),
}
