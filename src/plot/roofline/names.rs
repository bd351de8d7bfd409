//! Shortens the names of a roofline's kernels all alike, and keeps what tells them apart.

use foldhash::{HashMap, HashSet};
use tracesql_udfs::{demangle, kernel_label};

/// A function's name without its return type and parameters.
pub(super) fn without_signature(name: &str) -> String {
    let name = demangle(name);
    // The characters outside all brackets, and the brackets that open there.
    let mut depth = 0_usize;
    let outer: Vec<_> = (name.char_indices())
        .filter(|&(_, character)| {
            let is_outer = depth == 0;
            match character {
                '<' | '(' | '[' | '{' => depth += 1,
                '>' | ')' | ']' | '}' => depth = depth.saturating_sub(1),
                _ => {}
            }
            is_outer
        })
        .collect();
    let follows_name = |at: usize| name[..at].ends_with(|last: char| last != ' ' && last != ':');
    let parameters = outer.last().filter(|&&(at, opening)| opening == '(' && follows_name(at));
    let end = parameters.map_or(name.len(), |it| it.0);
    let has_return_type = parameters.is_some() || name.starts_with("void ");
    let space = outer.iter().rfind(|&&(at, it)| has_return_type && it == ' ' && at < end);
    name[space.map_or(0, |it| it.0 + 1)..end].to_owned()
}

/// `names` must differ. What is still too long for `fits` is left to the legend to cut.
pub(super) fn shortened_alike(names: &[String], fits: impl Fn(&str) -> bool) -> Vec<String> {
    let mut short: Vec<_> = names.iter().map(|name| without_signature(name)).collect();
    // Overloads differ in nothing but their parameters.
    for twins in groups_of(&short).into_iter().filter(|twins| twins.len() > 1) {
        twins.into_iter().for_each(|place| short[place] = names[place].clone());
    }
    if short.iter().all(|name| fits(name)) {
        return short;
    }
    let labels: Vec<_> = short.iter().map(|name| kernel_label(name)).collect();
    let mut result = labels.clone();
    for twins in groups_of(&labels).into_iter().filter(|twins| twins.len() > 1) {
        let words: Vec<_> = twins.iter().map(|&place| words_of(&short[place])).collect();
        for (&place, own) in twins.iter().zip(&words) {
            let telling = telling_words(own, &words).join(", ");
            result[place] = format!("{}<…{telling}…>", labels[place]).replace("……", "…");
        }
    }
    let scopes =
        result.iter().filter_map(|name| Some(name.split('<').next()?.rsplit_once("::")?.0));
    let shared = scopes.reduce(|a, b| {
        if b.starts_with(a) {
            a
        } else if a.starts_with(b) {
            b
        } else {
            ""
        }
    });
    let shared = format!("{}::", shared.unwrap_or_default());
    result.iter().map(|name| name.strip_prefix(&shared).unwrap_or(name).to_owned()).collect()
}

/// The places of each text.
fn groups_of(texts: &[String]) -> Vec<Vec<usize>> {
    let mut places: HashMap<&str, Vec<usize>> = HashMap::default();
    texts.iter().enumerate().for_each(|(place, text)| places.entry(text).or_default().push(place));
    places.into_values().collect()
}

fn words_of(name: &str) -> Vec<&str> {
    let words = name.split(|it: char| !it.is_alphanumeric() && it != '_');
    words.filter(|word| !word.is_empty()).collect()
}

/// The words of one name that not all have: in the same place if the names are built alike, else
/// anywhere.
fn telling_words<'a>(own: &[&'a str], all: &[Vec<&str>]) -> Vec<&'a str> {
    let are_alike = all.iter().all(|other| other.len() == own.len());
    let is_common = |place: usize| {
        all.iter()
            .all(|it| if are_alike { it[place] == own[place] } else { it.contains(&own[place]) })
    };
    let mut seen = HashSet::default();
    let telling = (0..own.len()).filter(|&place| !is_common(place)).map(|place| own[place]);
    let mut telling: Vec<_> = telling.filter(|&word| are_alike || seen.insert(word)).collect();
    // A word that no other name has says most.
    if !are_alike {
        telling.sort_by_key(|word| all.iter().filter(|other| other.contains(word)).count());
        telling.truncate(3);
    }
    telling
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_signature_goes() {
        for (name, expected) in [
            ("void ns::f<int (*)(char), 2>(int, float*)", "ns::f<int (*)(char), 2>"),
            ("unsigned int (anonymous namespace)::g(int)", "(anonymous namespace)::g"),
            ("_Z3usev", "use"),
            ("Memcpy HtoD (Pinned -> Device)", "Memcpy HtoD (Pinned -> Device)"),
            ("flash attention", "flash attention"),
        ] {
            assert_eq!(without_signature(name), expected);
        }
    }

    #[test]
    fn what_tells_names_apart_stays() {
        let short = |names: &[&str], most: usize| {
            let names: Vec<_> = names.iter().map(|name| name.to_string()).collect();
            shortened_alike(&names, |name| name.len() <= most)
        };
        let names = [
            "void a::b::run<float, 256, 8>(int)",
            "void a::b::run<float, 256, 16>(int)",
            "a::b::fill(int)",
        ];
        assert_eq!(
            short(&names, 40),
            ["a::b::run<float, 256, 8>", "a::b::run<float, 256, 16>", "a::b::fill"]
        );
        assert_eq!(short(&names, 20), ["run<…8…>", "run<…16…>", "fill"]);
        assert_eq!(short(&["f(int)", "f(char)"], 20), ["f(int)", "f(char)"]);
    }
}
