//! `roofline.csv`: the peaks that rocprofiler-compute's microbenchmarks reached.

use crate::input::{CsvReader, Input, Limits};
use crate::model::Pipe::{Matrix, Vector};
use crate::model::{MEMORY_LEVELS, MeasuredGpu, Peak, Pipe};
use crate::problem::{Problems, Result};

/// The column of each of [`MEMORY_LEVELS`], in GB/s.
const BANDWIDTHS: [&str; MEMORY_LEVELS.len()] = ["HBMBw", "MALLBw", "L2Bw", "L1Bw", "LDSBw"];

/// The columns of compute rates, in GFLOP/s.
const RATES: [(&str, Pipe, &str); 16] = [
    ("FP8Flops", Vector, "fp8"),
    ("FP16Flops", Vector, "fp16"),
    ("BF16Flops", Vector, "bf16"),
    ("FP32Flops", Vector, "fp32"),
    ("FP64Flops", Vector, "fp64"),
    ("I8Ops", Vector, "int8"),
    ("I32Ops", Vector, "int32"),
    ("I64Ops", Vector, "int64"),
    ("MFMAF4Flops", Matrix, "fp4"),
    ("MFMAF6Flops", Matrix, "fp6"),
    ("MFMAF8Flops", Matrix, "fp8"),
    ("MFMAF16Flops", Matrix, "fp16"),
    ("MFMABF16Flops", Matrix, "bf16"),
    ("MFMAF32Flops", Matrix, "fp32"),
    ("MFMAF64Flops", Matrix, "fp64"),
    ("MFMAI8Ops", Matrix, "int8"),
];

/// Returns the GPUs in file order; a file without any is an error.
pub(crate) fn read(
    input: &Input,
    limits: &Limits,
    problems: &mut Problems,
) -> Result<Vec<MeasuredGpu>> {
    let mut csv = CsvReader::open(input, &["HBMBw", "L2Bw", "FP32Flops"], limits)?;
    let mut gpus = Vec::new();
    while csv.advance()? {
        limits.checkpoint(gpus.len() * RATES.len() * size_of::<Peak>())?;
        // Zero is written for what the GPU does not support.
        let rate = |name: &str| -> Result<_> {
            Ok(csv.float(csv.column(&[name]))?.filter(|&rate| rate > 0.0))
        };
        let mut peaks = Vec::new();
        for (name, level) in BANDWIDTHS.into_iter().zip(MEMORY_LEVELS) {
            peaks.extend(rate(name)?.map(|gb_per_s| Peak::Bandwidth { level, gb_per_s }));
        }
        for (name, pipe, dtype) in RATES {
            // RDNA's matrix instructions are called WMMA.
            let gflops_per_s = rate(name)?.or(rate(&name.replace("MFMA", "WMMA"))?);
            peaks.extend(gflops_per_s.map(|gflops_per_s| Peak::Compute {
                pipe,
                dtype: dtype.into(),
                tflops_per_s: gflops_per_s / 1e3,
            }));
        }
        gpus.push(MeasuredGpu { number: csv.integer(csv.column(&["device"]))?, peaks });
    }
    if gpus.is_empty() {
        return Err(csv.error("no row follows the header; measure again, or remove the file"));
    }
    problems.extend(csv.warning());
    Ok(gpus)
}
