//! The operations and bytes of a launch, counted as NVIDIA's own roofline chart counts them.

use foldhash::HashMap;

use super::metrics::Metrics;
use crate::model::Maybe;
use crate::model::Pipe::{self, Matrix, Vector};

/// The classes of operations that are counted.
pub const CLASSES: [(Pipe, &str); 11] = [
    (Vector, "fp64"),
    (Vector, "fp32"),
    (Vector, "fp16"),
    (Matrix, "fp64"),
    (Matrix, "tf32"),
    (Matrix, "fp16"),
    (Matrix, "bf16"),
    (Matrix, "fp8"),
    (Matrix, "fp6"),
    (Matrix, "fp4"),
    (Matrix, "int8"),
];

/// The instructions of each vector class with their operations; those of fp16 work on pairs. A class
/// is known if its first instruction, the fused multiply-add, was counted.
pub(super) const INSTRUCTIONS: [&[(&str, f64)]; 3] = [
    &[("dfma", 2.0), ("dadd", 1.0), ("dmul", 1.0)],
    &[("ffma", 2.0), ("fadd", 1.0), ("fmul", 1.0), ("ffma2", 4.0), ("fadd2", 2.0), ("fmul2", 2.0)],
    &[("hfma", 4.0), ("hadd", 2.0), ("hmul", 2.0)],
];

/// The cycles in which L2 hands up 32 bytes.
pub(super) const L2_CYCLES: (&str, f64) = ("lts__lts2xbar_cycles_active", 32.0);
pub(super) const L2_READS: &str = "l1tex__m_xbar2l1tex_read_bytes";
/// The bytes that L1 hands up in a cycle of [`l1_cycles`].
pub(super) const L1_CYCLE_BYTES: f64 = 128.0;

/// The name of those cycles differs by architecture.
pub(super) fn l1_cycles(metrics: &Metrics<'_>) -> Option<&'static str> {
    let names = [
        "l1tex__lsu_writeback_active_mem_lgds",
        "l1tex__lsu_writeback_active_mem_lg",
        "l1tex__lsu_writeback_active",
    ];
    names.into_iter().find(|name| metrics.total(name).is_some())
}

/// What the name of a quantity `sm__ops_path_tensor[_op_O]_src_S[_dst_D][_sparsity_X]` says.
pub(super) struct TensorQuantity<'a> {
    /// A place in [`CLASSES`].
    pub class: usize,
    source: &'a str,
    /// Which of the three optional parts it has. Quantities that agree in this do not overlap.
    parts: [bool; 3],
    pub is_dense: bool,
}

impl<'a> TensorQuantity<'a> {
    pub fn parse(name: &'a str) -> Option<Self> {
        let (op, rest) = name.strip_prefix("sm__ops_path_tensor")?.split_once("_src_")?;
        let (types, sparsity) = rest.split_once("_sparsity_").unwrap_or((rest, ""));
        let (source, destination) = types.split_once("_dst_").unwrap_or((types, ""));
        // A source that lists types counts as the last.
        let dtype = source.rsplit('_').next()?;
        Some(Self {
            class: CLASSES.iter().position(|&class| class == (Matrix, dtype))?,
            source,
            parts: [op, destination, sparsity].map(|part| !part.is_empty()),
            is_dense: sparsity == "off",
        })
    }
}

/// What is not known is `None`.
#[derive(Clone, Copy, Debug)]
pub struct Work {
    operations: [Maybe; CLASSES.len()],
    flops: Maybe,
    /// At L1, L2 and memory.
    bytes: [Maybe; 3],
}

impl Work {
    /// `class` is a place in [`CLASSES`].
    pub fn operations(&self, class: usize) -> Option<i64> {
        self.operations[class].get()
    }

    pub fn flops(&self) -> Option<i64> {
        self.flops.get()
    }

    /// At L1, L2 and memory.
    pub fn bytes(&self) -> [Option<i64>; 3] {
        self.bytes.map(Maybe::get)
    }

