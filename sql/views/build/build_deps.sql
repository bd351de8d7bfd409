-- One row per output and input in a `.ninja_deps`: the files that the compiler reported to have read.
--
-- trace_id  The dependency file (`traces.trace_id`).
-- build     As in `compile_units`.
-- output    The file that was made, as Ninja spells it.
-- input     The file that was read, resolved as `includes.path` is.
-- Needs: build_deps
CREATE VIEW build_deps AS
SELECT trace_id, build, output, input FROM _ninja_deps;

-- What touching a file costs: one row per input in a `.ninja_deps`. The times are lower bounds, since links and the
-- importers of a module are not in that file.
--
-- trace_id      The dependency file (`traces.trace_id`).
-- build         As in `compile_units`.
-- file          As `build_deps.input`.
-- output_count  The number of outputs that would be made again.
-- rebuild_ms    The sum of the durations of the last steps that made them, in ms; NULL unless the log of the same
--               folder is attached.
-- max_ms        The longest of those steps, in ms, which no number of jobs shortens; NULL if `rebuild_ms` is.
-- Needs: build_deps
CREATE VIEW rebuild_costs AS
WITH logs AS (
  SELECT folder, min(trace_id) AS log_id FROM _files WHERE format = 'ninja-log' GROUP BY folder
), steps AS (
  SELECT f.trace_id, output, total_ms,
    CASE WHEN count(*) OVER (PARTITION BY f.trace_id, step) > 1 THEN step END AS shared_step
  FROM logs l
  JOIN _files f ON f.folder = l.folder AND f.format = 'ninja-deps'
  JOIN _ninja_outputs o ON o.trace_id = l.log_id
), by_step AS (
  -- A step with several outputs counts once. All others share a group, or there would be one for each dependency.
  SELECT d.trace_id, build, input, count(*) AS output_count, max(total_ms) AS max_ms,
    CASE WHEN shared_step IS NULL THEN sum(total_ms) ELSE max(total_ms) END AS step_ms
  FROM steps s
  RIGHT JOIN _ninja_deps d ON d.trace_id = s.trace_id AND d.output = s.output
  GROUP BY d.trace_id, build, input, shared_step
)
SELECT trace_id, build, input AS file, sum(output_count) AS output_count, sum(step_ms) AS rebuild_ms,
  max(max_ms) AS max_ms
FROM by_step
GROUP BY trace_id, build, input;
