//! The counters that AMD's formulas for operations and bytes use.
//!
//! Under `--iteration-multiplexing` each launch of a kernel collects only some counters. One that a
//! dispatch lacks is therefore taken as the mean over the like dispatches that have it.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;

use super::numbering::Numbering;
use crate::model::{Derive, Dispatches, Extension, Trace, vec_bytes};

/// Each by its name in the formulas, with the names of the hardware. The interface from L2 to memory
/// is called EA, and from gfx940 on EA0.
pub const FORMULA_COUNTERS: [(&str, &[&str]); 47] = [
    ("add_f16", &["SQ_INSTS_VALU_ADD_F16"]),
    ("mul_f16", &["SQ_INSTS_VALU_MUL_F16"]),
    ("fma_f16", &["SQ_INSTS_VALU_FMA_F16"]),
    ("trans_f16", &["SQ_INSTS_VALU_TRANS_F16"]),
    ("add_f32", &["SQ_INSTS_VALU_ADD_F32"]),
    ("mul_f32", &["SQ_INSTS_VALU_MUL_F32"]),
    ("fma_f32", &["SQ_INSTS_VALU_FMA_F32"]),
    ("trans_f32", &["SQ_INSTS_VALU_TRANS_F32"]),
    ("add_f64", &["SQ_INSTS_VALU_ADD_F64"]),
    ("mul_f64", &["SQ_INSTS_VALU_MUL_F64"]),
    ("fma_f64", &["SQ_INSTS_VALU_FMA_F64"]),
    ("trans_f64", &["SQ_INSTS_VALU_TRANS_F64"]),
    ("valu_i32", &["SQ_INSTS_VALU_INT32"]),
    ("valu_i64", &["SQ_INSTS_VALU_INT64"]),
    ("mfma_f16", &["SQ_INSTS_VALU_MFMA_MOPS_F16"]),
    ("mfma_bf16", &["SQ_INSTS_VALU_MFMA_MOPS_BF16"]),
    ("mfma_f32", &["SQ_INSTS_VALU_MFMA_MOPS_F32"]),
    ("mfma_f64", &["SQ_INSTS_VALU_MFMA_MOPS_F64"]),
    ("mfma_f8", &["SQ_INSTS_VALU_MFMA_MOPS_F8"]),
    ("mfma_f6f4", &["SQ_INSTS_VALU_MFMA_MOPS_F6F4"]),
    ("mfma_i8", &["SQ_INSTS_VALU_MFMA_MOPS_I8"]),
    ("lds_cycles", &["SQ_LDS_IDX_ACTIVE", "SQC_LDS_IDX_ACTIVE_sum"]),
    ("lds_conflicts", &["SQ_LDS_BANK_CONFLICT", "SQC_LDS_BANK_CONFLICT_sum"]),
    ("l1_accesses", &["TCP_TOTAL_CACHE_ACCESSES_sum"]),
    ("l2_reads", &["TCP_TCC_READ_REQ_sum"]),
    ("l2_writes", &["TCP_TCC_WRITE_REQ_sum"]),
    ("l2_atomics_with_return", &["TCP_TCC_ATOMIC_WITH_RET_REQ_sum"]),
    ("l2_atomics_without_return", &["TCP_TCC_ATOMIC_WITHOUT_RET_REQ_sum"]),
    ("bubbles", &["TCC_BUBBLE_sum"]),
    ("reads", &["TCC_EA_RDREQ_sum", "TCC_EA0_RDREQ_sum"]),
    ("reads_32", &["TCC_EA_RDREQ_32B_sum", "TCC_EA0_RDREQ_32B_sum"]),
    ("reads_64", &["TCC_EA0_RDREQ_64B_sum"]),
    ("reads_128", &["TCC_EA0_RDREQ_128B_sum"]),
    ("writes", &["TCC_EA_WRREQ_sum", "TCC_EA0_WRREQ_sum"]),
    ("writes_64", &["TCC_EA_WRREQ_64B_sum", "TCC_EA0_WRREQ_64B_sum"]),
    ("rdna_valu", &["SQ_INSTS_VALU_sum"]),
    ("rdna_l2_reads_32", &["GL1C_GL2_REQ_READ_32B_sum"]),
    ("rdna_l2_reads_64", &["GL1C_GL2_REQ_READ_64B_sum"]),
    ("rdna_l2_reads_128", &["GL1C_GL2_REQ_READ_128B_sum"]),
    ("rdna_l2_writes_32", &["GL1C_GL2_REQ_WRITE_32B_sum"]),
    ("rdna_l2_writes_64", &["GL1C_GL2_REQ_WRITE_64B_sum"]),
    ("rdna_reads_32", &["GL2C_EA_RDREQ_32B_sum"]),
    ("rdna_reads_64", &["GL2C_EA_RDREQ_64B_sum"]),
    ("rdna_reads_96", &["GL2C_EA_RDREQ_96B_sum"]),
    ("rdna_reads_128", &["GL2C_EA_RDREQ_128B_sum"]),
    ("rdna_writes", &["GL2C_MC_WRREQ_sum"]),
    ("rdna_writes_64", &["GL2C_EA_WRREQ_64B_sum"]),
];