    pub(super) fn of(metrics: &Metrics<'_>) -> Self {
        let mut operations = matrix_operations(metrics);
        let counts = instruction_counts(metrics);
        for (class, instructions) in INSTRUCTIONS.into_iter().enumerate() {
            let term = |(name, factor): &(&str, f64)| Some(factor * counts.get(name)?);
            let is_known = counts.contains_key(instructions[0].0);
            operations[class] = is_known.then(|| instructions.iter().filter_map(term).sum());
        }
        let whole = |amount: Option<f64>| {
            amount.filter(|amount| (0.0..9e18).contains(amount)).map(|it| it.round() as i64).into()
        };
        Self {
            flops: whole(flops(&operations, metrics)),
            operations: operations.map(whole),
            bytes: bytes(metrics).map(whole),
        }
    }
}

/// By instruction. The count of the sub-partitions is preferred to that of the SMs.
fn instruction_counts<'a>(metrics: &Metrics<'a>) -> HashMap<&'a str, f64> {
    let count = |unit: &str, quantity: &'a str| {
        let name = quantity.strip_prefix(unit)?.strip_prefix("__sass_thread_inst_executed_op_")?;
        Some((name.strip_suffix("_pred_on")?, metrics.total(quantity)?))
    };
    let of_unit = |unit| metrics.quantities().filter_map(move |quantity| count(unit, quantity));
    of_unit("sm").chain(of_unit("smsp")).collect()
}

/// The tensor quantities overlap, so a class has the largest sum of a group that does not.
fn matrix_operations(metrics: &Metrics<'_>) -> [Option<f64>; CLASSES.len()] {
    let mut groups = HashMap::<_, f64>::default();
    for name in metrics.quantities() {
        if let Some(TensorQuantity { class, source, parts, .. }) = TensorQuantity::parse(name)
            && let Some(total) = metrics.total(name)
        {
            *groups.entry((class, source, parts)).or_default() += total;
        }
    }
    let mut operations = [None; CLASSES.len()];
    for ((class, ..), sum) in groups {
        operations[class] = Some(operations[class].map_or(sum, |other: f64| other.max(sum)));
    }
    operations
}

/// `None` where the sum of what is known would mislead.
fn flops(operations: &[Option<f64>; CLASSES.len()], metrics: &Metrics<'_>) -> Option<f64> {
    let known =
        || CLASSES.iter().zip(operations).filter_map(|(&class, count)| Some((class, (*count)?)));
    let sum: f64 = known().filter(|((_, dtype), _)| *dtype != "int8").map(|(_, count)| count).sum();
    let knows_vector = known().any(|(class, _)| matches!(class, (Vector, "fp32" | "fp64")));
    // Older releases count no tensor operations, even with `--set full`.
    let tensor_pct = metrics
        .get("sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_elapsed")
        .or(metrics.get("sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_active"));
    let misses_tensor_work =
        tensor_pct >= Some(1.0) && known().all(|((pipe, _), _)| pipe != Matrix);
    ((sum > 0.0 || knows_vector) && !misses_tensor_work).then_some(sum)
}

fn bytes(metrics: &Metrics<'_>) -> [Option<f64>; 3] {
    let l1 = l1_cycles(metrics).and_then(|name| Some(L1_CYCLE_BYTES * metrics.total(name)?));
    let l2 = metrics.total(L2_CYCLES.0).map(|cycles| L2_CYCLES.1 * cycles);
    let both_ways = || Some(metrics.sum("dram__bytes_read")? + metrics.sum("dram__bytes_write")?);
    [
        l1.or_else(|| metrics.total("l1tex__t_bytes")),
        l2.or_else(|| metrics.total(L2_READS)).or_else(|| metrics.total("lts__t_bytes")),
        metrics.sum("dram__bytes").or_else(both_ways).or_else(|| metrics.total("dram__bytes")),
    ]
}
