-- One row per latest step and attached trace of it. A file that is attached twice counts once.
CREATE VIEW _step_files AS
SELECT p.trace_id, p.build, step, output, place, is_of_unit, f.trace_id AS unit_trace_id
FROM (
  SELECT min(trace_id) AS trace_id, path, arch IS NOT NULL AS is_of_device FROM _files GROUP BY path, arch
) f
JOIN _ninja_trace_paths p ON p.path = f.path AND p.is_of_device = f.is_of_device;

-- One row per step, which is a command in a `.ninja_log`. A log that Ninja has rewritten keeps only the last step of
-- each output.
--
-- trace_id       The log (`traces.trace_id`).
-- build          As in `compile_units`.
-- run            The run of Ninja to which the step belongs, counted from 1; NULL for a line of a rewritten log that
--                has no file time.
-- output         The first file that the step made.
-- output_count   The number of files that the step made.
-- start_ms       The start of the step, in ms since its run began.
-- end_ms         The end of the step, in ms since its run began.
-- total_ms       The duration of the step, in ms.
-- lane           A row for drawing a timeline: the lowest lane, from 0, that was free when the step started. NULL if
--                `run` is.
-- latest         Whether this is the last step in the log that made `output`.
-- unit_trace_id  The Clang trace of the first object, precompiled header or module of the step that has one; NULL if
--                none is attached, or the step is not `latest`.
-- weighted_ms    The step's share of the run's wall time, in ms: each moment is split evenly among the steps that
--                were running. Rows may be added. NULL if `run` is.
-- Needs: build_steps
CREATE VIEW build_steps AS
SELECT s.trace_id, build, run, output, output_count, start_ms, end_ms, end_ms - start_ms AS total_ms,
  lane, latest, unit_trace_id, weighted_ms
FROM _ninja_steps s
LEFT JOIN (
  SELECT trace_id, step, first_value(unit_trace_id ORDER BY place) AS unit_trace_id
  FROM _step_files
  WHERE is_of_unit
  GROUP BY trace_id, step
) f ON f.trace_id = s.trace_id AND f.step = s.step;

-- One row per latest step and attached trace of it: those of its outputs, of its device passes and of its link.
--
-- trace_id       The log (`traces.trace_id`).
-- build          As in `compile_units`.
-- output         As in `build_steps`.
-- unit_trace_id  The trace of Clang or lld (`traces.trace_id`).
-- Needs: build_steps
CREATE VIEW step_traces AS
SELECT DISTINCT trace_id, build, output, unit_trace_id FROM _step_files;

-- One row per run of Ninja in a log.
--
-- trace_id     The log (`traces.trace_id`).
-- build        As in `compile_units`.
-- run          As in `build_steps`.
-- step_count   The number of steps.
-- wall_ms      The time from the first start to the last end, in ms.
-- total_ms     The sum of the durations of the steps, in ms.
-- parallelism  `total_ms` over `wall_ms`: how many steps ran at once on average. NULL if `wall_ms` is 0.
-- max_jobs     The most steps that ran at once.
-- serial_ms    The time in which exactly one step ran, in ms.
-- Needs: build_steps
CREATE VIEW build_runs AS
SELECT trace_id, build, run, step_count, wall_ms, total_ms, total_ms / nullif(wall_ms, 0) AS parallelism, max_jobs,
  serial_ms
FROM _ninja_runs;

-- The chain of steps that each run was seen to wait for. The log has no edges, so the chain goes back from the step
-- that ended last, each time to the step that ended last before its start.
--
-- trace_id  The log (`traces.trace_id`).
-- build     As in `compile_units`.
-- run       As in `build_steps`.
-- position  The step's place in the chain, from 1, in order of time.
-- output    As in `build_steps`.
-- start_ms  As in `build_steps`.
-- total_ms  As in `build_steps`.
-- gap_ms    The time from the end of the step before it to its start, in ms; NULL at position 1.
-- all_busy  Whether `max_jobs` steps ran until that end, so that the step may have waited for a free job rather than
--           for an input. NULL at position 1.
-- Needs: build_steps
CREATE VIEW build_critical_path AS
SELECT trace_id, build, run, position, output, start_ms, end_ms - start_ms AS total_ms, gap_ms, all_busy
FROM _ninja_waits;
