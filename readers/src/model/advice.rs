//! How to record a missing feature with a profiler other than PyTorch's.

use super::{Family, Feature, Features};

impl Feature {
    /// As [`Self::hint`], with the remedy for the profiler that wrote traces of these families.
    pub fn hint_among(self, families: &[Family]) -> &'static str {
        let own = families.iter().find_map(|&family| self.hint_in(family));
        own.filter(|_| !families.contains(&Family::Torch)).unwrap_or(self.hint())
    }

    /// Where to look instead, in traces that lack this feature and have the `present` ones.
    pub fn substitute(self, present: Features) -> Option<&'static str> {
        (self == Self::Steps && present.contains(Self::Marks)).then_some(
            "no trace has ProfilerStep annotations; a serving engine's steps are in `inference_steps`",
        )
    }

    fn hint_in(self, family: Family) -> Option<&'static str> {
        use Family::{Ncu, Nsys, Rocprof, Xla};
        Some(match (self, family) {
            (Self::DeviceWork, Nsys) => "no trace has device work; record with --trace=cuda,nvtx",
            (Self::DeviceWork, Rocprof) => {
                "no trace has device work; record with rocprofv3 --kernel-trace"
            }
            (Self::DeviceWork, Xla) => {
                "no trace has device work; on XLA's CPU backend, the times are in `hlo_ops`"
            }
            (Self::Ops, Nsys) => {
                "no trace has framework ops; Nsight has them only from emit_nvtx, and other NVTX ranges are in `call_stacks`"
            }
            (Self::Ops, Rocprof) => {
                "no trace has framework ops, which ROCm's profilers do not record; ROCTx ranges are in `call_stacks`"
            }
            (Self::Ops, Xla) => {
                "no trace has runs of HLO instructions; call jax.block_until_ready before the profile ends"
            }
            (Self::Shapes, Nsys | Rocprof) => {
                "no trace has tensor shapes, so sizes and FLOPs are NULL; only a framework's own profiler gives them"
            }
            (Self::Shapes, Xla) => {
                "no trace has HLO, so sizes and FLOPs are NULL; attach the .xplane.pb or its folder"
            }
            (Self::Steps, Nsys | Rocprof) => {
                "no trace has steps; put a range named ProfilerStep#N around step N, or use `iterations`"
            }
            (Self::Steps, Xla) => {
                "no trace has steps; mark them with jax.profiler.StepTraceAnnotation, or use `iterations`"
            }
            (Self::Modules, Nsys | Rocprof) => {
                "no trace has nn.Module calls, which this profiler does not record; ranges are in `call_stacks`"
            }
            (Self::Modules, Xla) => {
                "no trace has nn.Module calls; XLA's counterpart is `hlo_ops.scope`"
            }
            (Self::Allocations, Nsys | Rocprof | Xla) => {
                "no trace has allocator events; those of this profiler are not read"
            }
            (Self::Costs, Nsys) => {
                "no trace has FLOPs and bytes of device work; record with `ncu --set full`, as Nsight Systems has none"
            }
            (Self::Costs, Rocprof) => {
                "no trace has FLOPs and bytes of device work; record with `rocprof-compute profile`, or with --pmc"
            }
            (Self::DeviceWork, Ncu) => {
                "no trace has device work; record single kernels, without --replay-mode range"
            }
            (
                Self::Launches
                | Self::Ops
                | Self::Shapes
                | Self::Steps
                | Self::Modules
                | Self::Allocations,
                Ncu,
            ) => {
                "Nsight Compute records single kernels and nothing of the host; see -r roofline and `kernel_metrics`, or record the whole run with nsys"
            }
            _ => return None,
        })
    }
}
