//! The runs of HLO instructions in an XLA profile, and what each instruction computes.
//!
//! `sites` finds the instruction that an event names, `runs` groups device work into runs and adds
//! an op event for each, and `resolve` looks the instructions up in their programs.

mod convolution;
mod gemm;
mod module;
mod resolve;
mod runs;
mod shape;
mod sites;

#[cfg(test)]
mod tests;

pub use convolution::Convolution;
pub use gemm::Gemm;
pub(crate) use module::Programs;
pub(crate) use runs::add_runs;

use crate::{EventId, Trace};

/// Empty unless the trace is XLA's.
#[derive(Debug, Default)]
pub struct Hlo {
    /// In the order of their events.
    pub runs: Vec<HloRun>,
    ops: Vec<HloOp>,
}

/// One execution of an instruction.
#[derive(Clone, Copy, Debug)]
pub struct HloRun {
    /// Of kind `op`.
    pub event: EventId,
    pub kernel_count: u32,
    /// The busy time of its device work; `None` on the CPU backend.
    pub gpu_dur: Option<i64>,
    op: u32,
}

/// An instruction, as events name it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct HloName {
    pub program_id: Option<u64>,
    pub module: Option<String>,
    pub op: String,
}

#[derive(Debug)]
pub struct HloOp {
    pub name: HloName,
    /// `None` unless it is found in the HLO.
    pub instruction: Option<Instruction>,
}

/// What the HLO says of an instruction.
#[derive(Debug)]
pub struct Instruction {
    pub opcode: Option<String>,
    /// Of a custom call.
    pub target: Option<String>,
    pub scope: Option<String>,
    pub source: Option<String>,
    pub shape: Option<String>,
    pub operand_shapes: Option<String>,
    pub product: Option<Product>,
}

/// A GEMM or a convolution, and the tensors that it has to move.
#[derive(Clone, Debug, PartialEq)]
pub struct Product {
    pub form: Form,
    pub a: Tensor,
    pub b: Tensor,
    pub result: Tensor,
    /// What is added to the product.
    pub bias: Option<Tensor>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Form {
    Gemm(Gemm),
    Convolution(Convolution),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tensor {
    /// As HLO spells it: `bf16`, `f8e4m3fn`.
    pub element_type: Option<&'static str>,
    pub elements: f64,
}

impl Hlo {
    pub fn op(&self, run: &HloRun) -> &HloOp {
        &self.ops[run.op as usize]
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        size_of_val(&*self.runs) + self.ops.iter().map(HloOp::bytes).sum::<usize>()
    }
}

impl HloOp {
    fn bytes(&self) -> usize {
        let texts = self.instruction.iter().flat_map(|found| {
            [
                &found.opcode,
                &found.target,
                &found.scope,
                &found.source,
                &found.shape,
                &found.operand_shapes,
            ]
        });
        let text_bytes: usize = texts.chain([&self.name.module]).flatten().map(String::len).sum();
        size_of::<Self>() + self.name.op.len() + text_bytes
    }
}

impl Trace {
    pub fn hlo(&self) -> &Hlo {
        &self.hlo
    }
}
