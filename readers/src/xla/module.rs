//! The HLO of a profile's programs. A program is indexed when an event first names it, and of its
//! instructions only those that ran are read further.

use std::borrow::Cow;

use foldhash::{HashMap, HashSet};

use super::shape::Array;
use crate::protobuf::{Malformed, Message, Parsed};

const HLO_MODULE: u64 = 1;

mod field {
    pub const COMPUTATIONS: u64 = 3;
    pub const STACK_FRAME_INDEX: u64 = 17;
    pub const PAYLOADS: u64 = 22;
}

mod computation {
    pub const NAME: u64 = 1;
    pub const INSTRUCTIONS: u64 = 2;
    pub const ID: u64 = 5;
}

pub mod instruction {
    pub const NAME: u64 = 1;
    pub const OPCODE: u64 = 2;
    pub const SHAPE: u64 = 3;
    pub const METADATA: u64 = 7;
    pub const WINDOW: u64 = 15;
    pub const CONVOLUTION_DIMENSIONS: u64 = 16;
    pub const CUSTOM_CALL_TARGET: u64 = 28;
    pub const DOT_DIMENSIONS: u64 = 30;
    pub const ID: u64 = 35;
    pub const OPERAND_IDS: u64 = 36;
    pub const CALLED_COMPUTATION_IDS: u64 = 38;
    pub const BACKEND_CONFIG: u64 = 43;
    pub const BACKEND_CONFIG_PAYLOAD: u64 = 99;
}

mod payload {
    pub const VALUE: u64 = 1;
    pub const ID: u64 = 2;
}

mod metadata {
    pub const OP_NAME: u64 = 2;
    pub const SOURCE_FILE: u64 = 3;
    pub const SOURCE_LINE: u64 = 4;
    pub const STACK_FRAME_ID: u64 = 15;
}

mod frames {
    pub const FILE_NAMES: u64 = 1;
    pub const FILE_LOCATIONS: u64 = 3;
    pub const STACK_FRAMES: u64 = 4;
    pub const LOCATION_OF_FRAME: u64 = 1;
    pub const FILE_OF_LOCATION: u64 = 1;
    pub const LINE_OF_LOCATION: u64 = 3;
}

/// By program id: the module's name and its encoded HLO.
#[derive(Default)]
pub(crate) struct Programs<'a>(HashMap<u64, (&'a str, &'a [u8])>);

impl<'a> Programs<'a> {
    /// `name` is as in `jit_dot(21)`.
    pub fn add(&mut self, name: &'a [u8], hlo: &'a [u8]) {
        let parts =
            str::from_utf8(name).ok().and_then(|name| name.strip_suffix(')')?.rsplit_once('('));
        if let Some((module, Some(id))) = parts.map(|(module, id)| (module, program_id(id))) {
            self.0.entry(id).or_insert((module, hlo));
        }
    }

    pub(super) fn get(&self, id: Option<u64>) -> Option<(&'a str, &'a [u8])> {
        self.0.get(&id?).copied()
    }
}

/// Some writers give the 64 bits as a signed number.
pub fn program_id(text: &str) -> Option<u64> {
    text.parse().ok().or_else(|| text.parse().ok().map(i64::cast_unsigned))
}

/// An instruction in its module.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    pub fields: Message<'a>,
    pub name: &'a [u8],
    pub opcode: &'a [u8],
    computation: u64,
}

impl<'a> Node<'a> {
    pub fn shape(self) -> Parsed<Message<'a>> {
        self.fields.message(instruction::SHAPE)
    }

    pub fn array(self) -> Option<Array> {
        Array::new(self.shape().ok()?)
    }

    pub fn target(self) -> &'a [u8] {
        self.fields.bytes(instruction::CUSTOM_CALL_TARGET)
    }

    pub fn scope(self) -> Parsed<Option<String>> {
        Ok(self.fields.message(instruction::METADATA)?.text(metadata::OP_NAME).map(Cow::into_owned))
    }
}

#[derive(Default)]
pub struct Module<'a> {
    nodes: Vec<Node<'a>>,
    /// By id: the computation's places in `nodes`.
    computations: HashMap<u64, std::ops::Range<usize>>,
    computation_names: HashSet<&'a [u8]>,
    by_name: HashMap<&'a [u8], usize>,
    /// By computation and the low half of the id, which is all that some operand ids have.
    by_id: HashMap<(u64, u32), usize>,
    payloads: Vec<&'a [u8]>,
    file_names: Vec<&'a [u8]>,
    file_locations: Vec<&'a [u8]>,
    stack_frames: Vec<&'a [u8]>,
}

