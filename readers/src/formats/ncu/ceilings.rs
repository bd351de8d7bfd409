//! The peaks that a report holds: what a unit can do in a cycle, times its clock.

use std::collections::BTreeMap;

use super::metrics::Metrics;
use super::work::{
    CLASSES, INSTRUCTIONS, L1_CYCLE_BYTES, L2_CYCLES, L2_READS, TensorQuantity, l1_cycles,
};
use crate::model::Peak;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Ceiling {
    Level(&'static str),
    /// A place in [`CLASSES`].
    Class(usize),
}

/// Each rate per second, with the duration of the launch that it is from. The longest launch counts,
/// since short ones read low clocks.
#[derive(Default)]
pub(super) struct Ceilings(BTreeMap<Ceiling, (Option<i64>, f64)>);

impl Ceilings {
    pub fn add(&mut self, metrics: &Metrics<'_>) {
        if metrics.quantities().all(|quantity| metrics.peak(quantity).is_none()) {
            return;
        }
        let mut offer = |ceiling, per_cycle: Option<f64>, unit| {
            let rate = per_cycle.and_then(|per_cycle| Some(per_cycle * metrics.clock(unit)?));
            if let Some(rate) = rate.filter(|rate| rate.is_normal() && *rate > 0.0)
                && self.0.get(&ceiling).is_none_or(|&(dur, _)| dur < metrics.dur)
            {
                self.0.insert(ceiling, (metrics.dur, rate));
            }
        };
        let l2 = metrics.peak(L2_CYCLES.0).map(|cycles| L2_CYCLES.1 * cycles);
        let l1 = l1_cycles(metrics).and_then(|name| Some(L1_CYCLE_BYTES * metrics.peak(name)?));
        offer(Ceiling::Level("hbm"), metrics.peak("dram__bytes"), "dram");
        offer(Ceiling::Level("l2"), l2.or(metrics.peak(L2_READS)), "lts");
        offer(Ceiling::Level("l1"), l1, "l1tex");
        for (class, instructions) in INSTRUCTIONS.into_iter().enumerate() {
            let (name, operations) = instructions[0];
            let peak = metrics.peak(&format!("sm__sass_thread_inst_executed_op_{name}_pred_on"));
            offer(Ceiling::Class(class), peak.map(|peak| operations * peak), "sm");
        }
        for (class, peak) in dense_tensor_peaks(metrics) {
            offer(Ceiling::Class(class), Some(peak), "sm");
        }
    }

    pub fn into_peaks(self) -> Vec<Peak> {
        let peak = |(ceiling, (_, rate)): (Ceiling, (_, f64))| match ceiling {
            Ceiling::Level(level) => Peak::Bandwidth { level, gb_per_s: rate / 1e9 },
            Ceiling::Class(class) => {
                let (pipe, dtype) = CLASSES[class];
                Peak::Compute { pipe, dtype: dtype.into(), tflops_per_s: rate / 1e12 }
            }
        };
        self.0.into_iter().map(peak).collect()
    }
}

/// By class. A quantity that does not say `sparsity_off` has the sparse peak, twice the dense one,
/// wherever the hardware has one: from compute capability 8, and not for fp64.
fn dense_tensor_peaks(metrics: &Metrics<'_>) -> BTreeMap<usize, f64> {
    let major = metrics.get("device__attribute_compute_capability_major");
    let mut peaks = BTreeMap::new();
    for name in metrics.quantities() {
        if let Some((TensorQuantity { class, is_dense, .. }, peak)) =
            TensorQuantity::parse(name).zip(metrics.peak(name))
            && (is_dense || CLASSES[class].1 == "fp64" || major.is_some_and(|major| major < 8.0))
        {
            peaks.entry(class).and_modify(|known| *known = peak.max(*known)).or_insert(peak);
        }
    }
    peaks
}
