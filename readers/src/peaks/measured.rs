//! `roofline.csv`: the peaks that rocprofiler-compute's microbenchmarks reached.

use super::Peak;
use super::Pipe::{self, Matrix, Vector};
use crate::problem::Result;
use crate::sheet_stream::SheetStream;
use crate::{DecodeOptions, Input};

/// In GB/s.
const BANDWIDTHS: [(&str, &str); 5] =
    [("HBMBw", "hbm"), ("MALLBw", "mall"), ("L2Bw", "l2"), ("L1Bw", "l1"), ("LDSBw", "lds")];

pub(super) fn known_level<'de, D: serde::Deserializer<'de>>(
    from: D,
) -> Result<&'static str, D::Error> {
    let name: String = serde::Deserialize::deserialize(from)?;
    let level = BANDWIDTHS.iter().map(|&(_, level)| level).find(|&level| level == name);
    level.ok_or_else(|| serde::de::Error::custom("an unknown level of memory"))
}

/// In GFLOP/s.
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

/// One row.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct MeasuredGpu {
    /// The file's own numbering, which is not that of the dispatches.
    pub number: Option<i64>,
    pub peaks: Vec<Peak>,
}

/// At least one GPU.
pub(crate) fn read(input: &Input, options: &DecodeOptions) -> Result<Vec<MeasuredGpu>> {
    let mut sheet = SheetStream::open(input, &["HBMBw", "L2Bw", "FP32Flops"], options)?;
    let mut gpus = Vec::new();
    while sheet.advance()? {
        options.checkpoint(gpus.len() * RATES.len() * size_of::<Peak>())?;
        // Zero is written for what the GPU does not support.
        let rate = |name| -> Result<_> {
            Ok(sheet.float(sheet.column(&[name]))?.filter(|&rate| rate > 0.0))
        };
        let mut peaks = Vec::new();
        for (name, level) in BANDWIDTHS {
            peaks.extend(rate(name)?.map(|gb_per_s| Peak::Bandwidth { level, gb_per_s }));
        }
        for (name, pipe, dtype) in RATES {
            peaks.extend(rate(name)?.map(|gflops_per_s| Peak::Compute {
                pipe,
                dtype: dtype.into(),
                tflops_per_s: gflops_per_s / 1e3,
            }));
        }
        gpus.push(MeasuredGpu { number: sheet.integer(sheet.column(&["device"]))?, peaks });
    }
    if gpus.is_empty() {
        return Err(sheet.error("no row follows the header; measure again, or remove the file"));
    }
    Ok(gpus)
}
