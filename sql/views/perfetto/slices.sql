-- One row per event.
--
-- trace_id    The trace (`traces.trace_id`).
-- id          The event (`events.id`).
-- slice_id    The same as `id`.
-- ts          The start, in ns.
-- dur         The length in ns; -1 if unknown.
-- track_id    Its track (`track.id`).
-- category    The category, as in the file.
-- cat         The same as `category`.
-- name        The name, as in the file.
-- depth       The number of its ancestors.
-- parent_id   The slice that it nests in; NULL at a root.
-- arg_set_id  Its arguments, for `extract_arg` and `args`; NULL if it has none.
CREATE VIEW slice AS
SELECT trace_id, id, id AS slice_id, ts, coalesce(dur, -1) AS dur, track_id, cat AS category, cat, name, depth,
  parent_id, arg_set_id
FROM _slices;

-- One row per slice on a thread's track, with its thread and process.
--
-- trace_id        The trace (`traces.trace_id`).
-- id              As in `slice`.
-- slice_id        As in `slice`.
-- ts              As in `slice`.
-- dur             As in `slice`.
-- track_id        As in `slice`.
-- category        As in `slice`.
-- cat             As in `slice`.
-- name            As in `slice`.
-- depth           As in `slice`.
-- parent_id       As in `slice`.
-- arg_set_id      As in `slice`.
-- track_name      NULL, as a thread's track has no name.
-- thread_name     The name of the thread.
-- utid            The thread (`thread.utid`).
-- tid             As in `thread`.
-- is_main_thread  As in `thread`.
-- process_name    The name of the process.
-- upid            The process (`process.upid`).
-- pid             As in `process`.
CREATE VIEW thread_slice AS
SELECT trace_id, id, id AS slice_id, ts, coalesce(dur, -1) AS dur, track_id, cat AS category, cat, name, depth,
  parent_id, arg_set_id, CAST(NULL AS VARCHAR) AS track_name, thread AS thread_name, track_id AS utid, tid,
  tid = pid AS is_main_thread, process AS process_name, upid, pid
FROM _slices
WHERE NOT is_async;

-- One row per async span, which is on a track of its process.
--
-- trace_id      The trace (`traces.trace_id`).
-- id            As in `slice`.
-- slice_id      As in `slice`.
-- ts            As in `slice`.
-- dur           As in `slice`.
-- track_id      As in `slice`.
-- category      As in `slice`.
-- cat           As in `slice`.
-- name          As in `slice`.
-- depth         As in `slice`.
-- parent_id     As in `slice`.
-- arg_set_id    As in `slice`.
-- track_name    The name of the track, which is that of its spans.
-- process_name  The name of the process.
-- upid          The process (`process.upid`).
-- pid           As in `process`.
CREATE VIEW process_slice AS
SELECT trace_id, id, id AS slice_id, ts, coalesce(dur, -1) AS dur, track_id, cat AS category, cat, name, depth,
  parent_id, arg_set_id, name AS track_name, process AS process_name, upid, pid
FROM _slices
WHERE is_async;

-- One row per row of `flows`.
--
-- trace_id   The trace (`traces.trace_id`).
-- id         A number that no other arrow has.
-- slice_out  The slice at which the arrow starts.
-- slice_in   The slice at which the arrow ends.
CREATE VIEW flow AS
SELECT trace_id, id, from_id AS slice_out, to_id AS slice_in
FROM _numbered_flows;

-- One row per distinct set of arguments in a trace, and leaf of its JSON.
--
-- trace_id       The trace (`traces.trace_id`).
-- arg_set_id     The set (`slice.arg_set_id`).
-- key            The way to the leaf, such as `args.peer.rank` or `args.dims[0][1]`. In a Perfetto protobuf it
--                starts with `debug`.
-- flat_key       `key` without the indices.
-- value_type     `int`, `real`, `string`, `bool` or `null`.
-- int_value      The value of an `int`; 0 or 1 for a `bool`.
-- real_value     The value of a `real`.
-- string_value   The value of a `string`.
-- display_value  The value as text; NULL for a `null`.
CREATE VIEW args AS
WITH leaves AS (
  SELECT trace_id, arg_set_id, unnest(_arg_leaves(arg_set_id)) AS leaf
  FROM (SELECT DISTINCT trace_id, arg_set_id FROM _slices WHERE arg_set_id IS NOT NULL)
), named AS (
  SELECT trace_id, arg_set_id, leaf['key'] AS key, leaf['flat_key'] AS flat_key, leaf['value_type'] AS value_type,
    leaf['display_value'] AS display_value
  FROM leaves
)
SELECT trace_id, arg_set_id, key, flat_key, value_type,
  CASE value_type
    WHEN 'int' THEN TRY_CAST(display_value AS BIGINT)
    WHEN 'bool' THEN CAST(display_value = 'true' AS BIGINT)
  END AS int_value,
  CASE value_type WHEN 'real' THEN TRY_CAST(display_value AS DOUBLE) END AS real_value,
  CASE value_type WHEN 'string' THEN display_value END AS string_value,
  display_value
FROM named;
