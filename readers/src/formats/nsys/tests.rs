use proptest::prelude::*;

use crate::testing::{assert_survives, config, corrupted, database, decode, gzip, named, problems};
use crate::{Code, DecodeOptions, Input, Kind, identify};

/// Process 1 has thread 5. Kernels lack most of their columns.
const EXPORT: &str = "
    CREATE TABLE StringIds (id INTEGER PRIMARY KEY, value TEXT);
    INSERT INTO StringIds VALUES (1, 'gemm'), (2, 'cudaLaunchKernel_v7000'), (3, 'cuMemAlloc_v2'), (4, 'main');
    CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (start, end, deviceId, streamId, correlationId, globalPid, demangledName, gridX);
    INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL VALUES (50, 60, 1, 7, 9, 1 << 24, 1, 32), (70, 80, 0, 7, 9, 2 << 24, 1, 32);
    CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME (start, end, globalTid, correlationId, nameId);
    INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME VALUES (12, 14, 1 << 24 | 5, 9, 2), (40, 41, 1 << 24 | 5, 10, 3);
    CREATE TABLE NVTX_EVENTS (start, end, eventType, text, textId, globalTid);
    INSERT INTO NVTX_EVENTS VALUES (10, 20, 59, 'aten::mm, seq = 1, op_id = 2', NULL, 1 << 24 | 5),
        (0, 30, 60, NULL, 4, 1 << 24 | 5), (25, NULL, 34, 'mark', NULL, 1 << 24 | 5), (1, 2, 75, 'domain', NULL, 1 << 24 | 5);
    CREATE TABLE ThreadNames (nameId, globalTid);
    INSERT INTO ThreadNames VALUES (4, 1 << 24 | 5);
    CREATE TABLE TARGET_INFO_GPU (id, name);
    INSERT INTO TARGET_INFO_GPU VALUES (0, 'first'), (1, 'second');";

#[test]
fn ranges_marks_and_calls_from_a_packed_stream() {
    let trace = decode(&gzip(&database(EXPORT))).unwrap();
    let on_host = trace.events().filter(|event| event.pid() == Some(1));
    assert_eq!(
        on_host
            .map(|event| (
                event.name().unwrap(),
                event.kind(),
                event.label().ph,
                event.dur().unwrap()
            ))
            .collect::<Vec<_>>(),
        [
            ("main", Kind::Annotation, b'X', 30),
            ("aten::mm", Kind::Op, b'X', 10),
            ("cudaLaunchKernel", Kind::Runtime, b'X', 2),
            ("mark", Kind::Annotation, b'i', 0),
            ("cuMemAlloc_v2", Kind::Runtime, b'X', 1),
        ]
    );
    let ops: Vec<_> =
        trace.events_of(Kind::is_device_work).map(|kernel| kernel.op()?.name()).collect();
    assert_eq!(ops, [Some("aten::mm"), None]);
    assert_eq!(named(&trace, "gemm").args().unwrap(), r#"{"gridX":32}"#);
    assert_eq!(
        (named(&trace, "mark").thread_name(), trace.info.device.as_deref()),
        (Some("main"), Some("second"))
    );
    assert_eq!(problems(&trace), []);
}

#[test]
fn copies_take_their_direction_and_a_wait_is_not_work() {
    let trace = decode(&database(
        "CREATE TABLE StringIds (id, value);
         CREATE TABLE CUPTI_ACTIVITY_KIND_MEMCPY (start, end, copyKind);
         INSERT INTO CUPTI_ACTIVITY_KIND_MEMCPY VALUES (1, 2, 11), (2, 3, 4), (3, 4, 10), (4, 5, 9), ('x', 5, 1);
         CREATE TABLE CUPTI_ACTIVITY_KIND_SYNCHRONIZATION (start, end, streamId);
         INSERT INTO CUPTI_ACTIVITY_KIND_SYNCHRONIZATION VALUES (9, 10, 4294967295);",
    ))
    .unwrap();
    assert_eq!(
        trace.kinds,
        [Kind::MemcpyH2d, Kind::MemcpyD2h, Kind::MemcpyD2d, Kind::Memcpy, Kind::DeviceSync]
    );
    assert!(trace.events().all(|event| event.stream().is_none()));
    assert_eq!(problems(&trace), [(Code::BadTime, 1)]);
}

#[test]
fn any_path_will_do_and_nothing_is_written_beside_it() {
    let folder = tempfile::tempdir().unwrap();
    let name = if cfg!(windows) { "a b#%41é.db" } else { "a b?mode=rw#%41é.db" };
    let input = Input::file(folder.path().join(name));
    std::fs::write(input.path(), database(&format!("PRAGMA journal_mode = WAL; {EXPORT}")))
        .unwrap();
    let trace = identify(&input).unwrap().decode(&input, &DecodeOptions::default()).unwrap();
    assert_eq!((trace.info.event_count, folder.path().read_dir().unwrap().count()), (7, 1));
}

#[test]
fn an_endless_view_is_not_run() {
    let sql = "CREATE TABLE StringIds (id, value);
        CREATE VIEW NVTX_EVENTS AS WITH RECURSIVE t(start) AS (SELECT 1 UNION ALL SELECT 1 FROM t) SELECT * FROM t";
    assert_eq!(decode(&database(sql)).unwrap().info.event_count, 0);
}

#[test]
fn formats_that_are_not_read_name_the_command_that_helps() {
    for (bytes, advice) in [
        (database("CREATE TABLE rocpd_api (id); CREATE TABLE rocpd_op (id)"), "RPD"),
        (database("CREATE TABLE notes (id)"), "nor from `nsys export"),
        (b"NVIDIA Tegra Profiler Report 1.0".into(), "nsys export --type sqlite"),
    ] {
        let refusal = decode(&bytes).unwrap_err();
        assert!(
            refusal.code() == Code::NotATrace && refusal.to_string().contains(advice),
            "{refusal}"
        );
    }
}

#[test]
fn a_cut_database_is_refused() {
    let whole = database(EXPORT);
    for length in
        (whole.len() / 2..whole.len()).step_by(97).chain([whole.len() - 512, whole.len() - 1])
    {
        assert!(decode(&whole[..length]).is_err(), "{length}");
    }
    assert_eq!(decode(&whole[..whole.len() - 1]).unwrap_err().code(), Code::BadDatabase);
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn a_corrupt_database_is_refused_or_sound(bytes in corrupted(database(EXPORT))) {
        assert_survives(&bytes);
    }
}
