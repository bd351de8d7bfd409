//! Fused scaled dot-product attention. Only the matrix products count, not the softmax.

use super::Model;
use super::arguments::Arguments;

pub const FLASH: Model =
    Model { family: "attention", flops: |args| forward_flops(args, 4), bytes: forward_bytes };

/// The efficient and cuDNN ops, which take a bias and so have `is_causal` further on.
pub const WITH_BIAS: Model = Model { flops: |args| forward_flops(args, 6), ..FLASH };

pub const BACKWARD: Model = Model {
    family: "attention_backward",
    flops: |args| {
        let shape = Shape::at(args, 1)?;
        let causal = (0..args.count()?).find_map(|position| args.flag(position))?;
        Some(2.0 * shape.scores(causal) * (3.0 * shape.key_width + 2.0 * shape.value_width))
    },
    bytes: |args| {
        let shape = Shape::at(args, 1)?;
        Some(args.element_bytes(0)? * (2.0 * shape.input_elements + shape.output_elements()))
    },
};

fn forward_flops(args: &Arguments, causal_position: usize) -> Option<f64> {
    let shape = Shape::at(args, 0)?;
    Some(2.0 * shape.scores(args.flag(causal_position)?) * (shape.key_width + shape.value_width))
}

fn forward_bytes(args: &Arguments) -> Option<f64> {
    let shape = Shape::at(args, 0)?;
    Some(args.element_bytes(0)? * (shape.input_elements + shape.output_elements()))
}

struct Shape {
    /// Query heads, over the whole batch.
    heads: f64,
    queries: f64,
    keys: f64,
    key_width: f64,
    value_width: f64,
    /// Of Q, K and V together.
    input_elements: f64,
}

impl Shape {
    /// From Q, K and V, which are the arguments from `query` on.
    fn at(args: &Arguments, query: usize) -> Option<Self> {
        let axes = |position| <[f64; 4]>::try_from(args.shape(position)?).ok();
        let [batch, heads, queries, key_width] = axes(query)?;
        let [_, _, keys, value_width] = axes(query + 2)?;
        let input_elements =
            (query..query + 3).map(|position| args.elements(position)).sum::<Option<f64>>()?;
        Some(Self { heads: batch * heads, queries, keys, key_width, value_width, input_elements })
    }

    /// The pairs of a query and a key that are not masked.
    fn scores(&self, causal: bool) -> f64 {
        let diagonal = self.queries.min(self.keys);
        let per_head = if causal {
            self.queries * diagonal - diagonal * diagonal / 2.0
        } else {
            self.queries * self.keys
        };
        self.heads * per_head
    }

    fn output_elements(&self) -> f64 {
        self.heads * self.queries * self.value_width
    }
}
