//! Ops that pass over their tensors once: elementwise ops, copies, reductions and norms.

use super::Model;
use super::arguments::{Arguments, product};

pub const UNARY: Model = Model {
    family: "elementwise",
    flops: |args| args.elements(0),
    bytes: |args| Some(2.0 * input_bytes(args)?),
};

pub const BINARY: Model = Model {
    family: "elementwise",
    flops: broadcast_elements,
    bytes: |args| binary_bytes(args, promoted_element_bytes(args)?),
};

pub const BINARY_IN_PLACE: Model =
    Model { bytes: |args| binary_bytes(args, args.element_bytes(0)?), ..BINARY };

pub const COPY: Model = Model {
    family: "copy",
    flops: |_| Some(0.0),
    bytes: |args| Some(input_bytes(args)? + args.bytes(1)?),
};

pub const REDUCE: Model = Model {
    family: "reduce",
    flops: |args| args.elements(0),
    bytes: |args| Some(input_bytes(args)? + args.element_bytes(0)? * reduced_elements(args)?),
};

pub const NORM: Model = Model {
    family: "norm",
    flops: |args| Some(5.0 * args.elements(0)?),
    bytes: |args| {
        let others: Option<f64> = (1..args.count()?).map(|position| args.bytes(position)).sum();
        Some(2.0 * input_bytes(args)? + others?)
    },
};

/// It subtracts no mean.
pub const RMS_NORM: Model = Model { flops: |args| Some(4.0 * args.elements(0)?), ..NORM };

/// Outside training (argument 5) it only scales and shifts.
pub const BATCH_NORM: Model =
    Model { flops: |args| Some(if args.flag(5)? { 5.0 } else { 2.0 } * args.elements(0)?), ..NORM };

fn input_bytes(args: &Arguments) -> Option<f64> {
    Some(args.elements(0)? * args.element_bytes(0)?)
}

fn binary_bytes(args: &Arguments, result_element_bytes: f64) -> Option<f64> {
    Some(args.bytes(0)? + args.bytes(1)? + result_element_bytes * broadcast_elements(args)?)
}

fn broadcast_elements(args: &Arguments) -> Option<f64> {
    let (mut left, mut right) = (args.shape(0)?, args.shape(1)?);
    let mut elements = 1.0;
    loop {
        elements *= match (left.pop(), right.pop()) {
            (None, None) => return Some(elements),
            (Some(len), None | Some(1.0)) | (None | Some(1.0), Some(len)) => len,
            (Some(len), Some(other)) => (len == other).then_some(len)?,
        };
    }
}

/// An operand without dimensions does not widen the result: Python numbers are recorded as such.
fn promoted_element_bytes(args: &Arguments) -> Option<f64> {
    let (left, right) = (args.element_bytes(0), args.element_bytes(1));
    match (args.shape(0)?.is_empty(), args.shape(1)?.is_empty()) {
        (false, false) => Some(left?.max(right?)),
        (false, true) => left,
        (true, false) => right,
        (true, true) => left.into_iter().chain(right).reduce(f64::max),
    }
}

fn reduced_elements(args: &Arguments) -> Option<f64> {
    if args.type_name(1) != Some("ScalarList") {
        return Some(1.0);
    }
    let reduced_axes = args.integers(1)?;
    let mut shape = args.shape(0)?;
    if reduced_axes.is_empty() || shape.is_empty() {
        return Some(1.0);
    }
    let rank = i32::try_from(shape.len()).ok()?;
    for axis in reduced_axes {
        let axis = usize::try_from(if axis < 0 { axis + rank } else { axis }).ok()?;
        *shape.get_mut(axis)? = 1.0;
    }
    Some(product(&shape))
}
