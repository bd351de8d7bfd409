//! The metrics of one launch, and the totals and peaks that follow from them.

use foldhash::HashMap;

/// A quantity can be recorded in these forms, each under its name with that ending.
const FORMS: [&str; 4] =
    [".sum", ".sum.per_cycle_elapsed", ".sum.per_second", ".sum.peak_sustained"];

pub(super) const DURATION: &str = "gpu__time_duration.sum";

/// Whether a formula may want the metric of this name. A full report has thousands.
pub(super) fn is_wanted(name: &str) -> bool {
    let starts = ["sm__pipe_tensor_cycles_active", "device__attribute_compute_capability_major"];
    FORMS.iter().any(|form| name.ends_with(form))
        || name.ends_with("__cycles_elapsed.avg.per_second")
        || starts.iter().any(|start| name.starts_with(start))
}

#[derive(Default)]
pub(super) struct Metrics<'a> {
    /// By quantity, its value in each of [`FORMS`].
    quantities: HashMap<&'a str, [Option<f64>; 4]>,
    others: HashMap<&'a str, f64>,
    /// In ns.
    pub dur: Option<i64>,
}

impl<'a> Metrics<'a> {
    pub fn new(values: impl Iterator<Item = (&'a str, f64)>) -> Self {
        let mut metrics = Self::default();
        for (name, value) in values {
            if name == DURATION {
                // Beyond 2^53 ns, a hundred days, the value is no time.
                metrics.dur = (0.0..9e15).contains(&value).then(|| value.round() as i64);
            }
            match (0..FORMS.len()).find_map(|form| Some((name.strip_suffix(FORMS[form])?, form))) {
                Some((quantity, form)) => {
                    metrics.quantities.entry(quantity).or_default()[form] = Some(value);
                }
                None => drop(metrics.others.insert(name, value)),
            }
        }
        metrics
    }

    pub fn quantities(&self) -> impl Iterator<Item = &'a str> {
        self.quantities.keys().copied()
    }

    /// A metric that is in none of [`FORMS`].
    pub fn get(&self, name: &str) -> Option<f64> {
        self.others.get(name).copied()
    }

    /// The cycles per second of a unit, such as `sm`.
    pub fn clock(&self, unit: &str) -> Option<f64> {
        self.get(&format!("{unit}__cycles_elapsed.avg.per_second"))
    }

    /// The total as it was recorded.
    pub fn sum(&self, quantity: &str) -> Option<f64> {
        self.quantities.get(quantity)?[0]
    }

    /// The total, or what a rate comes to over the launch: sections record rates.
    pub fn total(&self, quantity: &str) -> Option<f64> {
        let [sum, per_cycle, per_second, _] = *self.quantities.get(quantity)?;
        let seconds = self.dur.map(|dur| dur as f64 / 1e9);
        let by_cycles = || Some(per_cycle? * self.clock("smsp").or(self.clock("sm"))? * seconds?);
        sum.or_else(by_cycles).or_else(|| Some(per_second? * seconds?)).map(f64::round)
    }

    /// The most that the hardware can do in a cycle.
    pub fn peak(&self, quantity: &str) -> Option<f64> {
        self.quantities.get(quantity)?[3]
    }
}
