//! The colour that each built-in kind and category has in every plot.

use super::scene::Colour;

pub(super) const COMPUTATION: Colour = Colour::Series(0);
pub(super) const COMMUNICATION: Colour = Colour::Series(1);
pub(super) const COPYING: Colour = Colour::Series(2);

/// Names share a colour only if no trace has both in one column.
pub(super) fn own_colour(name: &str) -> Option<Colour> {
    let [_, red, green, blue] = u32::to_be_bytes(match name {
        "kernel" | "gemm" | "instantiation" => return Some(COMPUTATION),
        "collective" | "communication" | "source" => return Some(COMMUNICATION),
        "memcpy" | "parse" => return Some(COPYING),
        "op" | "attention" | "codegen" => return Some(Colour::Series(3)),
        "python" | "elementwise" | "phase" => return Some(Colour::Series(4)),
        "runtime" | "norm" | "optimize" => return Some(Colour::Series(5)),
        "other" => return Some(Colour::Grey),
        "annotation" | "moe" | "total" => 0x7e57c2,
        "device_annotation" | "conv" => 0x303f9f,
        "memcpy_h2d" | "layout" => 0x7cb342,
        "memcpy_d2h" | "kv_cache" => 0x00acc1,
        "memcpy_d2d" | "pool" => 0x33691e,
        "memset" => 0x8d6e63,
        "device_sync" | "softmax" => 0xd81b60,
        "device_prep" | "reduce" => 0xe6d200,
        "embedding" => 0x880e4f,
        "quantize" => 0xd500f9,
        _ => return None,
    });
    Some(Colour::Own([red, green, blue]))
}

/// From `hbm` inwards. Their colours are not among those of series, which a plot may show with them.
pub(super) const LEVELS: [(&str, [u8; 3]); 6] = [
    ("hbm", [0x39, 0x3b, 0x9f]),
    ("mall", [0x8d, 0x6e, 0x63]),
    ("l2", [0xd8, 0x1b, 0x60]),
    ("l1", [0x00, 0x97, 0xa7]),
    ("lds", [0x8a, 0x8a, 0x00]),
    ("host", [0x60, 0x7d, 0x8b]),
];

pub(super) fn level_colour(level: &str) -> Option<Colour> {
    LEVELS.iter().find(|(name, _)| name.eq_ignore_ascii_case(level)).map(|it| Colour::Own(it.1))
}

/// For a box with dark text in it.
pub(super) fn paler(colour: [u8; 3]) -> [u8; 3] {
    colour.map(|part| part + (u8::MAX - part) / 5 * 2)
}

/// The nearest of a terminal's 256 colours, of which 216 form a cube from 16 on.
pub(super) fn terminal_code(colour: [u8; 3]) -> u8 {
    let [red, green, blue] = colour.map(|part| part.saturating_sub(35) / 40);
    16 + 36 * red + 6 * green + blue
}
