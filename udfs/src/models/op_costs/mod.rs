//! The FLOPs and the least memory traffic of PyTorch ops, from their recorded arguments.

mod arguments;
mod attention;
mod convolution;
mod streaming;

pub use arguments::Arguments;

/// The cost formulas of some ops. They give `None` if an argument that they need is missing.
pub struct Model {
    pub family: &'static str,
    flops: fn(&Arguments) -> Option<f64>,
    bytes: fn(&Arguments) -> Option<f64>,
}

/// The `gemms` view models these, together with those of XLA.
const GEMM: Model = Model { family: "gemm", flops: |_| None, bytes: |_| None };

impl Model {
    pub fn of(op: &str) -> Option<Self> {
        Some(match op.strip_prefix("aten::")? {
            "mm" | "bmm" | "addmm" | "baddbmm" | "_addmm_activation" | "_scaled_mm" | "_int_mm" => {
                GEMM
            }
            "convolution" => convolution::FORWARD,
            "convolution_backward" => convolution::BACKWARD,
            "_scaled_dot_product_flash_attention" => attention::FLASH,
            "_scaled_dot_product_efficient_attention" | "_scaled_dot_product_cudnn_attention" => {
                attention::WITH_BIAS
            }
            "_scaled_dot_product_flash_attention_backward"
            | "_scaled_dot_product_efficient_attention_backward"
            | "_scaled_dot_product_cudnn_attention_backward" => attention::BACKWARD,
            "copy_" => streaming::COPY,
            "sum" | "mean" | "amax" | "amin" => streaming::REDUCE,
            "layer_norm" | "group_norm" | "instance_norm" => streaming::NORM,
            "rms_norm" => streaming::RMS_NORM,
            "batch_norm" => streaming::BATCH_NORM,
            "add" | "sub" | "mul" | "div" | "threshold_backward" | "sigmoid_backward"
            | "tanh_backward" | "gelu_backward" | "silu_backward" => streaming::BINARY,
            "add_" | "sub_" | "mul_" | "div_" => streaming::BINARY_IN_PLACE,
            other => match other.strip_suffix('_').unwrap_or(other) {
                "relu" | "clamp" | "clamp_min" | "clamp_max" | "sigmoid" | "tanh" | "gelu"
                | "silu" | "neg" | "exp" | "log" | "sqrt" | "rsqrt" | "pow" => streaming::UNARY,
                _ => return None,
            },
        })
    }

    pub fn flops(&self, args: &Arguments) -> Option<f64> {
        (self.flops)(args).filter(is_plausible)
    }

    pub fn bytes(&self, args: &Arguments) -> Option<f64> {
        (self.bytes)(args).filter(is_plausible)
    }
}