/// The family of formulas for an architecture such as `gfx942`; `None` if there is none.
pub fn formulas_for(arch: &str) -> Option<&'static str> {
    match arch {
        "gfx908" | "gfx90a" => Some("cdna2"),
        "gfx940" | "gfx941" | "gfx942" => Some("cdna3"),
        "gfx950" => Some("cdna4"),
        _ => (arch.len() == 7 && arch.starts_with("gfx115")).then_some("rdna3.5"),
    }
}

/// Counters are given by their place in [`FORMULA_COUNTERS`], and dispatches by theirs.
#[derive(Debug, Default)]
pub struct FormulaCounters {
    dispatches: Arc<Dispatches>,
    /// For each counter: its places among the trace's counter names.
    places: Vec<Vec<u32>>,
    /// For each dispatch: where its values are, and its group of like dispatches.
    members: Vec<(Range<u32>, u32)>,
    /// By group and counter, where only some of the group have it.
    means: HashMap<(u32, usize), f64>,
}

impl FormulaCounters {
    fn collected(&self, dispatch: usize, counter: usize) -> Option<f64> {
        let Range { start, end } = self.members[dispatch].0;
        let values = &self.dispatches.values[start as usize..end as usize];
        let find = |place: &u32| values.binary_search_by_key(place, |value| value.counter).ok();
        Some(values[self.places[counter].iter().find_map(find)?].value)
    }

    fn mean(&self, dispatch: usize, counter: usize) -> Option<f64> {
        self.means.get(&(self.members[dispatch].1, counter)).copied()
    }

    pub fn value(&self, dispatch: usize, counter: usize) -> Option<f64> {
        self.collected(dispatch, counter).or_else(|| self.mean(dispatch, counter))
    }

    /// As [`Self::value`], by the counter's name in the formulas.
    pub(crate) fn has(&self, dispatch: usize, name: &str) -> bool {
        let counter = FORMULA_COUNTERS.iter().position(|(known, _)| *known == name);
        counter.is_some_and(|counter| self.value(dispatch, counter).is_some())
    }

    /// Whether any of its values is a mean.
    pub fn is_estimated(&self, dispatch: usize) -> bool {
        !self.means.is_empty()
            && (0..FORMULA_COUNTERS.len()).any(|counter| {
                self.mean(dispatch, counter).is_some()
                    && self.collected(dispatch, counter).is_none()
            })
    }
}

impl Extension for FormulaCounters {
    fn heap_bytes(&self) -> usize {
        let places = vec_bytes(&self.places) + self.places.iter().map(vec_bytes).sum::<usize>();
        places + vec_bytes(&self.members) + self.means.capacity() * size_of::<((u32, usize), f64)>()
    }
}

impl Derive for FormulaCounters {
    fn derive(trace: &Trace) -> Self {
        let Some(dispatches) = trace.get::<Dispatches>() else { return Self::default() };
        let place = |name: &&str| dispatches.counter_names.iter().position(|known| known == name);
        let places = FORMULA_COUNTERS.iter();
        let places =
            places.map(|(_, names)| names.iter().filter_map(place).map(|it| it as u32).collect());
        let first_value =
            |place| dispatches.values.partition_point(|value| value.dispatch < place) as u32;
        let mut groups = Numbering::new();
        let members = (0..).zip(&dispatches.all).map(|(place, dispatch)| {
            let name = trace.event(dispatch.event).label().name;
            let group = groups.number((name, dispatch.grid_size, dispatch.workgroup_size));
            (first_value(place)..first_value(place + 1), group)
        });
        let mut counters = Self {
            dispatches: Arc::clone(dispatches),
            places: places.collect(),
            members: members.collect(),
            means: HashMap::default(),
        };
        for counter in (0..FORMULA_COUNTERS.len()).filter(|&it| !counters.places[it].is_empty()) {
            // For each group: the sum, the dispatches that have the counter, and whether any lacks it.
            let mut tallies = vec![(0.0, 0.0, false); groups.values.len()];
            for (dispatch, &(_, group)) in counters.members.iter().enumerate() {
                let (sum, count, is_lacking) = &mut tallies[group as usize];
                match counters.collected(dispatch, counter) {
                    Some(value) => (*sum, *count) = (*sum + value, *count + 1.0),
                    None => *is_lacking = true,
                }
            }
            let partial = (0..).zip(tallies).filter(|(_, tally)| tally.1 > 0.0 && tally.2);
            counters.means.extend(partial.map(|(group, it)| ((group, counter), it.0 / it.1)));
        }
        counters
    }
}
