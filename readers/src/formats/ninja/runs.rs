//! Which run of Ninja wrote each line of a log. Nothing marks a run, and Ninja now and then rewrites
//! its log with one line per output, in no useful order.

use foldhash::HashSet;

use crate::model::StrId;

const NS_PER_MS: u64 = 1_000_000;
/// File times are coarse, and a command starts a little after Ninja notes its start.
const TOLERANCE_NS: u64 = 1_000 * NS_PER_MS;

pub(super) struct Line {
    pub start_ms: u32,
    pub end_ms: u32,
    /// A moment between the command's start and end: which one depends on the version, and on
    /// whether the log was restatted.
    pub clock_ns: Option<u64>,
    pub output: StrId,
    pub is_object: bool,
    pub command: StrId,
}

/// Windows counts in 100 ns. Smaller values are seconds or zero, and too coarse to use.
pub(super) fn clock_ns(mtime: u64) -> Option<u64> {
    match mtime {
        100_000_000_000_000_000.. => Some(mtime),
        100_000_000_000_000.. => Some(mtime * 100),
        _ => None,
    }
}

impl Line {
    /// The latest time at which its run can have begun. Only an object is trusted to tell, since a
    /// copy or an unchanged output can keep an old time.
    fn run_began_by(&self) -> Option<u64> {
        Some(self.clock_ns.filter(|_| self.is_object)? - u64::from(self.start_ms) * NS_PER_MS)
    }

    fn is_after_run(&self, began_by: Option<u64>) -> bool {
        let earliest = self.clock_ns.map(|clock| clock - u64::from(self.end_ms) * NS_PER_MS);
        earliest.zip(began_by).is_some_and(|(own, other)| own.saturating_sub(other) > TOLERANCE_NS)
    }
}

#[derive(Default)]
struct PresentRun {
    number: u32,
    began_by: Option<u64>,
    last_end_ms: u32,
    outputs: HashSet<StrId>,
}

impl PresentRun {
    /// Returns the line's run.
    fn take(&mut self, line: &Line, starts_run: bool) -> u32 {
        if starts_run || self.number == 0 || line.is_after_run(self.began_by) {
            *self = Self { number: self.number + 1, ..Self::default() };
        }
        self.began_by = self.began_by.into_iter().chain(line.run_began_by()).min();
        self.last_end_ms = self.last_end_ms.max(line.end_ms);
        self.outputs.insert(line.output);
        self.number
    }
}

/// The run of each line, and whether the log was rewritten.
pub(super) fn number(lines: &[Line]) -> (Vec<Option<u32>>, bool) {
    let mut seen = HashSet::default();
    let head = lines.iter().take_while(|line| seen.insert(line.output)).count();
    let mut clocked: Vec<_> = (0..head).filter(|&place| lines[place].clock_ns.is_some()).collect();
    let is_rewritten = clocked.windows(2).any(|pair| {
        let (first, second) = (&lines[pair[0]], &lines[pair[1]]);
        first.is_after_run(second.run_began_by())
            || second.end_ms < first.end_ms && second.clock_ns < first.clock_ns
    });
    let (mut run_of, mut run) = (vec![None; lines.len()], PresentRun::default());
    if is_rewritten {
        clocked.sort_by_key(|&place| lines[place].clock_ns);
        clocked.iter().for_each(|&place| run_of[place] = Some(run.take(&lines[place], false)));
    }
    for (place, line) in lines.iter().enumerate().skip(if is_rewritten { head } else { 0 }) {
        // Within a run, lines are written as their commands end.
        let starts_run = line.end_ms < run.last_end_ms || run.outputs.contains(&line.output);
        run_of[place] = Some(run.take(line, starts_run));
    }
    (run_of, is_rewritten)
}
