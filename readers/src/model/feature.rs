//! What a trace holds, so that a user can be told why a view is empty and what suits the trace.

use enumset::{EnumSet, EnumSetType};
use strum::EnumString;

/// Something that only some traces have. It parses from its word in a view's `Needs:` line.
#[derive(Debug, EnumSetType, EnumString)]
#[enumset(serialize_repr = "u32")]
#[strum(serialize_all = "snake_case")]
pub enum Feature {
    DeviceWork,
    Collectives,
    /// Named ranges other than profiler steps.
    Ranges,
    /// The marks that a serving engine puts around its steps.
    Marks,
    PythonFrames,
    Graphs,
    /// Every trace has this, unless most of its device time is in graphs.
    EagerTime,
    Ops,
    Shapes,
    Steps,
    Modules,
    Allocations,
    Hlo,
    Compilation,
    BuildSteps,
    #[strum(serialize = "hw_counters")]
    HardwareCounters,
    Benchmarks,
    /// FLOPs and bytes, measured or modelled, with the time that they took.
    Costs,
    /// Events of a running program, as opposed to a compiler's.
    RunEvents,
    /// Device work that is linked to the calls that launched it.
    Launches,
    /// Launches that Nsight Compute replayed one by one.
    KernelMetrics,
    /// The blocks of a memory snapshot.
    MemoryBlocks,
    BuildDeps,
    Linking,
    /// Benchmarks or hardware counters, whose points can be compared between runs.
    MeasuredPoints,
}

pub type Features = EnumSet<Feature>;

impl Feature {
    /// What to tell a user none of whose traces has this feature.
    pub fn hint(self) -> &'static str {
        match self {
            Self::DeviceWork => {
                "no trace has device work; record with activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA]"
            }
            Self::Collectives => "no trace has collectives; attach the traces of a job's ranks",
            Self::Ranges => {
                "no trace has named ranges; mark code with record_function, NVTX, ROCTx or TraceAnnotation"
            }
            Self::Marks => {
                "no trace has the step marks of vLLM, SGLang or TensorRT-LLM; `step_times` also knows other steps"
            }
            Self::PythonFrames => "no trace has Python frames; record with with_stack=True",
            Self::Graphs => "no trace has replays of a CUDA or HIP graph",
            Self::EagerTime => {
                "most device time is in graphs, whose kernels record no ops; -r graphs breaks it down"
            }
            Self::Ops => {
                "no trace has framework ops; record with ProfilerActivity.CPU among the activities (under Nsight, with emit_nvtx)"
            }
            Self::Shapes => {
                "no trace has tensor shapes, so sizes and FLOPs are NULL; record with record_shapes=True"
            }
            Self::Steps => {
                "no trace has ProfilerStep annotations; record with schedule=... and call prof.step(), or use `iterations`"
            }
            Self::Modules => "no trace has nn.Module calls; record with with_stack=True",
            Self::Allocations => "no trace has allocator events; record with profile_memory=True",
            Self::Hlo => "no trace is XLA's; attach the folder that jax.profiler.trace writes",
            Self::Compilation => {
                "no trace is Clang's; compile with -ftime-trace and attach the build folder"
            }
            Self::BuildSteps => {
                "no .ninja_log is attached; build with Ninja and attach the build folder"
            }
            Self::HardwareCounters => {
                "no trace has hardware counters; record with `rocprof-compute profile`, `rocprofv3 --pmc` or `ncu --set full`"
            }
            Self::Benchmarks => {
                "no trace is a benchmark report; attach the log of a TileOPs benchmark run"
            }
            Self::Costs => {
                "no trace has FLOPs and bytes of device work; record the GPU with record_shapes=True, or attach a report of Nsight Compute, a rocprofiler-compute workload or a TileOPs report"
            }
            Self::Launches => {
                "no trace links device work to the calls that launched it; record the host's calls too: ProfilerActivity.CPU and CUDA in PyTorch, --trace=cuda in nsys, --hip-trace with --kernel-trace in rocprofv3"
            }
            Self::KernelMetrics => {
                "no trace is of Nsight Compute; record with `ncu --set full -o run PROGRAM`"
            }
            Self::MemoryBlocks => {
                "no trace is a memory snapshot; call torch.cuda.memory._record_memory_history(), and later _dump_snapshot()"
            }
            Self::BuildDeps => {
                "no .ninja_deps is attached; build with Ninja and attach the build folder"
            }
            Self::Linking => {
                "no trace is lld's; link with -fuse-ld=lld -Wl,--time-trace and attach the build folder"
            }
            Self::MeasuredPoints => {
                "no trace has benchmarks or hardware counters; attach TileOPs reports, reports of Nsight Compute or rocprofiler-compute workloads"
            }
            Self::RunEvents => "no trace has the events of a running program",
        }
    }
}
