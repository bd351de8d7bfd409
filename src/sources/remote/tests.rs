use std::path::{Path, PathBuf};
use std::sync::Arc;

use object_store::ObjectStoreExt;
use object_store::memory::InMemory;
use object_store::path::Path as Key;
use tokio_util::sync::CancellationToken;

use super::bucket::Bucket;
use super::failure::{explain, unwrapped};
use super::*;

fn address(path: &str) -> Address {
    Address::parse(Path::new(path)).unwrap().unwrap()
}

/// Each test takes a name of its own, since buckets belong to the process.
fn bucket_in_memory(name: &str, objects: &[(&str, &str)]) -> Arc<Bucket> {
    let open = |_: &_, _: &_| Ok(Arc::new(InMemory::new()) as _);
    let bucket = Bucket::opened_with(&address(&format!("s3://{name}")), open).unwrap();
    objects.iter().for_each(|(key, content)| put(&bucket, key, content));
    bucket
}

fn put(bucket: &Bucket, key: &str, content: &str) {
    let (key, content) = (Key::parse(key).unwrap(), content.to_owned());
    bucket.network.block_on(bucket.store.bare.put(&key, content.into())).unwrap();
}

fn listing(path: &str) -> Arc<Listing> {
    Listing::of(Path::new(path)).unwrap().unwrap()
}

#[test]
fn a_prefix_holds_objects_by_whole_segments() {
    let holds = |other| address("s3://b/run/").holds(&address(other));
    assert!(holds("S3://b/run/a/t.json") && address("s3://b").holds(&address("s3://b/t")));
    assert_eq!(
        ["s3://b/run2/t", "s3://b/run", "s3://c/run/t", "gs://b/run/t"].map(holds),
        [false; 4]
    );
    for wrong in ["s3://b/run/../t", "s3://b/a//t", "s3:///t", "s3://key:secret@b/t"] {
        let error = Address::parse(Path::new(wrong)).unwrap_err();
        assert!(!error.to_string().contains("secret"), "{error}");
    }
    assert_eq!(Address::parse(Path::new("x=s3://b/t")).unwrap(), None);
}

#[test]
fn only_a_link_loses_what_follows_a_question_mark() {
    let shown = |path| without_secrets(Path::new(path));
    assert_eq!(
        shown("https://me:pw@host:1/a@b.json?sig=/x@y#z").to_str(),
        Some("https://host:1/a@b.json")
    );
    assert_eq!(shown("s3://b/rank?.json").to_str(), Some("s3://b/rank?.json"));
}

#[test]
fn keys_are_found_as_files_are() {
    let files = ["run/a/r0.json", "run/a-1/r1.json", "run/r[2].json", "run2/r3.json"];
    let probe = "run/CMakeFiles/CMakeTmp/p.json";
    bucket_in_memory(
        "find",
        &[&files.map(|key| (key, "{}"))[..], &[("run/a", ""), (probe, "{}")]].concat(),
    );
    let found = |glob: &str| {
        let listing = listing(&format!("s3://find/{glob}"));
        let roots = match listing.entry().map_err(|error| error.to_string())? {
            Entry::File(path) | Entry::Folder(path) => vec![path],
            Entry::Matches(paths) => paths,
        };
        let paths = roots.iter().flat_map(|root| listing.walk(root).unwrap());
        let mut names: Vec<_> =
            paths.map(|it| it.file_stem().unwrap().display().to_string()).collect();
        names.sort();
        Ok::<_, String>(names.join(" "))
    };
    for (glob, names) in [
        ("run", "r0 r1 r[2]"),
        ("run/a", "r0"),
        ("run/r[2].json", "r[2]"),
        ("run/*.json", "r[2]"),
        ("run/a*", "r0 r1"),
        ("run/**", "r0 r1 r[2]"),
        ("**/r[03].json", "r0 r3"),
        ("run/*.csv", ""),
    ] {
        assert_eq!(found(glob).as_deref(), Ok(names), "{glob}");
    }
    assert_eq!(found("ru"), Err("s3://find/ru: no such object or prefix".into()));
}

#[test]
fn a_listing_keeps_to_the_version_that_it_saw_until_it_is_renewed() {
    let bucket = bucket_in_memory("versions", &[("run/t", "old")]);
    let (listing, path) = (listing("s3://versions/run"), PathBuf::from("s3://versions/run/t"));
    listing.entry().unwrap();
    put(&bucket, "run/t", "new");
    let reading = Reading::new(&listing);
    let download = reading.download(&path, &CancellationToken::new());
    assert!(download.unwrap_err().to_string().contains("changed"));
    assert!(reading.input(&path).read_text().is_err() && reading.check().is_err());
    assert_eq!(Reading::new(&listing.renewed()).input(&path).read_text().unwrap().0, "new");
}

#[test]
fn ranges_join_up_to_the_whole_object() {
    let text: String = (0..1_000_000).map(|number| format!("{number},")).collect();
    bucket_in_memory("ranges", &[("t", &text)]);
    let input = Reading::new(&listing("s3://ranges/t")).input("s3://ranges/t");
    assert!(input.read_text().unwrap().0 == text);
}

#[test]
fn the_ranges_of_a_table_come_from_one_version() {
    let (bucket, key) = (bucket_in_memory("table", &[("t", "old")]), Key::from("t"));
    let look_up = || bucket.network.block_on(bucket.store.head(&key)).unwrap();
    let range = || bucket.network.block_on(bucket.store.get_range(&key, 0..2)).map_err(unwrapped);
    look_up();
    put(&bucket, "t", "new");
    assert!(range().unwrap_err().to_string().starts_with("s3://table/t: the file changed"));
    look_up();
    assert_eq!(range().unwrap(), "ne");
}

#[test]
fn a_failed_search_for_a_role_asks_for_credentials() {
    let source =
        "Error performing PUT http://127.0.0.1:1/latest/api/token in 1s - HTTP error".into();
    let error =
        explain(&address("s3://b/t"), &object_store::Error::Generic { store: "S3", source });
    assert!(error.to_string().starts_with("s3://b/t: there are no credentials"), "{error}");
}
