//! Functions of FLOPs, bytes and peaks.

use super::definition::Definition;
use super::definition::Parameter::{Boolean, Dimension, Number, Text};
use super::row::Row;
use super::scalar::{Body, Function};
use crate::models::dtype::{dtype_bytes, dtype_name};
use crate::models::gemm::Gemm;
use crate::models::roofline::{arithmetic_intensity, attainable_flops, sol_time};

const SECTION: &str = "Performance models";

pub const FUNCTIONS: &[Function] = &[
    Function {
        definition: Definition {
            section: SECTION,
            syntax: "gemm_flops(m, n, k [, batch [, bias]])",
            parameters: &[Dimension, Dimension, Dimension, Dimension, Boolean],
            description: "The FLOPs of `batch` products of an `m` x `k` and a `k` x `n` matrix, \
                as a DOUBLE: 2mnk each, and mn more if `bias` is true. By default there is one \
                product and no bias. NULL if an argument is NULL; a negative dimension is an error.",
            example: "SELECT gemm_flops(4096, 4096, 1024)",
        },
        body: Body::Double(|row| Some(gemm(row, 4)?.flops())),
    },
    Function {
        definition: Definition {
            section: SECTION,
            syntax: "gemm_bytes(m, n, k, batch, dtype [, bias])",
            parameters: &[Dimension, Dimension, Dimension, Dimension, Text, Boolean],
            description: "The fewest bytes that `batch` matrix products move, as a DOUBLE: \
                mk + kn + mn elements of `dtype` each, and `n` more in all if `bias` is true. NULL \
                if an argument is NULL or `dtype` is unknown; a negative dimension is an error.",
            example: "SELECT gemm_bytes(4096, 4096, 1024, 1, 'bf16')",
        },
        body: Body::Double(|row| Some(gemm(row, 5)?.elements() * dtype_bytes(row.text(4)?)?)),
    },
    Function {
        definition: Definition {
            section: SECTION,
            syntax: "dtype_bytes(dtype)",
            parameters: &[Text],
            description: "The bytes of one element, as a DOUBLE: 0.5 for `fp4`, 4 for `tf32`, 1 \
                for `bool`. Takes the spellings that `dtype_name` takes. NULL for an unknown type.",
            example: "SELECT dtype_bytes('torch.float16')",
        },
        body: Body::Double(|row| dtype_bytes(row.text(0)?)),
    },
    Function {
        definition: Definition {
            section: SECTION,
            syntax: "dtype_name(dtype)",
            parameters: &[Text],
            description: "The canonical name of an element type: `fp64`, `fp32`, `tf32`, `fp16`, \
                `bf16`, `fp8`, `fp6`, `fp4`, `int64` to `int4`, `uint64` to `uint4`, `bool`, \
                `complex64` or `complex128`. Takes these and the spellings of PyTorch (`c10::Half`, \
                `long int`, `torch.float16`) and XLA (`f16`, `s8`), in any case. NULL for others.",
            example: "SELECT dtype_name('c10::BFloat16')",
        },
        body: Body::Text(|row| Some(dtype_name(row.text(0)?)?.into())),
    },
    Function {
        definition: Definition {
            section: SECTION,
            syntax: "arithmetic_intensity(flops, bytes)",
            parameters: &[Number, Number],
            description: "FLOPs per byte. NULL if an argument is NULL or `bytes` is not positive.",
            example: "SELECT arithmetic_intensity(3e9, 12e9)",
        },
        body: Body::Double(|row| arithmetic_intensity(row.number(0)?, row.number(1)?)),
    },
    Function {
        definition: Definition {
            section: SECTION,
            syntax: "attainable_flops(intensity, peak_flops, bandwidth)",
            parameters: &[Number, Number, Number],
            description: "The height of the roofline in FLOP/s: the lesser of `peak_flops` \
                (FLOP/s) and `intensity` (FLOPs per byte) times `bandwidth` (bytes/s). NULL if an \
                argument is NULL or a peak is not positive.",
            example: "SELECT attainable_flops(0.25, 60e12, 3e12)",
        },
        body: Body::Double(|row| attainable_flops(row.number(0)?, row.number(1)?, row.number(2)?)),
    },
    Function {
        definition: Definition {
            section: SECTION,
            syntax: "sol_time(flops, bytes, peak_flops, bandwidth)",
            parameters: &[Number, Number, Number, Number],
            description: "The speed-of-light time in seconds: the longer of `flops` at \
                `peak_flops` (FLOP/s) and `bytes` at `bandwidth` (bytes/s). NULL if an argument \
                is NULL or a peak is not positive.",
            example: "SELECT sol_time(3e9, 12e9, 60e12, 3e12)",
        },
        body: Body::Double(|row| {
            sol_time(row.number(0)?, row.number(1)?, row.number(2)?, row.number(3)?)
        }),
    },
];

fn gemm(row: Row, bias_position: usize) -> Option<Gemm> {
    Some(Gemm {
        m: row.number(0)?,
        n: row.number(1)?,
        k: row.number(2)?,
        batch: row.optional(3, Row::number, 1.0)?,
        bias: row.optional(bias_position, Row::boolean, false)?,
    })
}

#[cfg(test)]
mod tests {
    use crate::testing::{failure, query};

    #[test]
    fn gemm_flops_with_batch_and_bias() {
        let sql =
            "SELECT gemm_flops(2, 3, 4), gemm_flops(2, 3, 4, 5), gemm_flops(2, 3, 4, 5, true),
            gemm_flops(3000000, 3000000, 3000000), gemm_flops(0, 3, 4), gemm_flops(2, NULL, 4)";
        assert_eq!(query(sql), "48.0, 240.0, 270.0, 5.4e19, 0.0, NULL");
    }

    #[test]
    fn gemm_bytes_count_the_bias_once() {
        let sql =
            "SELECT gemm_bytes(128, 64, 256, 1, 'fp32'), gemm_bytes(2, 3, 4, 5, 'bf16', true),
            gemm_bytes(3, 3, 3, 1, 'fp4'), gemm_bytes(2, 3, 4, 1, 'quaternion')";
        assert_eq!(query(sql), "229376.0, 266.0, 13.5, NULL");
    }

    #[test]
    fn a_negative_dimension_names_the_function() {
        assert!(failure("SELECT gemm_flops(2, -3, 4)").contains("gemm_flops: a dimension"));
        assert!(
            failure("SELECT gemm_bytes(2, 3, 4, -1, 'fp8')").contains("gemm_bytes: a dimension")
        );
    }
}
