//! The parameters of a benchmark, from the way Python prints them to JSON.

use std::collections::BTreeMap;

use serde_json::{Number, Value};

/// Tuples that nest deeper stay text.
const MAX_DEPTH: usize = 16;

/// A JSON object of the cells, in the order of their columns.
pub(super) fn object<'a>(cells: impl Iterator<Item = (&'a str, Option<&'a str>)>) -> String {
    let member = |(name, cell): (&str, Option<&str>)| {
        format!("{}:{}", Value::from(name), cell.map_or("null".into(), |cell| json(cell, 0)))
    };
    format!("{{{}}}", cells.map(member).collect::<Vec<_>>().join(","))
}

/// The same text for two sets of parameters that describe one case: their order does not count, nor
/// do times, which are measurements. What is no JSON object stays as it is.
pub fn pairing_key(params: &str) -> String {
    let Ok(mut members) = serde_json::from_str::<BTreeMap<String, Value>>(params) else {
        return params.to_owned();
    };
    members.retain(|name, _| !name.ends_with("_ms") && !name.ends_with("_us"));
    Value::from_iter(members).to_string()
}

fn json(text: &str, depth: usize) -> String {
    let between = |open, close| text.strip_prefix(open)?.strip_suffix(close);
    let list = between('(', ')').or(between('[', ']')).filter(|_| depth < MAX_DEPTH);
    if let Some(items) = list.and_then(items) {
        let items: Vec<_> = items.into_iter().map(|item| json(item, depth + 1)).collect();
        return format!("[{}]", items.join(","));
    }
    match text {
        "True" | "False" => text.to_lowercase(),
        _ if text.parse::<Number>().is_ok() => text.to_owned(),
        // Python quotes a string only inside a tuple.
        _ => Value::from(between('\'', '\'').filter(|_| depth > 0).unwrap_or(text)).to_string(),
    }
}

/// Splits a list at its outer commas. `None` if brackets or quotes do not pair, as within `(1, 2) x
/// (3, 4)`.
fn items(list: &str) -> Option<Vec<&str>> {
    let (mut items, mut start, mut depth, mut is_quoted) = (Vec::new(), 0, 0usize, false);
    for (at, byte) in list.bytes().enumerate() {
        match byte {
            b'\'' => is_quoted = !is_quoted,
            _ if is_quoted => {}
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' => depth = depth.checked_sub(1)?,
            b',' if depth == 0 => {
                items.push(list[start..at].trim());
                start = at + 1;
            }
            _ => {}
        }
    }
    items.extend(Some(list[start..].trim()).filter(|last| !last.is_empty()));
    (depth == 0 && !is_quoted).then_some(items)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn python_values_become_json() {
        for (cell, expected) in [
            ("128", "128"),
            ("1e-05", "1e-05"),
            ("007", "\"007\""),
            ("inf", "\"inf\""),
            ("True", "true"),
            ("(128,)", "[128]"),
            ("()", "[]"),
            ("((1, 2), 'a, b', False)", "[[1,2],\"a, b\",false]"),
            ("(1, 2) x (3, 4)", "\"(1, 2) x (3, 4)\""),
            ("torch.float16", "\"torch.float16\""),
        ] {
            assert_eq!(json(cell, 0), expected);
        }
    }
}
