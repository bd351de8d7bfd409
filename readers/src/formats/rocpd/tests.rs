use proptest::prelude::*;

use crate::testing::{assert_survives, config, corrupted, database, decode, named, problems};
use crate::{Code, Kind};

/// Schema 4, in which records have tracks and the ids of their times.
const RUN: &str = r#"
    CREATE TABLE rocpd_info_process_p (id, pid, command);
    INSERT INTO rocpd_info_process_p VALUES (1, 40, './bin/app -x');
    CREATE TABLE rocpd_info_thread_p (id, pid, tid);
    INSERT INTO rocpd_info_thread_p VALUES (1, 1, 41);
    CREATE TABLE rocpd_info_agent_p (id, type, type_index);
    INSERT INTO rocpd_info_agent_p VALUES (7, 'GPU', 2);
    CREATE TABLE rocpd_info_category_p (id, name);
    INSERT INTO rocpd_info_category_p VALUES (1, 'hip_api'), (2, 'marker_api');
    CREATE TABLE rocpd_string_p (id, string);
    INSERT INTO rocpd_string_p VALUES (9, 'hipLaunchKernel'), (3, 'roctxMarkA'), (4, 'power');
    CREATE TABLE rocpd_timestamp_p (id, value);
    INSERT INTO rocpd_timestamp_p VALUES (1, 10), (2, 20), (5, 50);
    CREATE TABLE rocpd_track_p (id, pid, tid, agent_id, stream_id, name_id);
    INSERT INTO rocpd_track_p VALUES (1, 1, 1, NULL, NULL, NULL), (2, 1, 1, 7, 3, 4);
    CREATE TABLE rocpd_event_p (id, category_id, stack_id, extdata);
    INSERT INTO rocpd_event_p VALUES (1, 1, 6, '{}'), (2, NULL, 6, '{'), (3, 2, 0, '{"message":"here"}'), (4, NULL, 0, NULL);
    CREATE TABLE rocpd_arg_p (event_id, name, value);
    INSERT INTO rocpd_arg_p VALUES (1, 'a', 'x"'), (99, 'b', ''), (1, 'c', 2);
    CREATE TABLE rocpd_region_p (start_id, end_id, name_id, event_id, track_id);
    INSERT INTO rocpd_region_p VALUES (1, 2, 9, 1, 1), (4, 5, 9, 1, 1);
    CREATE TABLE rocpd_kernel_dispatch_p (start_id, end_id, event_id, track_id);
    INSERT INTO rocpd_kernel_dispatch_p VALUES (2, 5, 2, 2);
    CREATE TABLE rocpd_sample_p (timestamp_id, event_id, track_id, name_id);
    INSERT INTO rocpd_sample_p VALUES (5, 3, 1, 3), (1, 4, 2, NULL);
    CREATE TABLE rocpd_info_pmc_p (id, name);
    INSERT INTO rocpd_info_pmc_p VALUES (1, 'watts');
    CREATE TABLE rocpd_pmc_event_p (event_id, pmc_id, value);
    INSERT INTO rocpd_pmc_event_p VALUES (4, 1, 300), (1, 1, 5), (2, 1, 'x');"#;

#[test]
fn records_find_their_times_tracks_and_arguments_by_id() {
    let trace = decode(&database(RUN)).unwrap();
    let kernel = trace.events_of(Kind::is_device_work).next().unwrap();
    assert_eq!(
        (kernel.ts(), kernel.dur(), kernel.device(), kernel.stream()),
        (20, Some(30), Some(2), Some(3))
    );
    let call = kernel.launch().unwrap();
    assert_eq!((call.pid(), call.tid(), call.process_name()), (Some(40), Some(41), Some("app")));
    assert_eq!(call.args().unwrap(), r#"{"a":"x\"","c":"2"}"#);
    assert_eq!(
        (named(&trace, "here").label().ph, named(&trace, "here").correlation()),
        (b'i', None)
    );
    let [sample] = trace.counters[..] else { panic!("{:?}", trace.counters) };
    assert_eq!((trace.string(sample.series), sample.ts, sample.value), ("power", 10, 300.0));
    assert_eq!(
        problems(&trace),
        [(Code::UnreadData, 1), (Code::BadTime, 1), (Code::BadCounter, 1)]
    );
}

#[test]
fn neither_a_view_nor_the_name_of_a_table_is_run() {
    let trace = decode(&database(
        r#"CREATE TABLE "rocpd_info_process"" WHERE 0 --" (id);
           CREATE TABLE "rocpd_region"" WHERE 0 --" (start, "end");
           INSERT INTO "rocpd_region"" WHERE 0 --" VALUES (1, 2);
           CREATE VIEW "rocpd_memory_copy"" WHERE 0 --" AS SELECT 1 AS start, 2 AS "end";"#,
    ));
    assert_eq!(trace.unwrap().kinds, [Kind::Other]);
}

#[test]
fn times_in_an_unknown_form_are_refused_with_the_version() {
    let error = decode(&database(
        "CREATE TABLE rocpd_info_process (id);
         CREATE TABLE rocpd_metadata (tag, value);
         INSERT INTO rocpd_metadata VALUES ('schema_version', 9);
         CREATE TABLE rocpd_region (span_id);",
    ))
    .unwrap_err();
    assert_eq!(error.code(), Code::UnsupportedVersion);
    assert!(
        error
            .to_string()
            .contains("rocpd_region has neither start nor start_id (schema_version 9)")
    );
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn damage_is_survived(bytes in corrupted(database(RUN))) {
        assert_survives(&bytes);
    }
}