/// Damaged arguments, such as a stride of 0, must not put infinity into a sum.
fn is_plausible(cost: &f64) -> bool {
    (0.0..f64::INFINITY).contains(cost)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each row is an op, its dimensions, its types, its concrete inputs, FLOPs and bytes. Types
    /// and concrete inputs are separated by `;`, and `-` is a list or a result that is missing.
    fn check(rows: &str) {
        let json = |items: &str| serde_json::to_string(&Vec::from_iter(items.split(';'))).unwrap();
        for row in rows.trim().lines() {
            let cells: Vec<_> = row.split('|').map(str::trim).collect();
            let cell = |index: usize| Some(cells[index]).filter(|&cell| cell != "-");
            let number = |index| cell(index).map(|cell| cell.parse().unwrap());
            let args = Arguments::parse(
                cell(1),
                cell(2).map(json).as_deref(),
                cell(3).map(json).as_deref(),
            );
            let model = Model::of(&format!("aten::{}", cells[0])).unwrap();
            assert_eq!((model.flops(&args), model.bytes(&args)), (number(4), number(5)), "{row}");
        }
    }

    #[test]
    fn convolutions() {
        // X = 100, W = 54, Y = 54; transposed, X = 32, W = 54, Y = 6 * 8 * 8.
        check("
convolution | [[2,2,5,5],[3,2,3,3],[]] | float;float; | ;;;[2, 2];[1, 1];[1, 1];False | 1944 | 832
convolution | [[2,2,5,5],[3,2,3,3],[3]] | Half;Half;float | ;;;[2];[1];[1];False | 1998 | 428
convolution | [[2,2,5,5],[3,2,3,3],[]] | float;float; | ;;;[1];[0];[2];False | 216 | 640
convolution | [[1,2,4,4],[2,3,3,3],[]] | float;float; | ;;;[2];[1];[1];True;[1];2 | 1728 | 1880
convolution | [[2,2,5,5],[3,2,3,3],[]] | float;float; | ;;;[0];[1];[1];False | - | -
convolution | [[2,2,5,5],[3,2,3,3],[]] | float;float; | - | - | -
convolution_backward | [[2,3,3,3],[2,2,5,5],[3,2,3,3]] | float | ;;;;;;;False;;;[True, True, True] | 3942 | 1892
convolution_backward | [[2,3,3,3],[2,2,5,5],[3,2,3,3]] | float | ;;;;;;;False;;;[False, True, False] | 1944 | 832
convolution_backward | [[1,6,8,8],[1,2,4,4],[2,3,3,3]] | float | ;;;;;;;True;;;[True, False, False] | 1728 | 1880");
    }

    #[test]
    fn attention() {
        // Q = 64, K = 48, V = 24, O = 32; 24 scores per head, or 8 when causal.
        check("
_scaled_dot_product_flash_attention | [[1,2,4,8],[1,1,6,8],[1,1,6,4]] | Half | ;;;0.;False | 1152 | 336
_scaled_dot_product_flash_attention | [[1,2,4,8],[1,1,6,8],[1,1,6,4]] | float | ;;;0.;True | 384 | 672
_scaled_dot_product_flash_attention | [[1,1,6,1],[1,1,4,1],[1,1,4,1]] | Half | ;;;0.;True | 64 | 40
_scaled_dot_product_efficient_attention | [[1,2,4,8],[1,1,6,8],[1,1,6,4]] | Half | ;;;;False;0.;True | 384 | 336
_scaled_dot_product_cudnn_attention | [[1,2,4,8],[1,1,6,8],[1,1,6,4]] | Half | ;;;;True;0.;False | 1152 | 336
_scaled_dot_product_flash_attention_backward | [[1,2,4,4],[1,2,4,8],[1,1,6,8],[1,1,6,4],[],[],[]] | Half | ;;;;0.;True;False | 1024 | 608");
    }

    #[test]
    fn elementwise_ops_and_copies() {
        check(
            "
relu_ | [[2,3]] | float | - | 6 | 48
relu | [[2,3]] | quaternion | - | 6 | -
relu | - | - | - | - | -
relu | [[2, | float | - | - | -
add | [[4,1],[3],[]] | Half;float;Scalar | - | 12 | 68
add_ | [[4,3],[3],[]] | Half;float;Scalar | - | 12 | 60
add | [[2],[3]] | float;float | - | - | -
div | [[10],[]] | Half;Scalar | - | 10 | 40
mul | [[],[10]] | double;Half | - | 10 | 48
copy_ | [[4,3],[3],[]] | Half;float;Scalar | - | 0 | 36",
        );
    }

    #[test]
    fn reductions_and_norms() {
        check(
            "
sum | [[2,3,4],[]] | float;ScalarList | ;[-1, 0] | 24 | 108
sum | [[2,3,4],[]] | float;ScalarList | ;[] | 24 | 100
sum | [[2,3,4],[]] | float; | - | 24 | 100
mean | [[2,3,4],[]] | float;ScalarList | - | 24 | -
amax | [[2,3,4],[]] | float;ScalarList | ;[3] | 24 | -
layer_norm | [[2,4],[],[4],[]] | Half;ScalarList;float; | - | 40 | 48
rms_norm | [[2,4],[],[4]] | Half;ScalarList;Half | - | 32 | 40
batch_norm | [[2,4],[4]] | float;float | ;;;;;True | 40 | 80
batch_norm | [[2,4],[4]] | float;float | ;;;;;False | 16 | 80",
        );
    }
}