impl<'a> Module<'a> {
    pub fn index(hlo: &'a [u8]) -> Parsed<Self> {
        let fields = Message::parse(hlo)?.message(HLO_MODULE)?;
        let frames = fields.message(field::STACK_FRAME_INDEX)?;
        let mut module = Self {
            payloads: fields.repeated(field::PAYLOADS).collect(),
            file_names: frames.repeated(frames::FILE_NAMES).collect(),
            file_locations: frames.repeated(frames::FILE_LOCATIONS).collect(),
            stack_frames: frames.repeated(frames::STACK_FRAMES).collect(),
            ..Self::default()
        };
        for computation in fields.messages(field::COMPUTATIONS) {
            module.add_computation(computation?)?;
        }
        if module.nodes.is_empty() { Err(Malformed::Invalid) } else { Ok(module) }
    }

    fn add_computation(&mut self, fields: Message<'a>) -> Parsed<()> {
        let (id, start) = (fields.integer(computation::ID), self.nodes.len());
        for instruction in fields.messages(computation::INSTRUCTIONS) {
            let fields = instruction?;
            let [name, opcode] =
                [instruction::NAME, instruction::OPCODE].map(|at| fields.bytes(at));
            if name.is_empty() || opcode.is_empty() {
                return Err(Malformed::Invalid);
            }
            self.by_name.entry(name).or_insert(self.nodes.len());
            self.by_id.insert((id, fields.integer(instruction::ID) as u32), self.nodes.len());
            self.nodes.push(Node { fields, name, opcode, computation: id });
        }
        self.computations.insert(id, start..self.nodes.len());
        self.computation_names.insert(fields.bytes(computation::NAME));
        Ok(())
    }

    pub fn find(&self, name: &str) -> Option<Node<'a>> {
        self.by_name.get(name.as_bytes()).map(|&at| self.nodes[at])
    }

    pub fn fusion_names(&self) -> impl Iterator<Item = &'a str> {
        let fusions = self.nodes.iter().filter(|node| node.opcode == b"fusion");
        fusions.filter_map(|fusion| str::from_utf8(fusion.name).ok())
    }

    pub fn has_computation(&self, name: &[u8]) -> bool {
        self.computation_names.contains(name)
    }

    pub fn computation(&self, id: u64) -> Parsed<&[Node<'a>]> {
        Ok(&self.nodes[self.computations.get(&id).ok_or(Malformed::Invalid)?.clone()])
    }

    pub fn operands(&self, node: Node<'a>) -> Parsed<Vec<Node<'a>>> {
        let operand = |id: u64| {
            let place = self.by_id.get(&(node.computation, id as u32));
            place.map(|&at| self.nodes[at]).ok_or(Malformed::Invalid)
        };
        node.fields.integers(instruction::OPERAND_IDS)?.into_iter().map(operand).collect()
    }

    pub fn backend_config(&self, node: Node<'a>) -> Option<&'a [u8]> {
        let inline = node.fields.bytes(instruction::BACKEND_CONFIG);
        if !inline.is_empty() {
            return Some(inline);
        }
        let payload = node.fields.message(instruction::BACKEND_CONFIG_PAYLOAD).ok()?;
        match payload.optional_integer(payload::ID) {
            Some(place) => self.payloads.get(usize::try_from(place).ok()?).copied(),
            None => Some(payload.bytes(payload::VALUE)),
        }
    }

    /// As `file:line`.
    pub fn source(&self, node: Node<'a>) -> Parsed<Option<String>> {
        let metadata = node.fields.message(instruction::METADATA)?;
        let (file, line) = self.frame(metadata.integer(metadata::STACK_FRAME_ID)).unwrap_or((
            metadata.bytes(metadata::SOURCE_FILE),
            metadata.integer(metadata::SOURCE_LINE),
        ));
        Ok((!file.is_empty()).then(|| format!("{}:{}", String::from_utf8_lossy(file), line as i64)))
    }

    fn frame(&self, id: u64) -> Option<(&'a [u8], u64)> {
        let nth = |list: &[&'a [u8]], id: u64| {
            list.get(usize::try_from(id).ok()?.checked_sub(1)?).copied()
        };
        let frame = Message::parse(nth(&self.stack_frames, id)?).ok()?;
        let location = nth(&self.file_locations, frame.integer(frames::LOCATION_OF_FRAME))?;
        let location = Message::parse(location).ok()?;
        let file = nth(&self.file_names, location.integer(frames::FILE_OF_LOCATION))?;
        Some((file, location.integer(frames::LINE_OF_LOCATION)))
    }
}
