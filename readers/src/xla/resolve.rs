//! Looks up the instructions that events name.

use std::borrow::Cow;

use foldhash::HashMap;

use super::convolution::{self, Pass};
use super::module::{Module, Node, Programs, instruction};
use super::{HloName, Instruction, Product, gemm, shape};
use crate::problem::Code;
use crate::protobuf::{Malformed, Parsed};

/// Real fusions nest two or three deep. The limit also ends a cycle.
const MAX_FUSION_DEPTH: u32 = 32;

/// An instruction, if it is found, and what there is to report about its runs.
pub type Resolved = (Option<Instruction>, Option<Code>);

pub struct Resolver<'a> {
    programs: Option<&'a Programs<'a>>,
    opened: HashMap<u64, Parsed<Program<'a>>>,
}

struct Program<'a> {
    module: Module<'a>,
    /// By computation.
    products: HashMap<u64, Products<'a>>,
    /// The fusions, by the names of their kernels.
    fusions: Option<HashMap<String, &'a str>>,
}

/// The dots and convolutions in an instruction.
#[derive(Clone, Copy)]
enum Products<'a> {
    None,
    One(Node<'a>),
    Several { has_dot: bool },
}

impl Products<'_> {
    fn has_dot(self) -> bool {
        match self {
            Self::None => false,
            Self::One(node) => node.opcode != b"convolution",
            Self::Several { has_dot } => has_dot,
        }
    }

    fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::None, only) | (only, Self::None) => only,
            _ => Self::Several { has_dot: self.has_dot() || other.has_dot() },
        }
    }
}

impl<'a> Resolver<'a> {
    pub fn new(programs: Option<&'a Programs<'a>>) -> Self {
        Self { programs, opened: HashMap::default() }
    }

    pub fn module_name(&self, program_id: Option<u64>) -> Option<&'a str> {
        Some(self.programs?.get(program_id)?.0)
    }

    fn open(&mut self, program_id: Option<u64>) -> Option<&mut Parsed<Program<'a>>> {
        let (_, hlo) = self.programs?.get(program_id)?;
        Some(self.opened.entry(program_id?).or_insert_with(|| {
            Ok(Program { module: Module::index(hlo)?, products: HashMap::default(), fusions: None })
        }))
    }

    /// The fusion that a kernel was compiled from.
    pub fn fusion_of(&mut self, program_id: Option<u64>, kernel: &str) -> Option<&'a str> {
        let Program { module, fusions, .. } = self.open(program_id)?.as_mut().ok()?;
        let fusions = fusions.get_or_insert_with(|| {
            module.fusion_names().map(|name| (name.replace(['.', '-'], "_"), name)).collect()
        });
        fusions.get(kernel.strip_suffix(".kd").unwrap_or(kernel)).copied()
    }

    pub fn resolve(&mut self, name: &HloName) -> Resolved {
        let Some(opened) = self.open(name.program_id) else { return (None, Some(Code::NoHlo)) };
        let resolved =
            opened.as_mut().map_err(|cause| *cause).and_then(|program| program.resolve(&name.op));
        resolved.unwrap_or_else(|cause| {
            *opened = Err(cause);
            (None, Some(Code::BadHlo))
        })
    }
}

impl<'a> Program<'a> {
    fn resolve(&mut self, name: &str) -> Parsed<Resolved> {
        let Some(node) = self.module.find(name) else { return Ok((None, None)) };
        let products = self.products_in(node, 0)?;
        let product = self.product(node, products);
        let is_gemm = products.has_dot() || node.target().starts_with(b"__cublas");
        let note = (is_gemm && product.is_none()).then_some(Code::UnmodelledGemm);
        let text = |field| node.fields.text(field).map(Cow::into_owned);
        let instruction = Instruction {
            opcode: text(instruction::OPCODE),
            target: text(instruction::CUSTOM_CALL_TARGET),
            scope: node.scope()?,
            source: self.module.source(node)?,
            shape: shape::describe([node.shape()].into_iter())?,
            operand_shapes: shape::describe(
                self.module.operands(node)?.into_iter().map(Node::shape),
            )?,
            product,
        };
        Ok((Some(instruction), note))
    }

    fn product(&self, node: Node<'a>, products: Products<'a>) -> Option<Product> {
        let module = &self.module;
        match products {
            Products::One(inner) if inner.opcode == b"dot" => gemm::of_dot(module, inner, node),
            Products::One(inner) if inner.opcode == b"convolution" => {
                convolution::of(module, inner, Pass::Forward)
            }
            _ if gemm::LIBRARY_TARGETS.contains(&node.target()) => {
                gemm::of_library_call(module, node)
            }
            _ => convolution::of(module, node, Pass::of_target(node.target())?),
        }
    }

    fn products_in(&mut self, node: Node<'a>, depth: u32) -> Parsed<Products<'a>> {
        match node.opcode {
            b"dot" | b"ragged-dot" | b"scaled-dot" | b"convolution" => Ok(Products::One(node)),
            b"fusion" if depth >= MAX_FUSION_DEPTH => Err(Malformed::Invalid),
            b"fusion" => {
                let mut called =
                    node.fields.integers(instruction::CALLED_COMPUTATION_IDS)?.into_iter();
                called.try_fold(Products::None, |found, id| {
                    Ok(found.and(self.products_in_computation(id, depth + 1)?))
                })
            }
            _ => Ok(Products::None),
        }
    }

    fn products_in_computation(&mut self, id: u64, depth: u32) -> Parsed<Products<'a>> {
        if let Some(&known) = self.products.get(&id) {
            return Ok(known);
        }
        let mut found = Products::None;
        for at in 0..self.module.computation(id)?.len() {
            found = found.and(self.products_in(self.module.computation(id)?[at], depth)?);
        }
        self.products.insert(id, found);
        Ok(found)
    }
}
