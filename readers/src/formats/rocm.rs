//! What the outputs of AMD's profilers have in common.

use serde::Serialize;

use super::activity::{ActivityBuilder, op_name};
use crate::json::ObjectWriter;
use crate::model::{Dispatches, Family, Kind, LabelId, StrId, Trace};
use crate::options::DecodeOptions;
use crate::problem::{Code, Problem, Problems, Result};
use crate::structure::{FormulaCounters, formulas_for};

pub(super) const HOW_TO_RECORD: &str = "record with --kernel-trace, and attach the whole folder, since each process writes its own file";
/// The operations of a range from `roctxRangeStart` to `roctxRangeStop`, in old and new releases.
pub(super) const FREE_RANGES: [&str; 2] = ["roctxRangeStartA", "roctxProcessRangeA"];
pub(super) const REGISTER_COUNTS: [&str; 3] = ["sgpr_count", "arch_vgpr_count", "accum_vgpr_count"];
pub(super) const USUAL_LDS_BANKS: i64 = 32;
/// What HIP compiles for.
const RDNA_WAVE_SIZE: i64 = 32;

/// Each version of the profiler marks the kernel descriptor in its own way.
pub(super) fn without_descriptor_suffix(name: &str) -> &str {
    [" [clone .kd]", " (.kd)", ".kd"].iter().find_map(|end| name.strip_suffix(end)).unwrap_or(name)
}

pub(super) fn copy_kind(direction: Option<&str>) -> Kind {
    let kinds = [
        ("MEMORY_COPY_HOST_TO_DEVICE", Kind::MemcpyH2d),
        ("MEMORY_COPY_DEVICE_TO_HOST", Kind::MemcpyD2h),
        ("MEMORY_COPY_DEVICE_TO_DEVICE", Kind::MemcpyD2d),
    ];
    let is_it =
        |(name, _): &(&str, Kind)| direction.is_some_and(|it| it.eq_ignore_ascii_case(name));
    kinds.into_iter().find(is_it).map_or(Kind::Memcpy, |(_, kind)| kind)
}

/// The kind of a record on the host; a marker is an `annotation` here, whatever its text.
pub(super) fn host_kind(category: Option<&str>) -> Kind {
    let family = category.and_then(|category| category.split_once('_')).unwrap_or_default().0;
    let is = |name: &str| family.eq_ignore_ascii_case(name);
    if is("HIP") || is("HSA") || is("RCCL") {
        Kind::Runtime
    } else if is("MARKER") {
        Kind::Annotation
    } else {
        Kind::Other
    }
}

/// The label and kind of a call or marker. The whole text of an op goes to the next `args`.
pub(super) fn host_label(
    builder: &mut ActivityBuilder,
    category: Option<&str>,
    text: Option<&str>,
    has_length: bool,
) -> (LabelId, Kind) {
    let kind = host_kind(category);
    let op = text.filter(|_| kind == Kind::Annotation).and_then(op_name);
    builder.args.add("text", op.and(text));
    let ph = if has_length || kind != Kind::Annotation { b'X' } else { b'i' };
    (builder.label_in(ph, category, op.or(text)), if op.is_some() { Kind::Op } else { kind })
}

/// A correlation of 0 stands for none.
pub(super) fn correlation(id: Option<i64>) -> Option<i64> {
    id.filter(|&id| id != 0)
}

#[derive(Clone, Default)]
pub(super) struct Gpu {
    /// Its place among the GPUs of its machine.
    pub device: Option<i64>,
    pub arch: Option<StrId>,
    pub product_name: Option<String>,
    pub compute_units: Option<i64>,
}

/// The threads of a grid or workgroup.
#[derive(Clone, Copy, Serialize)]
pub(super) struct Extent {
    x: i64,
    y: i64,
    z: i64,
}

impl Extent {
    pub fn new([x, y, z]: [Option<i64>; 3]) -> Option<Self> {
        Some(Self { x: x?, y: y?, z: z? })
    }

    pub fn product(self) -> Option<i64> {
        self.x.checked_mul(self.y)?.checked_mul(self.z)
    }
}

/// How a kernel was launched.
pub(super) struct DispatchArgs {
    pub dispatch_id: Option<i64>,
    pub kernel_id: Option<i64>,
    pub queue_id: Option<i64>,
    pub grid: Option<Extent>,
    pub workgroup: Option<Extent>,
    pub lds_size: Option<i64>,
    pub scratch_size: Option<i64>,
    /// As [`REGISTER_COUNTS`].
    pub registers: [Option<i64>; 3],
}

impl DispatchArgs {
    pub fn write(&self, args: &mut ObjectWriter) {
        args.add("dispatch_id", self.dispatch_id);
        args.add("kernel_id", self.kernel_id);
        args.add("queue_id", self.queue_id);
        args.add("grid_size", self.grid);
        args.add("workgroup_size", self.workgroup);
        args.add("lds_size", self.lds_size);
        args.add("scratch_size", self.scratch_size);
        for (key, count) in REGISTER_COUNTS.into_iter().zip(self.registers) {
            args.add(key, count);
        }
    }
}

/// Makes the trace of a run of rocprofv3. `first_gpu` ran the earliest work.
pub(super) fn finish(
    mut builder: ActivityBuilder,
    dispatches: Dispatches,
    first_gpu: Option<&Gpu>,
    options: &DecodeOptions,
) -> Result<Trace> {
    let info = &mut builder.draft.info;
    info.device = first_gpu.and_then(|gpu| gpu.product_name.clone());
    info.compute_units = first_gpu.and_then(|gpu| gpu.compute_units);
    builder.draft.require_events()?;
    let mut trace = builder.finish(Family::Rocprof, HOW_TO_RECORD, options)?;
    let (lds_banks, wave_size) = (USUAL_LDS_BANKS, Some(RDNA_WAVE_SIZE));
    attach_counters(Dispatches { lds_banks, wave_size, ..dispatches }, &mut trace)?;
    Ok(trace)
}

/// Also reports what the formulas of the roofline must guess.
pub(super) fn attach_counters(dispatches: Dispatches, trace: &mut Trace) -> Result<()> {
    dispatches.attach(trace)?;
    let Some(dispatches) = trace.get::<Dispatches>() else { return Ok(()) };
    let (counters, mut problems) = (trace.derive::<FormulaCounters>(), Problems::default());
    for (place, dispatch) in dispatches.all.iter().enumerate() {
        if counters.is_estimated(place) {
            problems.add(Problem::new(Code::MultiplexedCounters, None));
        }
        let Some(arch) = dispatch.arch.map(|arch| trace.string(arch)) else { continue };
        let has = |counter| counters.has(place, counter);
        match formulas_for(arch) {
            Some("cdna4") if has("reads") && !has("reads_128") => {
                problems.add(Problem::new(Code::EstimatedHbmReads, None));
            }
            Some("rdna3.5")
                if problems.find(Code::InstructionFlops).is_none() && has("rdna_valu") =>
            {
                problems.add(Problem::new(Code::InstructionFlops, None));
            }
            None if problems.find(Code::UnknownArch).is_none() => {
                let message = Code::UnknownArch.cause().replace("this architecture", arch);
                problems.add(Problem::saying(Code::UnknownArch, None, message));
            }
            _ => {}
        }
    }
    problems.as_slice().iter().for_each(|problem| trace.add_problem(problem.clone()));
    Ok(())
}
